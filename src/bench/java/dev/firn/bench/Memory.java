package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;

/** Loads that must fit the 512 MB heap, with maintenance on. The process exits at its first OutOfMemoryError. */
final class Memory {
    private static final int TABLE_REQUEST_ROWS = 2500;

    private Memory() {}

    static void run(Run run) throws Exception {
        int rows = run.scaled(Clicks.ROWS);
        try (FirnServer firn = FirnServer.withDefaults(run.directory("firn"), FirnServer.JAR)) {
            run.header("Load", "Rows stored", "Seconds", "429s", "Peak resident memory so far, MB");
            List<Body> large = Clicks.bodies(Shape.FLAT, rows, Clicks.REQUEST_ROWS);
            load(run, firn, "One table", List.of("once"), large, Throughput.CONNECTIONS);
            List<Body> tenTimes = Collections.nCopies(10, large).stream()
                    .flatMap(List::stream)
                    .toList();
            load(run, firn, "Ten times as long", List.of("long"), tenTimes, Throughput.CONNECTIONS);
            List<String> tables = IntStream.range(0, run.scaled(200))
                    .mapToObj(i -> "table_" + i)
                    .toList();
            load(
                    run,
                    firn,
                    tables.size() + " tables at once",
                    tables,
                    Clicks.bodies(Shape.FLAT, rows, TABLE_REQUEST_ROWS),
                    tables.size());
        }
    }

    /** Compares every value that Iceberg's reader returns with what was sent. */
    static void readBack(Run run) throws Exception {
        List<Body> bodies = Clicks.bodies(Shape.FLAT, run.scaled(1_000_000), Clicks.REQUEST_ROWS);
        Map<Object, Record> sent = new HashMap<>();
        for (Body body : bodies) {
            PlainIceberg.parse(body).forEach(row -> sent.put(row.get(0), row));
        }
        try (FirnServer firn = FirnServer.withDefaults(run.directory("firn"), FirnServer.JAR)) {
            firn.declare("clicks", Clicks.SCHEMA);
            firn.postAll("clicks", bodies, Throughput.CONNECTIONS);
            firn.flush("clicks");
            long equal = 0;
            try (CloseableIterable<Record> stored =
                    IcebergGenerics.read(firn.warehouse.load("clicks")).build()) {
                for (Record row : stored) {
                    if (!row.equals(sent.remove(row.get(0)))) {
                        throw new IllegalStateException("Invalid row %s: it was not sent, or not twice".formatted(row));
                    }
                    equal++;
                }
            }
            Run.requireEqual("count of rows read back", equal, Body.rows(bodies));
            run.header("Rows sent", "Rows read back unchanged");
            run.row(Body.rows(bodies), equal);
        }
    }

    private static void load(
            Run run, FirnServer firn, String name, List<String> tables, List<Body> bodies, int connections)
            throws Exception {
        double millis = Run.millis(() -> {
            FirnServer.inParallel(
                    connections,
                    bodies.size(),
                    index -> firn.post(tables.get(index % tables.size()), bodies.get(index)));
            FirnServer.inParallel(connections, tables.size(), index -> firn.flush(tables.get(index)));
        });
        long stored = tables.stream().mapToLong(firn.warehouse::rows).sum();
        Run.requireEqual("count of stored rows", stored, Body.rows(bodies));
        run.row(name, stored, millis / 1000, firn.refusals.getAndSet(0), firn.process.peakResidentMegabytes());
    }
}
