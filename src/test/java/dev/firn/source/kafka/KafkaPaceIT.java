package dev.firn.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.source.RoutedReplica;
import dev.firn.testing.KafkaBroker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;

/** A topic with a backlog that fills the buffer far more often than its table may commit. */
class KafkaPaceIT extends KafkaFixture {
    private static final int RECORDS = 40_000;
    private static final String TEXT = "x".repeat(2000);
    private static final String[] SMALL_AND_SLOW = {
        "firn.commit.queue-delay=", "firn.commit.interval=30m", "firn.limits.buffer=4MB"
    };

    @Test
    void stagedRecordsAreStoredOnceThroughARebalanceAndAShutdown() {
        kafka.create(name, 2);
        kafka.send(IntStream.range(0, RECORDS)
                .mapToObj(id -> KafkaBroker.record(name, id % 2, "{\"id\":%d,\"text\":\"%s\"}".formatted(id, TEXT))));

        RoutedReplica first = start(SMALL_AND_SLOW);
        eventually(() -> assertThat(uncommittedFiles()).isGreaterThan(10));

        assertThat(observer.table(TABLE).snapshots()).hasSizeLessThanOrEqualTo(32);
        assertThat(first.problems()).doesNotContain("PAUSED");
        eventually(() -> assertThat(groupOffsets()).isEqualTo(offsets()));

        start();
        eventually(() -> assertThat(group().members()).hasSize(2));
        first.close();

        awaitIds(RECORDS);
        eventually(() -> assertThat(uncommittedFiles()).isZero());
    }

    private long uncommittedFiles() throws IOException {
        Table table = observer.table(TABLE);
        try (Stream<Path> all = Files.walk(Path.of(table.location().replaceFirst("^file:", "")))) {
            return all.filter(path -> path.toString().endsWith(".parquet")).count()
                    - Long.parseLong(table.currentSnapshot().summary().get("total-data-files"));
        }
    }
}
