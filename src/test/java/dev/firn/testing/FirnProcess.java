package dev.firn.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The packaged service in a process of its own, on a free loopback port that it keeps across restarts. It runs
 * target/firn.jar, or the class path in the system property {@code service.classpath}, which saves packaging between runs.
 */
public final class FirnProcess implements AutoCloseable {
    private static final Duration REQUEST_LIMIT = Duration.ofSeconds(60);

    private final int port = ServerProcess.freePort();
    private final Path log = ServerProcess.temporaryLog();
    private final List<String> arguments = new ArrayList<>();
    private final List<String> javaOptions = new ArrayList<>(List.of("-Xmx512m", "-XX:TieredStopAtLevel=1"));
    private final Map<String, String> environment = new HashMap<>(Map.of("AWS_EC2_METADATA_DISABLED", "true"));
    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private volatile ServerProcess process;

    /** Settings are written as {@code name=value}. Nothing runs until {@link #start} or {@link #launch}. */
    public FirnProcess(Path dataDir, String... settings) {
        // Most tests read the catalog straight after a reply. Those of the journal set an interval, which overrides
        // this.
        environment.put("FIRN_COMMIT_INTERVAL", "0");
        arguments.add("--server.port=" + port);
        arguments.add("--firn.data-dir=" + dataDir);
        Stream.of(settings).forEach(setting -> arguments.add("--" + setting));
    }

    /** Adds {@code firn.catalog.properties}. */
    public FirnProcess catalog(Map<String, String> properties) {
        properties.forEach((key, value) -> arguments.add("--firn.catalog.properties.%s=%s".formatted(key, value)));
        return this;
    }

    public FirnProcess javaOptions(String... options) {
        javaOptions.addAll(List.of(options));
        return this;
    }

    public FirnProcess environment(String name, String value) {
        environment.put(name, value);
        return this;
    }

    /** Starts the process, also after it has ended, and waits until it is ready. */
    public FirnProcess start() {
        return launch().awaitReady();
    }

    /** Starts the process without waiting. */
    public FirnProcess launch() {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(javaOptions);
        String classPath = System.getProperty("service.classpath");
        command.addAll(
                classPath == null ? List.of("-jar", "target/firn.jar") : List.of("-cp", classPath, "dev.firn.Firn"));
        command.addAll(arguments);
        process = new ServerProcess(command, environment, log);
        return this;
    }

    public FirnProcess awaitReady() {
        process.awaitReady(() -> get("/actuator/health/readiness").statusCode() == 200);
        return this;
    }

    /** Sends SIGKILL, and waits for the end. */
    public void kill() {
        if (process != null) {
            process.close();
        }
    }

    /** Sends SIGTERM, and gives the exit code once the process has drained. */
    public int terminate() {
        process.terminate();
        return awaitExit();
    }

    public long pid() {
        return process.pid();
    }

    /** Sends a signal, such as STOP or CONT. */
    public void signal(String name) {
        ServerProcess.run("sh", "-c", "kill -%s %d".formatted(name, process.pid()));
    }

    /** Has the system refuse its writes past this size of a file: a number of bytes, or {@code unlimited}. */
    public void limitFileSize(String size) {
        ServerProcess.run("prlimit", "--pid=" + process.pid(), "--fsize=%s:".formatted(size));
    }

    public int awaitExit() {
        return process.awaitExit();
    }

    /** The output of all its runs. */
    public String log() {
        return process.log();
    }

    public URI uri(String path) {
        return URI.create("http://127.0.0.1:" + port + path);
    }

    public HttpResponse<String> get(String path, String... headers) {
        return send("GET", path, "", headers);
    }

    /** Posts NDJSON to a table's records. */
    public HttpResponse<String> post(String table, String records, String... headers) {
        String[] all = Stream.concat(Stream.of("Content-Type", "application/x-ndjson"), Stream.of(headers))
                .toArray(String[]::new);
        return send("POST", "/v1/tables/" + table + "/records", records, all);
    }

    /**
     * Sends a request. Headers are names and values in turn.
     *
     * @throws UncheckedIOException if the connection is refused or breaks
     */
    public HttpResponse<String> send(String method, String path, String body, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(uri(path))
                .timeout(REQUEST_LIMIT)
                .method(method, HttpRequest.BodyPublishers.ofString(body));
        if (headers.length > 0) {
            request.headers(headers);
        }
        try {
            return http.send(request.build(), HttpResponse.BodyHandlers.ofString());
        } catch (IOException e) {
            throw new UncheckedIOException("No reply. The log ends:\n" + process.endOfLog(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }

    /** The sum of a Prometheus metric's series that have all these labels, each written as {@code name="value"}. */
    public double metric(String name, String... labels) {
        return get("/actuator/prometheus")
                .body()
                .lines()
                .filter(line -> line.startsWith(name + "{") || line.startsWith(name + " "))
                .filter(line -> Stream.of(labels).allMatch(line::contains))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .sum();
    }

    @Override
    public void close() {
        kill();
    }
}
