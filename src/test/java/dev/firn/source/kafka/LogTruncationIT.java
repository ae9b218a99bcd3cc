package dev.firn.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.source.RoutedReplica;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.testing.Replica;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Restarts the broker, whose partitions then have a new leader epoch. */
class LogTruncationIT extends KafkaFixture {
    @Test
    void logThatHasOtherRecordsBelowTheTablesOffsetStopsANewProcessWhereTheyBegin() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica first = start();
        awaitIds(5);
        first.close();
        SourceOffsets.PartitionOffset read = positions().get(0);
        // As if three more records had been read under that leader, which the next one lacks.
        Replica.await(observer.submit(
                TABLE,
                Replica.Mode.URGENT_QUEUE,
                null,
                List.of(new OffsetRange(read.source(), 0, 5, 8, read.metadata()))));
        kafka.restart();
        eventually(() -> assertThat(kafka.end(name, 0)).isEqualTo(5));
        kafka.sendIds(name, 1, 5, 20);

        awaitStop(start(), "other records from offset 5 on", "\"offsets\": {\"0\": 5}");
        assertThat(ids(TABLE)).hasSize(5);
        reset(Map.of(0, 5L));
        awaitIds(20);
    }
}
