package dev.firn.table.deadletter;

import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.SideFileList;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.OutputFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps replayed letters for as long as their replay can be rolled back, and brings them back if it is.
 *
 * <p>A replay's commit notes the ids that it took. Before those rows leave the dead-letter table, they are copied to a side
 * file of the main table. The copy goes once the main table has no snapshot at which one of its letters was waiting.
 */
final class ReplayedLetters {
    private static final Logger LOG = LoggerFactory.getLogger(ReplayedLetters.class);
    private static final String REPLAYS = "replays";
    private static final SideFileList<Copy> COPIES = new SideFileList<>("replayed-letters", Copy.class, "avro");

    /** A commit that replayed the ids above {@code after} and up to {@code through}, which are not copied yet. */
    record Replay(long commit, String letterTableUuid, long after, long through) {
        /** The part of it above this id. */
        Replay above(long id) {
            return new Replay(commit, letterTableUuid, id, through);
        }
    }

    /**
     * A file of letters that one commit replayed or passed over as void.
     *
     * @param oldestCommit the lowest number among the commits that stored these letters
     */
    record Copy(String path, long count, long commit, long oldestCommit) implements SideFileList.Entry {}

    private ReplayedLetters() {}

    /**
     * Notes the replays among a commit's offset ranges, and drops the copies that no rollback can need any more.
     *
     * @throws CommitFailedException if the table was rolled back after a replay had read its letters
     */
    static void stage(CommitAttempt attempt, List<OffsetRange> ranges) {
        List<Replay> noted = new ArrayList<>();
        for (OffsetRange range : ranges) {
            if (range.source().kind().equals(SourceId.REPLAY)) {
                if (range.metadata().leaderEpoch() != new VoidLetters(attempt.base()).epoch()) {
                    throw new CommitFailedException(
                            "Cannot commit to %s, which was rolled back during a replay of its dead letters: try again",
                            attempt.table().name());
                }
                noted.add(new Replay(
                        attempt.commitNumber(), range.source().id(), Math.max(0, range.from() - 1), range.to() - 1));
            }
        }
        if (!noted.isEmpty()) {
            noted.addAll(0, replays(attempt.base()));
            attempt.setState(REPLAYS, noted);
        }
        List<Copy> copies = COPIES.of(attempt.base());
        if (!copies.isEmpty()) {
            NavigableSet<Long> targets = rollbackTargets(attempt.base());
            copies.removeIf(copy -> !isNeeded(copy.oldestCommit, copy.commit, targets));
            COPIES.stage(attempt, copies);
        }
    }

    static boolean hasCopies(TableMetadata main) {
        return !COPIES.of(main).isEmpty();
    }

    /** Whether the table has just been rolled back past a replay, whose letters its next commit will bring back. */
    static boolean areDueBack(TableMetadata main) {
        long standing = StateProperties.standingCommit(main);
        return standing < StateProperties.number(main, StateProperties.COMMIT)
                && (hasCopies(main) || !replays(main).isEmpty());
    }

    /** Copies the letters that the reader sees as replayed, a page in each commit, so that their rows may be removed. */
    static void copy(OpenTable main, DeadLetterReader log) {
        long lastSeenCommit = StateProperties.number(log.main(), StateProperties.COMMIT);
        // The list is read anew each time, as another replica may be copying too, with pages of another size.
        for (List<Replay> left = replays(log.main());
                !left.isEmpty() && left.get(0).commit <= lastSeenCommit;
                left = replays(main.refresh())) {
            Replay replay = left.get(0);
            try (DeadLetterPage page = log.readReplayed(replay)) {
                main.commit(attempt -> stageCopy(attempt, replay, page));
            }
        }
    }

    private static boolean stageCopy(CommitAttempt attempt, Replay replay, DeadLetterPage page) {
        List<Replay> replays = new ArrayList<>(replays(attempt.base()));
        int index = replays.indexOf(replay);
        if (index < 0) {
            // Another replica has copied these.
            return false;
        }
        replays.set(index, replay.above(page.through()));
        replays.removeIf(each -> each.after >= each.through);
        attempt.setState(REPLAYS, replays);
        List<DeadLetter.Numbered> letters = page.withVoidLetters();
        long oldest =
                letters.stream().mapToLong(DeadLetter.Numbered::commit).min().orElse(replay.commit);
        if (isNeeded(oldest, replay.commit, rollbackTargets(attempt.base()))) {
            OutputFile file = COPIES.newFile(attempt);
            StagedDeadLetterFile.write(file, entries(letters));
            List<Copy> copies = COPIES.of(attempt.base());
            copies.add(new Copy(file.location(), letters.size(), replay.commit, oldest));
            COPIES.stage(attempt, copies);
        }
        return true;
    }

    /**
     * Gives the letters of all replays after the standing commit, a page at a time, void ones included. An earlier replay
     * either stands, or was removed by a rollback whose own commit stands and has brought its letters back.
     */
    static void forEachRolledBack(
            CommitAttempt attempt,
            long standingCommit,
            Supplier<DeadLetterReader> log,
            Consumer<List<StagedDeadLetterFile.Entry>> action) {
        for (Copy copy : COPIES.of(attempt.base())) {
            if (copy.commit > standingCommit) {
                action.accept(read(attempt, copy));
            }
        }
        for (Replay replay : replays(attempt.base())) {
            long after = replay.after;
            while (replay.commit > standingCommit && after < replay.through) {
                try (DeadLetterPage page = log.get().readReplayed(replay.above(after))) {
                    action.accept(entries(page.withVoidLetters()));
                    after = page.through();
                }
            }
        }
    }

    /** No other commit can pass the record of a rollback, so a file that is lost or cut off must not hold it up. */
    private static List<StagedDeadLetterFile.Entry> read(CommitAttempt attempt, Copy copy) {
        List<StagedDeadLetterFile.Entry> letters = new ArrayList<>();
        try {
            StagedDeadLetterFile.read(attempt.io().newInputFile(copy.path), copy.count, letters::add);
        } catch (NotFoundException | ValidationException e) {
            LOG.warn(
                    "Cannot bring back {} replayed dead letters of {} after its rollback: {}",
                    copy.count - letters.size(),
                    attempt.table().name(),
                    Futures.describe(e));
        }
        return letters;
    }

    private static List<StagedDeadLetterFile.Entry> entries(List<DeadLetter.Numbered> letters) {
        return letters.stream()
                .map(each -> new StagedDeadLetterFile.Entry(each.commit(), each.letter()))
                .toList();
    }

    private static boolean isNeeded(long oldestCommit, long replayCommit, NavigableSet<Long> rollbackTargets) {
        return Objects.requireNonNullElse(rollbackTargets.ceiling(oldestCommit), Long.MAX_VALUE) < replayCommit;
    }

    /** The commits that a rollback to one of the table's snapshots could leave as the newest that stands. */
    private static NavigableSet<Long> rollbackTargets(TableMetadata main) {
        NavigableSet<Long> targets = new TreeSet<>();
        boolean followsUncounted = false;
        for (Snapshot snapshot : main.snapshots()) {
            boolean counted = StateProperties.isCounted(snapshot);
            if (counted) {
                long commit = StateProperties.commitOf(snapshot);
                targets.add(commit);
                if (followsUncounted) {
                    // A snapshot of maintenance or of another engine has the rows of the commit before it, which may
                    // have expired.
                    targets.add(commit - 1);
                }
            }
            followsUncounted = !counted;
        }
        return targets;
    }

    private static List<Replay> replays(TableMetadata main) {
        return StateProperties.list(main, REPLAYS, Replay.class);
    }
}
