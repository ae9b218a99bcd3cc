package dev.firn.table.upsert;

import dev.firn.model.table.UpsertKey;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.deletes.DeleteFileRewriter;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;

/**
 * Holds a table's index for all attempts of one commit, so that no other commit uses it meanwhile. It takes the index
 * only when an attempt first needs it.
 */
public final class UpsertCommit implements AutoCloseable {
    // An attempt reads no more keys than this. Reading more would keep this process's other commits to the table
    // waiting, and take so long that another replica would commit first.
    private static final long MAX_ROWS_INDEXED_IN_ATTEMPT = 1 << 19;
    private static final int PATIENT_CATCH_UPS = 2;
    private static final int MAX_CATCH_UPS = 8;

    private final UpsertService service;
    private final OpenTable table;
    private @Nullable TableIndex index;
    // The metadata for which the index was last too far behind.
    private @Nullable TableMetadata behind;
    private int catchUps;

    UpsertCommit(UpsertService service, OpenTable table) {
        this.service = service;
        this.table = table;
    }

    /** The fields by which a commit to this upsert table judges upserts and deletes: its keys and versions, past and present. */
    public static Set<Integer> decidingFieldIds(TableMetadata table) {
        UpsertKey key = UpsertKey.of(table.schema(), table.properties()).orElseThrow();
        return KeyHistory.of(table, key).periods().stream()
                .flatMap(period -> period.key().keyAndVersionIds().stream())
                .collect(Collectors.toSet());
    }

    /** Looks the changes' keys up in the attempt's base. If that is empty, end the attempt and call {@link #catchUp}. */
    public Optional<UpsertAttempt> begin(CommitAttempt attempt, ChangeSet changes) {
        return cover(attempt, changes.key()).map(covered -> new UpsertAttempt(attempt, changes, covered, service));
    }

    /** The index of this key in the table as the attempt has staged it. It is empty as for {@link #begin}. */
    Optional<TableIndex> cover(CommitAttempt attempt, UpsertKey key) {
        ValidationException.check(
                attempt.staged().formatVersion() >= 2,
                "Cannot upsert into %s, which has format version 1: declare the property format-version as 2 or 3",
                table.name());
        TableIndex followed = follow(attempt, key);
        if (followed.files.hasForeignDeletes()
                || (catchUps < PATIENT_CATCH_UPS
                        && followed.keys.uncoveredRows(followed.files.all()) > MAX_ROWS_INDEXED_IN_ATTEMPT)) {
            behind = attempt.staged();
            return Optional.empty();
        }
        cover(followed, attempt.table());
        return Optional.of(followed);
    }

    /** Does the work that is too long for an attempt: rewriting other engines' deletes, and reading many keys. */
    public void catchUp() {
        if (++catchUps > MAX_CATCH_UPS) {
            throw new CommitFailedException(
                    "Cannot upsert into %s while another engine keeps writing equality deletes to it: stop that writer",
                    table.name());
        }
        TableIndex followed = Objects.requireNonNull(index);
        if (followed.files.hasForeignDeletes()) {
            new DeleteFileRewriter(table, service.budget).normalize();
        }
        cover(followed, table.view(Objects.requireNonNull(behind)));
    }

    @Override
    public void close() {
        if (index != null) {
            service.giveBack(table, index);
        }
    }

    private TableIndex follow(CommitAttempt attempt, UpsertKey key) {
        TableIndex.Layout layout = TableIndex.Layout.of(attempt.staged(), key);
        TableIndex held = index != null ? index : service.take(table.name());
        if (held != null && !held.layout.equals(layout)) {
            held.close();
            held = null;
        }
        index = held != null ? held : service.newIndex(layout);
        index.files.follow(attempt.table(), attempt.base().formatVersion());
        return index;
    }

    private void cover(TableIndex followed, Table view) {
        long rows = followed.keys.uncoveredRows(followed.files.all());
        long startNanos = service.ticker.nanos();
        followed.keys.cover(view, followed.files.all());
        service.meters.indexed(table.name(), rows, service.ticker.nanos() - startNanos);
    }
}
