package dev.firn.table.upsert;

import dev.firn.runtime.memory.MemoryPlan;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.LongPartitionValues;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.expressions.Expressions;

/** Empties a table, as a truncate of its source does. */
public final class Truncation {

    private Truncation() {}

    /** Stages the removal of all rows. Earlier dead letters are superseded, and the versions of deleted keys are void unless it is rolled back. */
    public static void stage(CommitAttempt attempt) {
        if (attempt.base().currentSnapshot() == null) {
            return;
        }
        requireRoom(attempt.baseTable());
        long arrival = Arrivals.of(attempt.staged().nextSequenceNumber(), 0);
        attempt.stage(attempt.table().newDelete().deleteFromRowFilter(Expressions.alwaysTrue()));
        ChangeHistory.of(attempt.base()).withTruncate(arrival, attempt.base()).stage(attempt);
    }

    /**
     * Refuses a truncate that would fill the heap. Iceberg holds a few copies of the partition of each file that a
     * commit removes, and a truncate must remove all files in one commit.
     */
    static void requireRoom(Table table) {
        Snapshot head = table.currentSnapshot();
        long bytes = head == null ? 0 : LongPartitionValues.bytesIn(table, head.allManifests(table.io()));
        if (bytes > OfHeap.TRUNCATE.bytes()) {
            throw new CommitFailedException(
                    "Cannot empty %s, whose files have about %d bytes of partition values: give Firn a heap of %d times that",
                    table.name(), bytes, MemoryPlan.heapBytes() / OfHeap.TRUNCATE.bytes());
        }
    }
}
