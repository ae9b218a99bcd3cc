package dev.firn.maintenance.cleanup;

import dev.firn.table.commit.CommitAttempt;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.util.SnapshotUtil;

/**
 * Keeps the checkpoints of other engines' streaming jobs through expiry. After a restart, Flink and Spark search the
 * summaries of the table's snapshots for the last one that they committed, and commit it again if they find none.
 */
final class WriterCheckpoints {
    private static final List<String> WRITER_KEYS =
            List.of("flink.job-id", "flink.operator-id", "spark.sql.streaming.queryId");
    private static final List<String> CHECKPOINT_KEYS =
            List.of("flink.max-committed-checkpoint-id", "spark.sql.streaming.epochId");
    // Bounded, as each restart of a Flink job has a new id, and nothing tells that a job has ended.
    private static final int MAX_WRITERS = 16;

    private WriterCheckpoints() {}

    /**
     * Stages an empty snapshot with the last checkpoint of each writer whose snapshots are all about to expire.
     *
     * @param maxSnapshots how many it may add. The writers that committed last come first
     */
    static void carryOver(CommitAttempt attempt, Set<Long> expiring, int maxSnapshots) {
        Set<Map<String, String>> writers = new HashSet<>();
        Deque<Map<String, String>> lost = new ArrayDeque<>();
        for (Snapshot snapshot : SnapshotUtil.currentAncestors(attempt.baseTable())) {
            Map<String, String> checkpoint = entries(snapshot, CHECKPOINT_KEYS);
            Map<String, String> writer = entries(snapshot, WRITER_KEYS);
            if (!checkpoint.isEmpty()
                    && writers.add(writer)
                    && expiring.contains(snapshot.snapshotId())
                    && lost.size() < Math.min(MAX_WRITERS, maxSnapshots)) {
                checkpoint.putAll(writer);
                lost.addFirst(checkpoint);
            }
        }
        for (Map<String, String> checkpoint : lost) {
            AppendFiles empty = attempt.table().newFastAppend();
            checkpoint.forEach(empty::set);
            attempt.stage(empty);
        }
    }

    private static Map<String, String> entries(Snapshot snapshot, List<String> keys) {
        Map<String, String> entries = new HashMap<>(Objects.requireNonNullElse(snapshot.summary(), Map.of()));
        entries.keySet().retainAll(keys);
        return entries;
    }
}
