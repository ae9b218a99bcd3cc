package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.KafkaBroker;
import dev.firn.testing.RunningFirn;
import dev.firn.testing.StoredRows;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PositionsByTimeIT {
    private static final Instant START =
            Instant.now().minus(Duration.ofHours(1)).truncatedTo(ChronoUnit.SECONDS);

    @Test
    void routeReadsAgainFromATime(@TempDir Path data) {
        String topic = "timed-" + UUID.randomUUID();
        KafkaBroker kafka = KafkaBroker.shared();
        kafka.create(topic, 2);
        // The second partition has only the first record, so nothing in it is that late.
        kafka.send(IntStream.range(0, 4)
                .mapToObj(id -> new ProducerRecord<>(
                        topic,
                        id == 0 ? 1 : 0,
                        START.plusSeconds(id).toEpochMilli(),
                        null,
                        ("{\"id\":" + id + "}").getBytes(UTF_8))));
        try (RunningFirn firn = new RunningFirn(
                data,
                "spring.kafka.bootstrap-servers=" + kafka.address(),
                "firn.commit.queue-delay=0",
                "firn.kafka.check-interval=200ms",
                "firn.kafka.routes[0].topics=" + topic,
                "firn.kafka.routes[0].table=web.timed")) {
            awaitIds(firn, 0L, 1L, 2L, 3L);
            assertThat(set(firn, topic, String.valueOf(START.getEpochSecond())).statusCode())
                    .isEqualTo(400);
            assertThat(set(firn, topic, "\"2026-01-31T09:00:00\"").body()).contains("with its zone");
            assertThat(set(firn, "other", String.valueOf(START.toEpochMilli())).body())
                    .contains("no route takes it");

            assertThat(RunningFirn.json(set(firn, topic, "\"" + START.plusMillis(1500) + "\""), 200)
                            .get("offsets"))
                    .hasToString("{\"0\":1,\"1\":1}");
            awaitIds(firn, 0L, 1L, 2L, 3L, 2L, 3L);

            RunningFirn.json(
                    set(firn, topic, String.valueOf(START.plusSeconds(3).toEpochMilli())), 200);
            awaitIds(firn, 0L, 1L, 2L, 3L, 2L, 3L, 3L);
        }
    }

    private static HttpResponse<String> set(RunningFirn firn, String topic, String timestamp) {
        return firn.send(
                "PUT",
                "/v1/tables/web.timed/positions",
                "{\"topic\": \"%s\", \"timestamp\": %s}".formatted(topic, timestamp));
    }

    private static void awaitIds(RunningFirn firn, Object... ids) {
        await().atMost(Duration.ofMinutes(1))
                .ignoreException(NoSuchTableException.class)
                .untilAsserted(() -> assertThat(StoredRows.of(firn.table("web.timed")))
                        .extracting(row -> row.getField("id"))
                        .containsExactlyInAnyOrder(ids));
    }
}
