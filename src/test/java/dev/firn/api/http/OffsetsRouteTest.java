package dev.firn.api.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.KafkaBroker;
import dev.firn.testing.RunningFirn;
import dev.firn.testing.StoredRows;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.json.JsonMapper;

class OffsetsRouteTest {
    private static final String TOPIC = "positions";
    private static final String POSITIONS = "/v1/tables/web.clicks/positions";

    private static final KafkaBroker KAFKA = KafkaBroker.shared();

    private static RunningFirn firn;

    @BeforeAll
    static void start(@TempDir Path directory) {
        KAFKA.create(TOPIC, 1);
        KAFKA.sendIds(TOPIC, 1, 0, 2);
        firn = new RunningFirn(
                directory,
                "firn.commit.queue-delay=0",
                "spring.kafka.bootstrap-servers=" + KAFKA.address(),
                "firn.kafka.check-interval=200ms",
                "firn.kafka.routes[0].topics=" + TOPIC,
                "firn.kafka.routes[0].table=web.clicks");
        awaitIds(0L, 1L);
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    @Test
    void requestThatHealthSuggestsLetsAStoppedRouteGoOn() {
        long early = table().currentSnapshot().snapshotId();
        KAFKA.sendIds(TOPIC, 1, 2, 3);
        awaitIds(0L, 1L, 2L);
        table().manageSnapshots().rollbackTo(early).commit();
        await().until(() -> firn.send("GET", "/actuator/health", "").statusCode() == 503);
        assertThat(firn.send("GET", "/actuator/health/readiness", "").statusCode())
                .isEqualTo(200);
        assertThat(firn.send("GET", "/actuator/health/liveness", "").statusCode())
                .isEqualTo(200);
        assertThat(firn.send("GET", "/actuator/prometheus", "").body())
                .contains("firn_route_stopped{source=\"kafka\",topic=\"positions\"} 1.0")
                .contains("firn_source_lag_records{source=\"kafka\",topic=\"positions\"} 0.0")
                .contains("firn_source_tombstones_total{source=\"kafka\",topic=\"positions\"} 0.0");
        String reason = JsonMapper.shared()
                .readTree(firn.send("GET", "/actuator/health", "").body())
                .at("/components/routes/details/problems/0/reason")
                .asString();

        assertThat(reason).contains("PUT " + POSITIONS);
        assertThat(firn.send("PUT", POSITIONS, reason.substring(reason.indexOf('{')))
                        .statusCode())
                .isEqualTo(200);

        KAFKA.sendIds(TOPIC, 1, 3, 4);
        awaitIds(0L, 1L, 3L);
        assertThat(firn.send("PUT", POSITIONS, "{\"topic\": \"positions\", \"offsets\": {\"0\": -1}}")
                        .statusCode())
                .isEqualTo(200);
        awaitIds(0L, 1L, 3L, 0L, 1L, 2L, 3L);
    }

    @Test
    void tableThatHasReadNothingTakesPositionsByTopicId() {
        String body = "{\"topic\":\"old\",\"topicId\":\"ZmlybmZpcm5maXJuZmlybg\",\"offsets\":{\"2\":40}}";
        assertThat(firn.send("PUT", "/v1/tables/web.moved/positions", body).statusCode())
                .isEqualTo(404);
        firn.send("PUT", "/v1/tables/web.moved", "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");

        assertThat(firn.send("PUT", "/v1/tables/web.moved/positions", body).body())
                .isEqualTo(body);

        assertThat(firn.send("PUT", "/v1/tables/web.moved/positions", body.replace("old", "other"))
                        .statusCode())
                .isEqualTo(400);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"offsets": {"0": 1}}                                     | Invalid topic:
            {"topic": "positions"}                                    | Invalid offsets
            {"topic": "positions", "offsets": {"0": -2}}              | Invalid offset -2
            {"topic": "positions", "offsets": {"0": null}}            | Invalid offset null
            {"topic": "positions", "offsets": {"-1": 0}}              | for partition -1
            {"topic": "positions", "offsets": {"all": 0}}             | Invalid body
            {"topic": "typo", "offsets": {"0": 1}}                    | no topic of that name
            {"topic": "positions", "topicId": "7", "offsets": {"0": 1}} | Invalid topicId
            """)
    void badRequestIsExplained(String body, String detail) {
        HttpResponse<String> reply = firn.send("PUT", POSITIONS, body);

        assertThat(reply.statusCode()).isEqualTo(400);
        assertThat(reply.body()).contains(detail);
    }

    private static Table table() {
        return firn.table("web.clicks");
    }

    private static void awaitIds(Object... ids) {
        await().atMost(Duration.ofSeconds(30))
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(StoredRows.of(table()))
                        .extracting(row -> row.getField("id"))
                        .containsExactlyInAnyOrderElementsOf(List.of(ids)));
    }
}
