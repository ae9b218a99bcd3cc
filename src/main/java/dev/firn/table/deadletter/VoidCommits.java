package dev.firn.table.deadletter;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.dedup.OffsetMetadata;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;

/**
 * The commits of a main table that rollbacks have removed from its main branch. Their dead letters are void: they are
 * neither listed nor replayed, so that their batches can be sent again.
 */
final class VoidCommits {
    private static final String STATE = "rollbacks";
    // A rollback that a later one has made irrelevant counts again if that later one is undone, so the newest are kept.
    private static final int NEWEST_KEPT = 64;

    /** One rollback, which removed the commits numbered above {@code after} and up to {@code through}. */
    record Rollback(long after, long through) {}

    private final List<Rollback> rollbacks;
    private final List<Rollback> inEffect = new ArrayList<>();

    /** This includes a rollback that no commit of Firn's has recorded yet. */
    VoidCommits(TableMetadata main) {
        rollbacks = new ArrayList<>(StateProperties.list(main, STATE, Rollback.class));
        long standing = StateProperties.standingCommit(main);
        long last = StateProperties.number(main, StateProperties.COMMIT);
        if (standing < last) {
            rollbacks.add(new Rollback(standing, last));
        }
        // A rollback is recorded by the commit after those that it removed. If a later rollback has removed that commit
        // too,
        // the earlier one no longer counts: the branch may well have been set forward again, to a commit that it had
        // removed.
        long newestStanding = Long.MAX_VALUE;
        for (int i = rollbacks.size() - 1; i >= 0; i--) {
            if (rollbacks.get(i).through < newestStanding) {
                inEffect.add(rollbacks.get(i));
                newestStanding = rollbacks.get(i).after;
            }
        }
    }

    boolean isEmpty() {
        return rollbacks.isEmpty();
    }

    /** Whether the letters of this commit are void. A letter whose commit is unknown is void only if all commits are. */
    boolean contains(long commit) {
        long known = commit == DeadLetter.UNKNOWN_COMMIT ? 1 : commit;
        return inEffect.stream().anyMatch(rollback -> rollback.after < known && known <= rollback.through);
    }

    /** The void rows of the dead-letter table. */
    LetterChoice letters() {
        Expression filter = contains(DeadLetter.UNKNOWN_COMMIT)
                ? Expressions.isNull(DeadLetterSchema.COMMIT)
                : Expressions.alwaysFalse();
        for (Rollback rollback : inEffect) {
            filter = Expressions.or(
                    filter,
                    Expressions.and(
                            Expressions.greaterThan(DeadLetterSchema.COMMIT, rollback.after),
                            Expressions.lessThanOrEqual(DeadLetterSchema.COMMIT, rollback.through)));
        }
        return new LetterChoice(filter, (batch, row) -> contains(DeadLetterSchema.commit(batch, row)));
    }

    /** A number that changes with each rollback. Like a leader epoch in Kafka, it tells that a log has lost its end. */
    int epoch() {
        return isEmpty()
                ? OffsetMetadata.NO_EPOCH
                : (int) (rollbacks.get(rollbacks.size() - 1).through & Integer.MAX_VALUE);
    }

    /** Stages the record of the newest rollback. */
    void stage(CommitAttempt attempt) {
        List<Rollback> kept = new ArrayList<>(rollbacks);
        kept.subList(0, Math.max(0, kept.size() - NEWEST_KEPT)).retainAll(inEffect);
        attempt.setState(STATE, kept);
    }
}
