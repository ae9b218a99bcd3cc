package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import dev.firn.testing.StoredRows;
import java.io.File;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;

/** Ten thousand small commits with maintenance running beside them, on a short interval and a short reader grace. */
final class Maintenance {
    private static final int STAGES = 10;
    private static final int SCANS = 15;

    private Maintenance() {}

    static void run(Run run) throws Exception {
        int stageCommits = run.scaled(1000);
        int rows = STAGES * stageCommits * Latency.SMALL_BATCH_ROWS;
        Iterator<Body> bodies =
                Clicks.bodies(Shape.FLAT, rows, Latency.SMALL_BATCH_ROWS).iterator();
        Path directory = run.directory("firn");
        try (FirnServer firn = new FirnServer(
                directory, Latency.ALWAYS_IDLE, "firn.maintenance.interval=2s", "firn.maintenance.reader-grace=5s")) {
            firn.declare("clicks", Clicks.SCHEMA);
            run.header(
                    "Commits",
                    "Median of the last fifth, ms",
                    "Against the first row",
                    "metadata.json, MB",
                    "Snapshots",
                    "Data files",
                    "Disk, MB");
            double first = 0;
            for (int stage = 1; stage <= STAGES; stage++) {
                Callable<Double> commit = () -> Run.millis(() -> firn.post("clicks", bodies.next()));
                Latency.medianOf(stageCommits - stageCommits / 5, commit);
                double millis = Latency.medianOf(stageCommits / 5, commit);
                first = stage == 1 ? millis : first;
                Table table = firn.warehouse.load("clicks");
                TableMetadata metadata =
                        ((HasTableOperations) table).operations().current();
                run.row(
                        stage * stageCommits,
                        millis,
                        millis / first,
                        table.io().newInputFile(metadata.metadataFileLocation()).getLength() / 1e6,
                        metadata.snapshots().size(),
                        metadata.currentSnapshot().summary().get("total-data-files"),
                        bytesIn(directory.resolve("warehouse").toFile()) / 1e6);
            }
            firn.declare("whole", Clicks.SCHEMA);
            firn.post("whole", Clicks.body(Shape.FLAT, 0, rows));
            compareScans(run, firn.warehouse, rows);
        }
    }

    /** By then maintenance has had the warm-up's time to catch up with the last commits. */
    private static void compareScans(Run run, Warehouse warehouse, int rows) throws Exception {
        run.warmUp(() -> {
            scan(warehouse, "clicks", rows);
            scan(warehouse, "whole", rows);
        });
        Samples tended = new Samples();
        Samples whole = new Samples();
        for (int scan = 0; scan < SCANS; scan++) {
            tended.add(scan(warehouse, "clicks", rows));
            whole.add(scan(warehouse, "whole", rows));
        }
        run.header("Full scan after the small commits, ms", "After one commit, ms", "Ratio");
        run.row(tended, whole, tended.over(whole));
    }

    private static double scan(Warehouse warehouse, String table, int rows) throws Exception {
        return Run.millis(() -> Run.requireEqual(
                "count of scanned rows", StoredRows.of(warehouse.load(table)).size(), rows));
    }

    /** java.io.File, because it takes a file that maintenance deletes meanwhile for an empty one. */
    private static long bytesIn(File file) {
        File[] children = file.listFiles();
        return children == null
                ? file.length()
                : Stream.of(children).mapToLong(Maintenance::bytesIn).sum();
    }
}
