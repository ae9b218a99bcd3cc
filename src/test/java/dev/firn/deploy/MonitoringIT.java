package dev.firn.deploy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.KafkaBroker;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.yaml.snakeyaml.Yaml;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class MonitoringIT {
    private static final Path ALERTS = Release.CHART.resolve("files/alerts.yaml");
    private static final Path ALERT_TESTS = Path.of("src/test/resources/helm/alerts-test.yaml");
    private static final Path DASHBOARD = Release.CHART.resolve("files/dashboard.json");
    private static final Pattern SELECTOR = Pattern.compile("\\b(firn|http)_\\w+(\\{([^\"}]|\"[^\"]*\")*})?");

    private final HttpClient http = HttpClient.newHttpClient();
    private final int prometheusPort = ServerProcess.freePort();

    @TempDir
    Path root;

    @Test
    void everyAlertPassesItsTestAndHasARunbookEntry() throws IOException {
        ServerProcess.run("promtool", "test", "rules", ALERT_TESTS.toString());

        List<String> runbook = Files.readAllLines(Path.of("docs/operate/runbook.md"));
        String tests = Files.readString(ALERT_TESTS);
        assertThat(alerts().findValuesAsString("alert")).isNotEmpty().allSatisfy(alert -> {
            assertThat(tests).contains("alertname: " + alert);
            assertThat(runbook).contains("## " + alert);
        });
    }

    /** The chart's example, but with a local warehouse, since a store on S3 has no fsync to show. */
    @Test
    void noQueryIsEmptyOnALoadedService() throws Exception {
        KafkaBroker kafka = KafkaBroker.shared();
        kafka.create("clicks", 1);
        try (PostgresServer database = new PostgresServer("wal_level=logical");
                Connection source = database.connect();
                Producer<String, String> producer = new KafkaProducer<>(
                        Map.of("bootstrap.servers", kafka.address()), new StringSerializer(), new StringSerializer());
                Pod pod = new Pod(
                        Release.render(
                                Release.STATELESS,
                                "--set=serviceMonitor.enabled=true,commit.minInterval=50ms",
                                "--set=replicaCount=1,catalog.properties.warehouse=" + root.resolve("warehouse"),
                                "--set=catalog.properties.uri=" + database.uri(),
                                "--values=" + Release.CHART.resolve("examples/postgresql-mirror.yaml"),
                                "--set=config.firn.postgres.routes[0].url=" + database.uri(),
                                "--set=config.spring.kafka.bootstrap-servers=" + kafka.address(),
                                "--set=config.firn.commit.queue-delay=200ms,config.firn.maintenance.interval=1s"),
                        root,
                        Map.of(
                                "firn-db/password",
                                PostgresServer.PASSWORD,
                                "shop-db/password",
                                PostgresServer.PASSWORD,
                                "firn-s3/access-key-id",
                                "unused",
                                "firn-s3/secret-access-key",
                                "unused"));
                ServerProcess prometheus = scrape(pod.start())) {
            source.createStatement().execute("CREATE TABLE users (id int PRIMARY KEY)");
            prometheus.awaitReady(() -> hasData("up == 1"));

            await().atMost(Duration.ofSeconds(45)).pollInSameThread().untilAsserted(() -> {
                load(pod, producer);
                List<String> empty = new ArrayList<>();
                for (String query : queries()) {
                    if (!hasData(query)) {
                        empty.add(query);
                    }
                }
                assertThat(empty).isEmpty();
            });
        }
    }

    private static void load(Pod pod, Producer<String, String> producer) {
        producer.send(new ProducerRecord<>("clicks", "key", "{\"id\": 1}"));
        producer.send(new ProducerRecord<>("clicks", "key", null));
        FirnProcess firn = pod.firn();
        String[] headers = {"Authorization", "Bearer " + pod.token(), "Idempotency-Key", "key-" + System.nanoTime()};
        for (int sent = 0; sent < 2; sent++) {
            assertThat(firn.post("shop.orders", "{\"id\": 1}\n{broken\n", headers)
                            .statusCode())
                    .isEqualTo(200);
        }
        assertThat(firn.send("POST", "/v1/tables/shop.orders/maintenance", "", pod.bearer())
                        .statusCode())
                .isEqualTo(200);
        // Enough to spend a table's budget of commits, so that the journal has something to show.
        firn.send("PUT", "/v1/tables/shop.busy", "{\"properties\": {\"firn.commit.interval\": \"1m\"}}", pod.bearer());
        for (int sent = 0; sent < 32; sent++) {
            assertThat(firn.post("shop.busy", "{\"id\": 1}", pod.bearer()).statusCode())
                    .isEqualTo(200);
        }
    }

    /** What the dashboard's panels and variables ask, and each series that an alert reads in a healthy service. */
    private static List<String> queries() throws IOException {
        JsonNode dashboard = JsonMapper.shared().readTree(DASHBOARD);
        List<String> queries = new ArrayList<>(dashboard.findValuesAsString("expr"));
        assertThat(queries).isNotEmpty();
        for (JsonNode target : dashboard.findParents("legendFormat")) {
            // A legend that names a label which the result lacks would be blank.
            Pattern.compile("\\{\\{(\\w+)}}")
                    .matcher(target.path("legendFormat").asString())
                    .results()
                    .forEach(label -> queries.add("(%s) unless on (%s) vector(1)"
                            .formatted(target.path("expr").asString(), label.group(1))));
        }
        List<String> others = new ArrayList<>(dashboard.path("templating").findValuesAsString("query"));
        others.addAll(alerts().findValuesAsString("expr"));
        SELECTOR.matcher(String.join("\n", others))
                .results()
                .map(MatchResult::group)
                .map(selector -> selector.replace("429|5..", "200"))
                .forEach(queries::add);
        return queries.stream()
                .map(query -> query.replace("$__rate_interval", "1m").replaceAll("\\$(namespace|job|table)", ".*"))
                .distinct()
                .toList();
    }

    private static JsonNode alerts() throws IOException {
        return JsonMapper.shared().valueToTree(new Yaml().load(Files.readString(ALERTS)));
    }

    private ServerProcess scrape(Pod pod) throws IOException {
        Path configuration = Files.writeString(
                root.resolve("prometheus.yaml"), """
                scrape_configs:
                  - job_name: firn
                    scrape_interval: 1s
                    metrics_path: /actuator/prometheus
                    authorization: {credentials: "%s"}
                    static_configs: [{targets: ["127.0.0.1:%d"]}]
                """.formatted(pod.metricsToken(), pod.managementPort()));
        return new ServerProcess(
                List.of(
                        "prometheus",
                        "--config.file=" + configuration,
                        "--storage.tsdb.path=" + root.resolve("prometheus"),
                        "--web.listen-address=127.0.0.1:" + prometheusPort),
                Map.of(),
                ServerProcess.temporaryLog());
    }

    private boolean hasData(String query) throws IOException, InterruptedException {
        URI uri = URI.create(
                "http://127.0.0.1:%d/api/v1/query?query=%s".formatted(prometheusPort, URLEncoder.encode(query, UTF_8)));
        String reply = http.send(HttpRequest.newBuilder(uri).build(), HttpResponse.BodyHandlers.ofString())
                .body();
        return JsonMapper.shared().readTree(reply).at("/data/result").findValues("value").stream()
                .anyMatch(sample -> !sample.get(1).asString().equals("NaN"));
    }
}
