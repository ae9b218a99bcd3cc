package dev.firn.bench;

import static org.awaitility.Awaitility.await;

import dev.firn.testing.FaultyProxy;
import dev.firn.testing.FirnProcess;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.Producers;
import dev.firn.testing.S3Server;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The figures of docs/operate/catalogs.md. These scenarios need PostgreSQL and MinIO. */
final class Catalogs {
    static final Pattern REQUEST = Pattern.compile("^(GET|PUT|POST|HEAD|DELETE) /");
    private static final Duration WINDOW = Duration.ofSeconds(10);

    private Catalogs() {}

    static void commitRateAgainstReplicas(Run run) {
        Path directory = run.directory();
        try (PostgresServer postgres = new PostgresServer();
                S3Server s3 = new S3Server(directory)) {
            Map<String, String> catalog = s3.under(postgres.catalogProperties(S3Server.WAREHOUSE));
            try (FirnProcess a = new FirnProcess(directory).catalog(catalog).launch();
                    FirnProcess b = new FirnProcess(directory).catalog(catalog).launch();
                    FirnProcess c = new FirnProcess(directory).catalog(catalog).launch()) {
                List<FirnProcess> all =
                        Stream.of(a, b, c).map(FirnProcess::awaitReady).toList();
                measure("warm-up", all);
                for (int count = 1; count <= all.size(); count++) {
                    measure("replicas-" + count, all.subList(0, count));
                }
            }
        }
    }

    static void s3RequestsOfOneCommit(Run run) throws IOException {
        Path directory = run.directory();
        try (S3Server s3 = new S3Server(directory.resolve("s3"));
                FaultyProxy proxy = new FaultyProxy(s3.port())) {
            Map<String, String> catalog = s3.under(Map.of());
            catalog.put("s3.endpoint", "http://127.0.0.1:" + proxy.port());
            try (FirnProcess firn = new FirnProcess(
                            directory, "firn.commit.min-interval=0ms", "firn.maintenance.interval=1h")
                    .catalog(catalog)
                    .start()) {
                countRequests(proxy, "no key", i -> firn.post("cost.plain", Producers.batch(i)));
                countRequests(
                        proxy,
                        "with a key",
                        i -> firn.post("cost.keyed", Producers.batch(i), "Idempotency-Key", "k" + i));
            }
        }
    }

    private static void countRequests(FaultyProxy proxy, String label, Function<Integer, HttpResponse<String>> post) {
        int commits = 50;
        Map<String, Integer> counts = new ConcurrentHashMap<>();
        post.apply(0);
        proxy.watch(
                sent -> REQUEST.matcher(sent).results().forEach(line -> counts.merge(line.group(1), 1, Integer::sum)));
        for (int i = 1; i <= commits; i++) {
            Run.requireEqual("status", post.apply(i).statusCode(), 200);
        }
        proxy.watch(sent -> {});
        System.out.printf("%s: %s in %d commits%n", label, new TreeMap<>(counts), commits);
    }

    private static void measure(String table, List<FirnProcess> replicas) {
        String label = "table=\"rate." + table + "\"";
        try (Producers producers = new Producers("rate." + table)) {
            long start = System.nanoTime();
            replicas.forEach(replica -> producers.start(4, replica));
            await().pollDelay(WINDOW).atMost(WINDOW.multipliedBy(2)).until(() -> true);
            producers.stop();
            double seconds = (System.nanoTime() - start) / 1e9;
            Function<String, Double> rate = outcome -> replicas.stream()
                            .mapToDouble(
                                    it -> it.metric("firn_commit_seconds_count", label, "outcome=\"" + outcome + "\""))
                            .sum()
                    / seconds;
            System.out.printf(
                    "%s: %.1f commits/s, %.1f conflicts/s, batches by replica %s%n",
                    table,
                    rate.apply("committed"),
                    rate.apply("conflict"),
                    replicas.stream().map(producers::acknowledgedBy).toList());
        }
    }
}
