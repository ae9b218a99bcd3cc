package dev.firn.table.dedup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.table.dedup.SourceOffsets.PartitionOffset;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class SourceOffsetsTest extends TwoReplicas {
    private static final SourceId TOPIC = new SourceId("kafka", "a.b-c", "orders.v1");

    @Test
    void staleWriterCannotCommitOffsetsAgain() {
        consume(one, 0, OffsetRange.START, 1, id(0));
        beforeNextSwap(() -> consume(two, 0, 1, 2, id(1)));

        assertOffsetMismatch(() -> consume(one, 0, 1, 3, id(1), id(2)));

        assertThat(ids()).containsExactly(0L, 1L);
        assertThat(positions()).containsExactly(new PartitionOffset(TOPIC, 0, 2, false));
    }

    @Test
    void retryKeepsThePositionsThatAnotherReplicaCommittedMeanwhile() {
        consume(one, 0, OffsetRange.START, 1, id(0));
        beforeNextSwap(() -> consume(two, 1, OffsetRange.START, 7, id(6)));

        consume(one, 0, 1, 2, id(1));

        assertThat(positions())
                .containsExactly(new PartitionOffset(TOPIC, 0, 2, false), new PartitionOffset(TOPIC, 1, 7, false));
    }

    @Test
    void positionsWithNoRowsMoveTheBranchOfATableWithNoColumns() {
        IngestResult result = consume(one, 0, OffsetRange.START, 5);

        assertThat(result.snapshotId()).isNull();
        assertThat(store.table(TABLE).snapshots()).hasSize(1);
        assertThat(positions()).containsExactly(new PartitionOffset(TOPIC, 0, 5, false));
    }

    @Test
    void positionsSurviveTheExpiryOfEverySnapshotOfOurs() {
        consume(one, 0, OffsetRange.START, 1, id(0));
        store.table(TABLE).newAppend().commit();
        store.table(TABLE).expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();

        assertOffsetMismatch(() -> consume(two, 0, OffsetRange.START, 1, id(0)));
        consume(two, 0, 1, 2, id(1));

        assertThat(ids()).containsExactly(0L, 1L);
    }

    @Test
    void rollbackStopsThePartitionsThatAreAheadUntilTheyAreReset() {
        consume(one, 1, OffsetRange.START, 9, id(8));
        long kept = consume(one, 0, OffsetRange.START, 1, id(0)).snapshotId();
        consume(one, 0, 1, 2, id(1));
        store.table(TABLE).manageSnapshots().rollbackTo(kept).commit();
        List<PartitionOffset> afterRollback =
                List.of(new PartitionOffset(TOPIC, 0, 2, true), new PartitionOffset(TOPIC, 1, 9, false));
        assertThat(positions()).isEqualTo(afterRollback);

        two.append(TABLE, id(100));
        store.table(TABLE).expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();

        assertThat(positions()).isEqualTo(afterRollback);
        assertOffsetMismatch(() -> consume(one, 0, 2, 3, id(2)));

        two.tables.get(NAME).commit(attempt -> {
            SourceOffsets.reset(attempt, TOPIC, Map.of(0, 1L));
            return true;
        });
        consume(one, 0, 1, 3, id(1), id(2));
        assertThat(ids()).containsExactly(0L, 1L, 2L, 8L, 100L);
    }

    @Test
    void expiryThatClearsTheParentsIdAsPyIcebergDoesIsNoRollback() {
        consume(one, 0, OffsetRange.START, 1, id(0));
        store.table(TABLE).newAppend().commit();
        store.table(TABLE).expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
        String json = TableMetadataParser.toJson(two.tables.get(NAME).refresh());

        TableMetadata parentless = TableMetadataParser.fromJson(json.replace("parent-snapshot-id", "forgotten"));

        assertThat(parentless.currentSnapshot().parentId()).isNull();
        assertThat(SourceOffsets.all(parentless)).containsExactly(new PartitionOffset(TOPIC, 0, 1, false));
    }

    @Test
    void rollbackToAnotherEnginesSnapshotShowsAfterOlderHistoryHasExpired() {
        consume(one, 1, OffsetRange.START, 9, id(8));
        store.table(TABLE).newAppend().commit();
        store.table(TABLE).expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
        long theirs = store.table(TABLE).currentSnapshot().snapshotId();
        consume(one, 0, OffsetRange.START, 1, id(0));

        store.table(TABLE).manageSnapshots().rollbackTo(theirs).commit();

        assertThat(positions())
                .containsExactly(new PartitionOffset(TOPIC, 0, 1, true), new PartitionOffset(TOPIC, 1, 9, false));
    }

    private List<PartitionOffset> positions() {
        return SourceOffsets.all(two.tables.get(NAME).refresh());
    }

    private static IngestResult consume(Replica replica, int partition, long from, long to, String... records) {
        List<OffsetRange> offsetRanges = List.of(new OffsetRange(TOPIC, partition, from, to));
        return Replica.await(replica.submit(TABLE, Replica.Mode.URGENT_QUEUE, null, offsetRanges, records));
    }

    private static void assertOffsetMismatch(ThrowingCallable delivery) {
        assertThatThrownBy(delivery)
                .isInstanceOfSatisfying(
                        BatchRejectedException.class,
                        e -> assertThat(e.why()).isEqualTo(BatchRejectedException.Cause.OFFSET_MISMATCH));
    }
}
