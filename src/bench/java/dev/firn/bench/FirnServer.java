package dev.firn.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.apache.hc.core5.http.ContentType;
import org.apache.hc.core5.http.HttpStatus;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.http.io.support.ClassicRequestBuilder;
import org.apache.iceberg.Schema;

/** The packaged jar as a process with a 512 MB heap, run as in the {@link Image}, and a client for it. FIRN_JAVA_OPTIONS adds JVM options. */
final class FirnServer implements AutoCloseable {
    /** No peer compacts its tables, so Firn does not either while it is compared with one. */
    static final String NO_MAINTENANCE = "firn.maintenance.interval=24h";

    static final String JAR = "target/firn.jar";

    static final List<String> ONE_CORE = List.of("taskset", "-c", "0");
    static final List<String> TWO_CORES = List.of("taskset", "-c", "0,1");

    static final String NO_JOURNAL = "firn.commit.interval=0";
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int MAX_CONNECTIONS = 4000;
    private static final int MAX_TRIES = 2000;
    private static final long RETRY_MILLIS = 50;

    final Child process;
    final Warehouse warehouse;
    final AtomicInteger refusals = new AtomicInteger();
    private final String url;
    private final boolean maintenance;
    private final CloseableHttpClient client =
            HttpClients.createMinimal(PoolingHttpClientConnectionManagerBuilder.create()
                    .setMaxConnPerRoute(MAX_CONNECTIONS)
                    .setMaxConnTotal(MAX_CONNECTIONS)
                    .build());

    interface Task {
        void run(int index) throws Exception;
    }

    private record Reply(int status, String body) {
        String requireSuccess() throws IOException {
            if (status / 100 != 2) {
                throw new IOException("Cannot go on after a %d: %s".formatted(status, body));
            }
            return body;
        }
    }

    /** Unless the settings give a commit interval, every reply waits for its commit, so what is measured ends in the table. */
    FirnServer(Path directory, String... settings) throws Exception {
        this(directory, List.of(), settings);
    }

    /** {@code launcher} is a command that runs the JVM, such as taskset. */
    FirnServer(Path directory, List<String> launcher, String... settings) throws Exception {
        this(directory, Stream.concat(launcher.stream(), Image.jvm().stream()).toList(), JAR, withInterval(settings));
    }

    /** This jar with no settings but these, so a busy table may answer from the journal. */
    static FirnServer withDefaults(Path directory, String jar, String... settings) throws Exception {
        return new FirnServer(directory, Image.jvm(), jar, List.of(settings));
    }

    /** {@code jvm} is the command up to the heap's size. */
    FirnServer(Path directory, List<String> jvm, String jar, List<String> settings) throws Exception {
        int port = ServerProcess.freePort();
        List<String> command = new ArrayList<>(jvm);
        command.addAll(List.of("-Xmx512m", "-XX:+ExitOnOutOfMemoryError"));
        Stream.of(System.getenv().getOrDefault("FIRN_JAVA_OPTIONS", "").split(" "))
                .filter(option -> !option.isEmpty())
                .forEach(command::add);
        command.addAll(List.of("-jar", jar, "--server.port=" + port, "--firn.data-dir=" + directory));
        settings.forEach(setting -> command.add("--" + setting));
        this.url = "http://127.0.0.1:" + port;
        this.maintenance = !settings.contains(NO_MAINTENANCE);
        this.process = Child.server(directory, command);
        process.await("Firn to start", () -> process.log().contains("Firn is ready"));
        this.warehouse = new Warehouse(directory);
    }

    private static List<String> withInterval(String... settings) {
        boolean hasOne = Stream.of(settings).anyMatch(setting -> setting.startsWith("firn.commit.interval="));
        return Stream.concat(Stream.of(settings), hasOne ? Stream.empty() : Stream.of(NO_JOURNAL))
                .toList();
    }

    /** Runs the tasks from 0 up to a count, on so many threads. */
    static void inParallel(int threads, int count, Task task) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        try {
            List<Future<Integer>> results = IntStream.range(0, count)
                    .mapToObj(index -> pool.submit(() -> {
                        task.run(index);
                        return index;
                    }))
                    .toList();
            for (Future<Integer> result : results) {
                result.get();
            }
        } finally {
            pool.shutdownNow();
        }
    }

    void declare(String table, Schema schema, String... partitionBy) throws IOException {
        List<Map<String, String>> columns = schema.columns().stream()
                .map(column ->
                        Map.of("name", column.name(), "type", column.type().toString()))
                .toList();
        declare(
                table,
                Map.of(
                        "columns",
                        columns,
                        "partitionBy",
                        partitionBy,
                        "properties",
                        Map.of("firn.maintenance.enabled", String.valueOf(maintenance))));
    }

    void declare(String table, Map<String, ?> declaration) throws IOException {
        send(ClassicRequestBuilder.put(address(table))
                        .setEntity(JSON.writeValueAsBytes(declaration), ContentType.APPLICATION_JSON))
                .requireSuccess();
    }

    /** Returns whether the rows are committed, and not in the journal. A 429 is counted and the batch sent again, as a
     * producer would. */
    boolean post(String table, Body body) throws IOException, InterruptedException {
        ClassicRequestBuilder request = ClassicRequestBuilder.post(address(table) + "/records")
                .setEntity(body.bytes(), ContentType.create(body.type()));
        if (body.isGzip()) {
            request.setHeader("Content-Encoding", "gzip");
        }
        Reply reply = send(request);
        for (int tries = 1; reply.status() == HttpStatus.SC_TOO_MANY_REQUESTS && tries < MAX_TRIES; tries++) {
            refusals.incrementAndGet();
            Thread.sleep(RETRY_MILLIS);
            reply = send(request);
        }
        JsonNode answer = JSON.readTree(reply.requireSuccess());
        Run.requireEqual("count of accepted rows", answer.get("accepted").asLong(), body.rows());
        return answer.path("committed").asBoolean(true);
    }

    void postAll(String table, List<Body> bodies, int connections) throws Exception {
        inParallel(connections, bodies.size(), index -> post(table, bodies.get(index)));
    }

    ManyConnections connect(String table, int connections, List<Body> bodies) throws IOException {
        return new ManyConnections(URI.create(address(table) + "/records"), connections, bodies);
    }

    void flush(String table) throws IOException {
        send(ClassicRequestBuilder.post(address(table) + "/flush")).requireSuccess();
    }

    String get(String path) throws IOException {
        return send(ClassicRequestBuilder.get(url + path)).requireSuccess();
    }

    void maintain(String table) throws IOException {
        send(ClassicRequestBuilder.post(address(table) + "/maintenance")).requireSuccess();
    }

    /** The sum of a Prometheus metric's series that hold the label text. */
    double metric(String name, String label) throws IOException {
        return get("/actuator/prometheus")
                .lines()
                .filter(line -> line.startsWith(name + "{") && line.contains(label))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .sum();
    }

    private String address(String table) {
        return url + "/v1/tables/" + Warehouse.NAMESPACE + "." + table;
    }

    private Reply send(ClassicRequestBuilder request) throws IOException {
        return client.execute(
                request.build(), response -> new Reply(response.getCode(), EntityUtils.toString(response.getEntity())));
    }

    @Override
    public void close() throws IOException, InterruptedException {
        try (process;
                warehouse) {
            client.close();
            process.stop();
        }
    }
}
