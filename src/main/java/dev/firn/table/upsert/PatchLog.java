package dev.firn.table.upsert;

import dev.firn.model.vector.RowChanges;
import dev.firn.table.commit.CommitAttempt;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;

/**
 * The {@link FieldVersions} of an attempt's keys, in a table with a version column. Their facts lie in a key log, each
 * under its key's digest with the tag XORed into the lower half. A table that gets no patch with a version has no such log.
 */
final class PatchLog {
    static final String STATE = "patched-keys";

    private static final int MAX_CACHED_KEYS = 1024;

    /** A key's field versions after one of its changes. */
    private record Known(FieldVersions fields, int through) {}

    private final CommitAttempt attempt;
    private final ChangeSet changes;
    private final AppliedChanges applied;
    private final ChangeHistory history;
    private final KeyLog log;
    private final KeyLog.Entries logged;
    // Without it, each late change of a key would go through all that came before it in this attempt.
    private final Map<Integer, Known> cached = new HashMap<>();

    PatchLog(CommitAttempt attempt, ChangeSet changes, AppliedChanges applied, ChangeHistory history, KeyLog log) {
        this.attempt = attempt;
        this.changes = changes;
        this.applied = applied;
        this.history = history;
        this.log = log;
        this.logged = log.open(attempt, history.standingSinceTruncate());
    }

    /** What becomes of an upsert or a patch that is older than its row. Empty if no patch of that row is known. */
    Optional<Verdict> judgeLate(int change) {
        int key = changes.keyOf(change);
        if (cached.size() > MAX_CACHED_KEYS) {
            cached.clear();
        }
        Known known = Objects.requireNonNullElseGet(cached.get(key), () -> new Known(inBase(key), AppliedChanges.BASE));
        follow(key, known, (tag, version) -> {});
        cached.put(key, new Known(known.fields, applied.lastChange(key)));
        return known.fields.describes(applied.version(key))
                ? Optional.of(known.fields.judge(changes.source(change), changes.version(change)))
                : Optional.empty();
    }

    /** Must be called when applied changes are undone or truncated. */
    void forgetApplied() {
        cached.clear();
    }

    /** Stages the facts that the applied changes add. */
    void stage(long nowMillis, long keepSinceMillis) {
        boolean mayHaveFacts = changes.key().versionId() != null && (!logged.isEmpty() || changes.hasPatches());
        log.stage(
                attempt,
                history,
                file -> {
                    for (int key = 0; mayHaveFacts && key < changes.keys().size(); key++) {
                        addFacts(key, file);
                    }
                },
                nowMillis,
                keepSinceMillis);
    }

    private void addFacts(int key, KeyLog.Sink file) {
        if (applied.lastChange(key) == AppliedChanges.BASE) {
            return;
        }
        Map<Long, Long> facts = new LinkedHashMap<>();
        follow(key, new Known(inBase(key), AppliedChanges.BASE), (tag, version) -> {
            if (tag == FieldVersions.REPLACED) {
                facts.clear();
            }
            facts.merge(tag, version, Math::max);
        });
        facts.forEach((tag, version) ->
                file.add(changes.keys().high(key), changes.keys().low(key) ^ tag, version));
    }

    private FieldVersions inBase(int key) {
        FieldVersions fields = new FieldVersions(
                attempt.base().schema(), Objects.requireNonNull(changes.key().versionId()));
        if (!applied.truncates()) {
            logged.forEachWith(changes.keys().high(key), (high, low, version) -> {
                long tag = low ^ changes.keys().low(key);
                if (FieldVersions.isTag(tag, attempt.base().lastColumnId())) {
                    fields.add(tag, version);
                }
            });
        }
        return fields;
    }

    /** Adds the facts of the changes that were applied to a key since what is known, and gives each to the listener. */
    private void follow(int key, Known known, BiConsumer<Long, Long> listener) {
        Deque<Integer> oldestFirst = new ArrayDeque<>();
        for (int change = applied.lastChange(key); change > known.through; change = applied.previousChange(change)) {
            oldestFirst.push(change);
        }
        BiConsumer<Long, Long> facts = listener.andThen(known.fields::add);
        oldestFirst.forEach(change -> factsOf(change, known.fields, facts));
    }

    private void factsOf(int change, FieldVersions before, BiConsumer<Long, Long> facts) {
        int key = changes.keyOf(change);
        long sent = changes.version(change);
        if (changes.kind(change) == RowChanges.Kind.PATCH) {
            long rowVersion = applied.versionAfter(key, applied.previousChange(change));
            if (!before.describes(rowVersion)) {
                if (sent == KeyHasher.NO_VERSION) {
                    // The row keeps its version, which supersedes all that is older.
                    return;
                }
                facts.accept(FieldVersions.REPLACED, rowVersion);
            }
            for (long tag :
                    FieldVersions.tagsOf(applied.source(change), attempt.base().schema())) {
                facts.accept(tag, sent == KeyHasher.NO_VERSION ? rowVersion : sent);
            }
        } else if (applied.isLate(change)) {
            facts.accept(FieldVersions.MERGED, sent);
        } else if (changes.kind(change) == RowChanges.Kind.UPSERT && before.mustEndAt(sent)) {
            facts.accept(FieldVersions.REPLACED, sent);
        }
    }
}
