package dev.firn.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A process that the benchmark started. Its errors go to a file named log in its directory. */
final class Child implements AutoCloseable {
    static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();
    private static final Duration PATIENCE = Duration.ofMinutes(3);
    private static final long POLL_MILLIS = 100;

    private final Process process;
    private final Path log;
    private final BufferedReader replies;

    private Child(Path directory, List<String> command, boolean converses) throws IOException {
        this.log = directory.resolve("log");
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.appendTo(log.toFile()));
        builder.environment().put("AWS_EC2_METADATA_DISABLED", "true");
        this.process = (converses ? builder : builder.redirectOutput(builder.redirectError())).start();
        this.replies = process.inputReader(UTF_8);
    }

    static Child server(Path directory, List<String> command) throws IOException {
        return new Child(directory, command, false);
    }

    /** A process that answers each line with one line. */
    static Child peer(Path directory, List<String> command) throws IOException {
        return new Child(directory, command, true);
    }

    /** The command for a class on the benchmark's own class path. */
    static List<String> java(String mainClass, String... arguments) {
        return Stream.concat(
                        Stream.of(JAVA, "-Xmx1g", "-cp", System.getProperty("java.class.path"), mainClass),
                        Stream.of(arguments))
                .toList();
    }

    /** The command for the Python peer. */
    static List<String> python(String... arguments) {
        String python = Objects.requireNonNull(
                System.getenv("FIRN_PYTHON"),
                "Cannot run the peers: set FIRN_PYTHON to a Python with DuckDB, polars, pyarrow and PyIceberg");
        return Stream.concat(Stream.of(python, "src/bench/python/peer.py"), Stream.of(arguments))
                .toList();
    }

    static double cpuMillis(ProcessHandle handle) {
        return handle.info().totalCpuDuration().orElseThrow().toMillis();
    }

    double cpuMillis() {
        return cpuMillis(process.toHandle());
    }

    /** How many times the process has read from a file or a socket. */
    long readCalls() throws IOException {
        return Files.readAllLines(Path.of("/proc", String.valueOf(process.pid()), "io")).stream()
                .filter(line -> line.startsWith("syscr:"))
                .mapToLong(
                        line -> Long.parseLong(line.substring("syscr:".length()).strip()))
                .sum();
    }

    /** The part of {@link #cpuMillis()} that a JVM's compiler threads have taken. */
    double compilerMillis() throws IOException {
        double nanos = 0;
        try (Stream<Path> threads = Files.list(Path.of("/proc", Long.toString(process.pid()), "task"))) {
            for (Path thread : threads.toList()) {
                try {
                    if (Files.readString(thread.resolve("comm")).contains("CompilerThre")) {
                        nanos += Double.parseDouble(
                                Files.readString(thread.resolve("schedstat")).split(" ")[0]);
                    }
                } catch (IOException e) {
                    if (Files.exists(thread)) {
                        throw e;
                    }
                }
            }
        }
        return nanos / 1e6;
    }

    long peakResidentMegabytes() throws IOException {
        return Files.readAllLines(Path.of("/proc", Long.toString(process.pid()), "status")).stream()
                .filter(line -> line.startsWith("VmHWM"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024)
                .sum();
    }

    String ask(String line) throws IOException {
        process.getOutputStream().write((line + "\n").getBytes(UTF_8));
        process.getOutputStream().flush();
        String reply = replies.readLine();
        if (reply == null) {
            throw new IOException("Cannot get an answer from a peer: see " + log);
        }
        return reply;
    }

    String log() throws IOException {
        return Files.readString(log);
    }

    void await(String what, Callable<Boolean> condition) throws Exception {
        long end = System.nanoTime() + PATIENCE.toNanos();
        while (!condition.call()) {
            if (!process.isAlive() || System.nanoTime() > end) {
                throw new IllegalStateException("Cannot wait any longer for %s: see %s".formatted(what, log));
            }
            Thread.sleep(POLL_MILLIS);
        }
    }

    void awaitSuccess() throws InterruptedException {
        Run.requireEqual("exit code in " + log, process.waitFor(), 0);
    }

    /** Keeps the process stopped for the length of the step. */
    void frozen(Run.Step step) throws Exception {
        signal("STOP");
        try {
            step.run();
        } finally {
            signal("CONT");
        }
    }

    private void signal(String name) throws IOException, InterruptedException {
        server(log.getParent(), List.of("sh", "-c", "kill -%s %d".formatted(name, process.pid())))
                .awaitSuccess();
    }

    /** Stops it in good order, so that a profiler can write its recording. */
    void stop() throws InterruptedException {
        process.destroy();
        process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
