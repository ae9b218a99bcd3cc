package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.RunningFirn;
import dev.firn.testing.ServerProcess;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Statuses over HTTP, on a service with two routes whose broker is down. */
class StatusRoutesTest {
    private static final String[] ADMIN = {"Authorization", "Bearer admin-token-of-the-status-test"};
    private static final String[] SHOP_READER = {"Authorization", "Bearer reader-token-of-the-status-test"};

    private static RunningFirn firn;

    @BeforeAll
    static void start(@TempDir Path directory) {
        firn = new RunningFirn(
                directory,
                "firn.commit.min-interval=0ms",
                "firn.auth.tokens[0].token=admin-token-of-the-status-test",
                "firn.auth.tokens[0].tables=*",
                "firn.auth.tokens[0].scopes=read,write,admin",
                "firn.auth.tokens[1].token=reader-token-of-the-status-test",
                "firn.auth.tokens[1].tables=shop.*",
                "firn.auth.tokens[1].scopes=read",
                "spring.rabbitmq.addresses=127.0.0.1:" + ServerProcess.freePort(),
                "firn.amqp.routes[0].queue=orders",
                "firn.amqp.routes[0].table=shop.orders",
                "firn.amqp.routes[1].queue=clicks",
                "firn.amqp.routes[1].table=web.clicks");
        for (String table : List.of("shop.carts", "shop.items", "shop.orders")) {
            json(firn.send("PUT", "/v1/tables/" + table, "{}", ADMIN), 201);
        }
        setPaused("shop.items", true, 200);
        await().until(() -> get("/v1/routes", ADMIN).findValuesAsString("state").equals(List.of("paused", "paused")));
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    @Test
    void routeWhoseBrokerIsDownSaysSoAndKnowsNoLag() {
        JsonNode route = get("/v1/routes?table=web.clicks", ADMIN).at("/routes/0");

        assertThat(route.get("topic").stringValue()).isEqualTo("clicks");
        assertThat(route.get("reason").stringValue()).contains("Cannot read from RabbitMQ", "ConnectException");
        assertThat(route.get("lagRecords").isNull()).isTrue();
        assertThat(get("/v1/tables/shop.orders", ADMIN).at("/status/reason").stringValue())
                .startsWith("Route from amqp orders: Cannot read from RabbitMQ");
        assertThat(get("/actuator/health", ADMIN).get("status").stringValue()).isEqualTo("UP");
    }

    @Test
    void troubledTablesComeFirstOnRequestAndAreCountedOnEveryPage() {
        JsonNode byStatus = get("/v1/summaries?contains=shop.&sort=status&limit=2", ADMIN);
        JsonNode byName = get("/v1/summaries?contains=shop.&limit=1", ADMIN);

        assertThat(byStatus.findValuesAsString("table")).containsExactly("shop.orders", "shop.items");
        assertThat(byStatus.findValuesAsString("state")).containsExactly("failing", "paused");
        assertThat(byName.findValuesAsString("table")).containsExactly("shop.carts");
        assertThat(List.of(byName.get("failing").asInt(), byName.get("paused").asInt()))
                .containsExactly(1, 1);
        assertThat(json(firn.send("GET", "/v1/summaries?sort=size", "", ADMIN), 400)
                        .get("detail")
                        .stringValue())
                .contains("size", "name or status");
    }

    @Test
    void routesAndUncreatedTablesShowOnlyToTheirReaders() {
        assertThat(get("/v1/summaries", ADMIN).get("uncreated").findValuesAsString("table"))
                .containsExactly("web.clicks");
        assertThat(get("/v1/summaries", SHOP_READER).toString()).doesNotContain("clicks");
        assertThat(get("/v1/routes", SHOP_READER).findValuesAsString("topic")).containsExactly("orders");
        assertThat(firn.send("GET", "/v1/routes", "").statusCode()).isEqualTo(401);
    }

    @Test
    void pausedTableRefusesAppendsAndRoutedRequestsWhole() {
        String records = "[{\"kind\": \"a\"}, {\"kind\": \"b\"}]";
        setPaused("log.events_b", true, 201);

        for (String path : List.of("log.events_b/records", "log.events/records?route-by=kind")) {
            HttpResponse<String> reply = firn.send("POST", "/v1/tables/" + path, records, ADMIN);
            assertThat(json(reply, 503).get("detail").stringValue()).contains("log.events_b", "firn.ingest.paused");
            assertThat(reply.headers().firstValue("Retry-After")).isPresent();
        }
        assertThat(get("/v1/summaries?contains=log.", ADMIN).findValuesAsString("rows"))
                .containsExactly("0");

        setPaused("log.events_b", false, 200);
        json(firn.send("POST", "/v1/tables/log.events/records?route-by=kind", records, ADMIN), 200);
        assertThat(get("/v1/summaries?contains=log.", ADMIN).findValuesAsString("rows"))
                .containsExactly("1", "1");
    }

    private static void setPaused(String table, boolean paused, int status) {
        String declaration = "{\"properties\": {\"firn.ingest.paused\": \"%s\"}}".formatted(paused);
        json(firn.send("PUT", "/v1/tables/" + table, declaration, ADMIN), status);
    }

    private static JsonNode get(String path, String... token) {
        return json(firn.send("GET", path, "", token), 200);
    }
}
