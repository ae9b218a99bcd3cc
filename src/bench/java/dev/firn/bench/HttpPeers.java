package dev.firn.bench;

import com.google.common.collect.Lists;
import dev.firn.storage.durability.LocalFileIO;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;

/**
 * Firn over HTTP, on both Javas, against peers that read files. In each round Firn fills a new table and compacts it, and the
 * peers append the same rows and merge the same small files into one. Each peer has one thread, with which it costs least.
 */
final class HttpPeers {
    private static final int WARM_ROUNDS = 3;
    private static final String IMAGE = "Firn";
    private static final String OWN_JAVA = "Firn on Java " + Runtime.version().feature() + " without options";
    private static final String DUCKDB = "DuckDB with PyIceberg";

    /** One kind of rows in one format, and what each contender has made of it. */
    private static final class Input {
        final String table;
        final Schema schema;
        final List<Body> bodies;
        final long rows;
        final boolean isPlainJson;
        final List<String> files = new ArrayList<>();
        final Map<String, Rates> ingest = new LinkedHashMap<>();
        final Map<String, Rates> compaction = new LinkedHashMap<>();
        final Samples sizeRatio = new Samples();

        Input(Run run, String table, String extension, Schema schema, List<Body> bodies) throws IOException {
            this.table = table;
            this.schema = schema;
            this.bodies = bodies;
            this.rows = Body.rows(bodies);
            this.isPlainJson = extension.equals("json");
            for (Body body : bodies) {
                files.add(Files.write(run.directory(table).resolve(files.size() + "." + extension), body.bytes())
                        .toString());
            }
        }

        void measure(Map<String, Rates> work, String contender, Child process, Run.Step step) throws Exception {
            work.computeIfAbsent(contender, name -> new Rates()).measure(process, rows, step);
        }

        /** Has a peer append all files, so many in each commit. */
        void append(Child peer, String command, int filesEach) throws IOException {
            for (List<String> some : Lists.partition(files, filesEach)) {
                peer.ask(command + "\t" + String.join("\t", some));
            }
        }

        void forgetRates() {
            ingest.clear();
            compaction.clear();
        }
    }

    private HttpPeers() {}

    static void run(Run run) throws Exception {
        int rows = run.scaled(Clicks.ROWS);
        List<Body> lines = Clicks.bodies(Clicks.Shape.FLAT, rows, Clicks.REQUEST_ROWS);
        Input clicks = new Input(run, "clicks", "json", Clicks.SCHEMA, lines);
        List<Input> inputs = List.of(
                clicks,
                new Input(
                        run, "logs", "json", LogLines.SCHEMA, Body.generate(rows, Clicks.REQUEST_ROWS, LogLines::body)),
                new Input(
                        run,
                        "csv",
                        "csv",
                        Clicks.SCHEMA,
                        lines.stream().map(Clicks::asCsv).toList()),
                new Input(
                        run,
                        "gzip",
                        "json.gz",
                        Clicks.SCHEMA,
                        lines.parallelStream().map(Body::gzipped).toList()));
        Path javaHome = createTables(run.directory("java"), List.of(clicks));
        Path pythonHome = createTables(run.directory("python"), inputs);
        try (FirnServer image =
                        FirnServer.withDefaults(run.directory("image"), FirnServer.JAR, FirnServer.NO_MAINTENANCE);
                FirnServer own = new FirnServer(
                        run.directory("own"), List.of(Child.JAVA), FirnServer.JAR, List.of(FirnServer.NO_MAINTENANCE));
                Child java = Child.peer(javaHome, Child.java(PlainIceberg.class.getName(), javaHome.toString()));
                Child python = Child.peer(pythonHome, Child.python("append", pythonHome.toString()))) {
            for (int round = -WARM_ROUNDS; round < run.rounds(); round++) {
                for (Input input : inputs) {
                    String table = input.table + (round + WARM_ROUNDS);
                    if (round == 0) {
                        input.forgetRates();
                    }
                    measure(own, OWN_JAVA, input, table);
                    List<DataFile> small = measure(image, IMAGE, input, table);
                    // With no compiler to wait for, one round warms Python.
                    if (round >= -1) {
                        double peerBytes = measure(python, input, small);
                        if (round >= 0) {
                            input.sizeRatio.add(
                                    image.warehouse.files(table).get(0).fileSizeInBytes() / peerBytes);
                        }
                    }
                }
                if (round >= -1) {
                    clicks.measure(
                            clicks.ingest,
                            "Plain Iceberg Java",
                            java,
                            () -> clicks.append(java, clicks.table, Throughput.CONNECTIONS));
                }
            }
        }
        inputs.forEach(input -> report(run, input));
    }

    /** Returns the small files. They outlast the compaction, as no snapshot expires. */
    private static List<DataFile> measure(FirnServer firn, String name, Input input, String table) throws Exception {
        firn.declare(table, input.schema);
        input.measure(input.ingest, name, firn.process, () -> {
            firn.postAll(table, input.bodies, Throughput.CONNECTIONS);
            firn.flush(table);
        });
        List<DataFile> small = firn.warehouse.files(table);
        input.measure(input.compaction, name, firn.process, () -> firn.maintain(table));
        List<DataFile> files = firn.warehouse.files(table);
        Run.requireEqual("count of files", files.size(), 1);
        Run.requireEqual("count of rows", files.get(0).recordCount(), input.rows);
        return small;
    }

    /** Returns the size of the smaller of the merged files. DuckDB streams, so it can take all rows in one commit. */
    private static double measure(Child python, Input input, List<DataFile> small) throws Exception {
        input.measure(
                input.ingest, DUCKDB, python, () -> input.append(python, "duckdb\t" + input.table, input.files.size()));
        if (!input.isPlainJson) {
            return Double.NaN;
        }
        input.measure(
                input.ingest,
                "pyarrow with PyIceberg",
                python,
                () -> input.append(python, "pyarrow\t" + input.table, Throughput.CONNECTIONS));
        String paths = small.stream()
                .map(file -> LocalFileIO.path(file.location()).toString())
                .collect(Collectors.joining("\t"));
        Samples sizes = new Samples();
        for (String peer : List.of("polars", "pyarrow")) {
            input.measure(
                    input.compaction,
                    peer,
                    python,
                    () -> sizes.add(Double.parseDouble(python.ask("merge\t%s\t%s".formatted(peer, paths)))));
        }
        return sizes.quantile(0);
    }

    private static void report(Run run, Input input) {
        Body body = input.bodies.get(0);
        run.header(
                "%,d rows of %s, %d bytes each".formatted(input.rows, input.table, body.bytes().length / body.rows()),
                "Thousand rows a CPU-second",
                "Against the fastest peer",
                "CPU in the JIT compiler, %");
        Samples ingest = rows(run, "Ingest: ", input.ingest);
        if (input.isPlainJson) {
            Samples both = ingest.followedBy(rows(run, "Compaction: ", input.compaction));
            for (String firn : List.of(IMAGE, OWN_JAVA)) {
                Samples ours = input.ingest.get(firn).perCpuSecond.followedBy(input.compaction.get(firn).perCpuSecond);
                run.row("Both: " + firn, ours, ours.over(both), "");
            }
            System.out.printf("%nFirn's compacted file against the peers' smaller one, by size: %s%n", input.sizeRatio);
        }
    }

    /** Returns the rates of the fastest peer. */
    private static Samples rows(Run run, String work, Map<String, Rates> contenders) {
        Samples fastest = contenders.entrySet().stream()
                .filter(contender -> !contender.getKey().startsWith(IMAGE))
                .map(contender -> contender.getValue().perCpuSecond)
                .max(Comparator.comparingDouble(Samples::median))
                .orElseThrow();
        contenders.forEach((name, rates) ->
                run.row(work + name, rates.perCpuSecond, rates.perCpuSecond.over(fastest), rates.compilerPercent));
        return fastest;
    }

    private static Path createTables(Path directory, List<Input> inputs) {
        try (Warehouse warehouse = new Warehouse(directory)) {
            inputs.forEach(input -> warehouse.create(input.table, input.schema));
        }
        return directory;
    }
}
