package dev.firn.bench;

import dev.firn.testing.FaultyProxy;
import dev.firn.testing.FirnProcess;
import dev.firn.testing.Producers;
import dev.firn.testing.S3Server;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Counts the S3 requests of one commit, for docs/operate/sizing.md. It needs MinIO. */
final class Catalogs {
    static final Pattern REQUEST = Pattern.compile("^(GET|PUT|POST|HEAD|DELETE) /");

    private Catalogs() {}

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
}
