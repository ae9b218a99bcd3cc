package dev.firn.table.commit;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import org.apache.iceberg.TableMetadata;

/**
 * The commits that rollbacks have removed from a table's main branch. Their receipts and dead letters are void, so that
 * their batches can be sent again. They count again if the branch is set forward to them.
 */
public final class VoidCommits {
    private static final String STATE = "rollbacks";
    // A rollback that a later one has made irrelevant counts again if that later one is undone, so the newest are kept.
    private static final int NEWEST_KEPT = 64;

    /** One rollback, which removed the commits numbered above {@code after} and up to {@code through}. */
    public record Rollback(long after, long through) {}

    private final List<Rollback> rollbacks;
    private final List<Rollback> inEffect = new ArrayList<>();

    /** This includes a rollback that no commit of Firn's has recorded yet. */
    public VoidCommits(TableMetadata main) {
        rollbacks = new ArrayList<>(StateProperties.list(main, STATE, Rollback.class));
        long standing = StateProperties.standingCommit(main);
        long last = StateProperties.number(main, StateProperties.COMMIT);
        if (standing < last) {
            rollbacks.add(new Rollback(standing, last));
        }
        // A rollback is recorded by the commit after those that it removed. If a later rollback has removed that
        // commit too, the earlier one no longer counts: the branch may have been set forward again.
        long newestStanding = Long.MAX_VALUE;
        for (int i = rollbacks.size() - 1; i >= 0; i--) {
            if (rollbacks.get(i).through < newestStanding) {
                inEffect.add(rollbacks.get(i));
                newestStanding = rollbacks.get(i).after;
            }
        }
    }

    public boolean isEmpty() {
        return rollbacks.isEmpty();
    }

    public boolean contains(long commit) {
        return inEffect.stream().anyMatch(rollback -> rollback.after < commit && commit <= rollback.through);
    }

    /** The rollbacks that count now. */
    public List<Rollback> inEffect() {
        return inEffect;
    }

    /** A number that changes with each rollback. Like a leader epoch in Kafka, it tells that a log has lost its end. */
    public OptionalInt epoch() {
        return rollbacks.isEmpty()
                ? OptionalInt.empty()
                : OptionalInt.of((int) (rollbacks.get(rollbacks.size() - 1).through & Integer.MAX_VALUE));
    }

    /** Stages the record of the newest rollback. */
    void stage(CommitAttempt attempt) {
        List<Rollback> kept = new ArrayList<>(rollbacks);
        kept.subList(0, Math.max(0, kept.size() - NEWEST_KEPT)).retainAll(inEffect);
        attempt.setState(STATE, kept);
    }
}
