package dev.firn.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.KafkaBroker;
import dev.firn.testing.RunningFirn;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SourcesIT {
    @Test
    void routeThatStopsBeforeItsFirstCommitIsShownUntilItReads(@TempDir Path directory) throws IOException {
        KafkaBroker kafka = KafkaBroker.shared();
        kafka.create("console-orders", 2);
        kafka.sendIds("console-orders", 2, 0, 14);
        try (RunningFirn firn = new RunningFirn(
                        directory,
                        "firn.auto-create=false",
                        "spring.kafka.bootstrap-servers=" + kafka.address(),
                        "firn.kafka.check-interval=200ms",
                        "firn.kafka.routes[0].group-id=console",
                        "firn.kafka.routes[0].topics=console-orders",
                        "firn.kafka.routes[0].table=shop.orders");
                Browser browser = new Browser()) {
            browser.open(firn.uri("/"));
            browser.awaitText("#state", "shop.orders does not exist yet", "firn.auto-create");
            browser.awaitText("#sources", "stopped", "console-orders (kafka)");
            browser.awaitText("#tables", "No route has made its table yet.");
            browser.photograph("stopped-route");

            browser.click("#state a");
            browser.awaitText("#state", "Its route has not made this table yet.");
            browser.awaitText("#sources", "stopped", "firn.auto-create");

            firn.send("PUT", "/v1/tables/shop.orders", "{}");
            browser.awaitText(".figures", "Status\nok", "Rows\n14");
            browser.awaitText("[aria-label=Routes]", "running", "shop.orders 0");
            browser.awaitText("[aria-label=Positions]", "console-orders 0 7", "console-orders 1 7");
            browser.photograph("sources");

            // Kafka deletes records that the table has not read, which stops the route until someone accepts the gap.
            setPaused(firn, true);
            browser.awaitText("[aria-label=Routes]", "paused");
            kafka.sendIds("console-orders", 1, 14, 20);
            KafkaBroker.get(kafka.admin()
                    .deleteRecords(Map.of(new TopicPartition("console-orders", 0), RecordsToDelete.beforeOffset(10)))
                    .all());
            setPaused(firn, false);
            browser.awaitText("[aria-label=Routes]", "stopped", "/positions");
            browser.awaitText("#state", "The table is failing", "Route from kafka console-orders");

            firn.send(
                    "PUT",
                    "/v1/tables/shop.orders/positions",
                    "{\"topic\": \"console-orders\", \"offsets\": {\"0\": 10}}");
            browser.awaitText(".figures", "Status\nok", "Rows\n17");
            browser.awaitText("[aria-label=Routes]", "running");
        }
    }

    @Test
    void routesWhoseBrokerIsDownAreNeverRunningAndShareOneNotice(@TempDir Path directory) throws IOException {
        String topics = IntStream.range(10, 65).mapToObj(n -> "t" + n).collect(Collectors.joining(","));
        try (Browser browser = new Browser();
                RunningFirn firn = new RunningFirn(
                        directory,
                        "spring.kafka.bootstrap-servers=127.0.0.1:" + ServerProcess.freePort(),
                        "firn.kafka.check-interval=200ms",
                        "firn.kafka.routes[0].group-id=console",
                        "firn.kafka.routes[0].topics=" + topics,
                        "firn.kafka.routes[0].table=shop.{topic}")) {
            assertThat(RunningFirn.json(firn.send("GET", "/v1/routes", ""), 200).findValuesAsString("state"))
                    .hasSize(55)
                    .isSubsetOf("starting", "paused");
            browser.open(firn.uri("/"));

            browser.awaitText("#state", "55 tables do not exist yet", "and 52 more", "Cannot ask Kafka");
            browser.photograph("broker-down");
            assertThat(browser.evaluate("document.querySelectorAll('#state .notice').length"))
                    .isEqualTo(1L);
        }
    }

    private static void setPaused(RunningFirn firn, boolean paused) {
        firn.send(
                "PUT",
                "/v1/tables/shop.orders",
                "{\"properties\": {\"firn.ingest.paused\": \"%s\"}}".formatted(paused));
    }
}
