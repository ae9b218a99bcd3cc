package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import dev.firn.storage.durability.LocalFileIO;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;

/**
 * Firn over HTTP against peers that read files. In each round Firn fills a new table and compacts it, and pyarrow
 * appends the same rows and merges the same small files. Each merges into one file, on one thread.
 */
final class HttpPeers {
    private static final int WARM_ROUNDS = 3;

    /** One kind of rows, and what was measured on it. */
    private static final class Input {
        final String table;
        final Schema schema;
        final List<Body> bodies;
        final long rows;
        final List<String> files = new ArrayList<>();
        final Rates ingest = new Rates();
        final Rates compaction = new Rates();
        final Rates pythonIngest = new Rates();
        final Rates pythonCompaction = new Rates();
        final Rates javaIngest = new Rates();
        final Samples sizeRatio = new Samples();

        Input(Run run, String table, Schema schema, Body.Generator generator) throws IOException {
            this.table = table;
            this.schema = schema;
            this.bodies = Body.generate(run.scaled(Clicks.ROWS), Clicks.REQUEST_ROWS, generator);
            this.rows = Body.rows(bodies);
            for (Body body : bodies) {
                files.add(Files.write(run.directory(table).resolve(files.size() + ".json"), body.bytes())
                        .toString());
            }
        }

        /** A peer commits as many bodies at once as Firn can have in flight. */
        void append(Child peer, int count) throws IOException {
            for (int from = 0; from < Math.min(count, files.size()); from += Throughput.CONNECTIONS) {
                int to = Math.min(files.size(), from + Throughput.CONNECTIONS);
                peer.ask(table + "\t" + String.join("\t", files.subList(from, to)));
            }
        }
    }

    private HttpPeers() {}

    static void run(Run run) throws Exception {
        Input clicks = new Input(run, "clicks", Clicks.SCHEMA, (first, rows) -> Clicks.body(Shape.FLAT, first, rows));
        List<Input> inputs = List.of(clicks, new Input(run, "logs", LogLines.SCHEMA, LogLines::body));
        Path javaHome = createTables(run.directory("java"), List.of(clicks));
        Path pythonHome = createTables(run.directory("python"), inputs);
        Optional<List<String>> command = Child.python("append", pythonHome.toString());
        try (FirnServer firn = new FirnServer(run.directory("firn"), FirnServer.NO_MAINTENANCE);
                Child java = Child.peer(javaHome, Child.java(PlainIceberg.class.getName(), javaHome.toString()));
                Child python = command.isPresent() ? Child.peer(pythonHome, command.get()) : null) {
            for (int round = 0; round < WARM_ROUNDS; round++) {
                for (Input input : inputs) {
                    String table = "warm_" + input.table + round;
                    firn.declare(table, input.schema);
                    firn.postAll(table, input.bodies, Throughput.CONNECTIONS);
                    // With no compiler to wait for, one round warms Python.
                    if (python != null && round == 0) {
                        input.append(python, Throughput.CONNECTIONS);
                        python.ask(merge(firn, table));
                    }
                    firn.maintain(table);
                }
            }
            run.warmUp(() -> clicks.append(java, Throughput.CONNECTIONS));
            for (int round = 0; round < run.rounds(); round++) {
                for (Input input : inputs) {
                    measure(firn, Optional.ofNullable(python), input, input.table + round);
                }
                clicks.javaIngest.measure(java, clicks.rows, () -> clicks.append(java, clicks.files.size()));
            }
        }
        for (Input input : inputs) {
            report(run, input);
        }
        if (command.isEmpty()) {
            System.out.printf("%nFIRN_PYTHON is not set, so pyarrow with PyIceberg is left out.%n");
        }
    }

    private static void measure(FirnServer firn, Optional<Child> python, Input input, String table) throws Exception {
        firn.declare(table, input.schema);
        input.ingest.measure(firn.process, input.rows, () -> firn.postAll(table, input.bodies, Throughput.CONNECTIONS));
        String merge = merge(firn, table);
        input.compaction.measure(firn.process, input.rows, () -> firn.maintain(table));
        List<DataFile> files = firn.warehouse.files(table);
        Run.requireEqual("count of files", files.size(), 1);
        Run.requireEqual("count of rows", files.get(0).recordCount(), input.rows);
        if (python.isPresent()) {
            Child peer = python.get();
            input.pythonIngest.measure(peer, input.rows, () -> input.append(peer, input.files.size()));
            input.pythonCompaction.measure(
                    peer,
                    input.rows,
                    () -> input.sizeRatio.add(files.get(0).fileSizeInBytes() / Double.parseDouble(peer.ask(merge))));
        }
    }

    /** The line that has pyarrow merge the table's files. They outlast Firn's compaction, as no snapshot expires. */
    private static String merge(FirnServer firn, String table) throws IOException {
        return firn.warehouse.files(table).stream()
                .map(file -> LocalFileIO.path(file.location()).toString())
                .collect(Collectors.joining("\t", "merge\t", ""));
    }

    private static void report(Run run, Input input) {
        Body body = input.bodies.get(0);
        run.header(
                "%,d %s of %d bytes".formatted(input.rows, input.table, body.bytes().length / body.rows()),
                "Thousand rows a CPU-second",
                "Firn's ratio",
                "Thousand rows a second",
                "CPU in the JIT compiler, %");
        row(run, "Ingest: Firn", input.ingest, input.ingest);
        row(run, "Ingest: plain Iceberg Java", input.javaIngest, input.ingest);
        row(run, "Ingest: pyarrow with PyIceberg", input.pythonIngest, input.ingest);
        row(run, "Compaction: Firn", input.compaction, input.compaction);
        row(run, "Compaction: pyarrow", input.pythonCompaction, input.compaction);
        Samples both = input.ingest.perCpuSecond.followedBy(input.compaction.perCpuSecond);
        run.row("Both: Firn", both, "", "", "");
        if (input.sizeRatio.count() > 0) {
            Samples theirs = input.pythonIngest.perCpuSecond.followedBy(input.pythonCompaction.perCpuSecond);
            run.row("Both: pyarrow with PyIceberg", theirs, both.over(theirs), "", "");
            System.out.printf("%nFirn's compacted file against pyarrow's, by size: %s%n", input.sizeRatio);
        }
    }

    /** Leaves out a peer that did not run. */
    private static void row(Run run, String name, Rates rates, Rates firn) {
        if (rates.perCpuSecond.count() > 0) {
            Object ratio = rates == firn ? "" : firn.perCpuSecond.over(rates.perCpuSecond);
            run.row(name, rates.perCpuSecond, ratio, rates.perSecond, rates.compilerPercent);
        }
    }

    private static Path createTables(Path directory, List<Input> inputs) {
        try (Warehouse warehouse = new Warehouse(directory)) {
            inputs.forEach(input -> warehouse.create(input.table, input.schema));
        }
        return directory;
    }
}
