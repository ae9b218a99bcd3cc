package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.source.RoutedReplica;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

/** Migrations of a source table whose events say nothing of their order, in a topic of two partitions. */
class KafkaMigrationsIT extends KafkaFixture {
    private final long start = System.currentTimeMillis();

    @Test
    void olderMessageIsNoDropButANewerOneIs() {
        kafka.create(name, 2);
        kafka.send(Stream.of(event(0, 1, 0, ""), event(0, 5, 1, ",\"note\":\"a\"")));
        RoutedReplica firn = start(ROUTE + "envelope=debezium");
        awaitIds(2);

        kafka.send(Stream.of(event(1, 3, 2, ""), event(1, 6, 3, ",\"note\":\"b\"")));
        awaitIds(4);
        kafka.send(Stream.of(event(1, 7, 4, ""), event(1, 8, 5, ",\"note\":\"c\"")));

        eventually(() -> assertThat(firn.problems()).contains("STOPPED", "note had gone and is back"));
        awaitIds(5);
    }

    private ProducerRecord<byte[], byte[]> event(int partition, int millis, int id, String fields) {
        return new ProducerRecord<>(
                name,
                partition,
                start + millis,
                "{\"id\":%d}".formatted(id).getBytes(UTF_8),
                "{\"id\":%d%s}".formatted(id, fields).getBytes(UTF_8));
    }
}
