package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.springframework.util.FileSystemUtils;

/** How long a request waits for its 200, and what fsync adds to that. */
final class Latency {
    /** With no least interval, a table is idle again as soon as a request is answered. */
    static final String ALWAYS_IDLE = "firn.commit.min-interval=0";

    static final int SMALL_BATCH_ROWS = 10;

    private static final int COMMITS_A_ROUND = 31;
    private static final int REQUESTS_A_CONNECTION = 12;
    private static final int PAIRS_A_ROUND = 75;
    private static final int INTERVAL_MILLIS = 200;

    private Latency() {}

    static void againstPlainIceberg(Run run) throws Exception {
        Body body = Clicks.body(Shape.FLAT, 0, SMALL_BATCH_ROWS);
        Samples ours = new Samples();
        Samples theirs = new Samples();
        try (FirnServer firn = new FirnServer(run.directory("firn"), ALWAYS_IDLE);
                Warehouse plain = new Warehouse(run.directory("plain"))) {
            firn.declare("clicks", Clicks.SCHEMA);
            Table table = plain.create("clicks");
            Callable<Double> request = () -> Run.millis(() -> firn.post("clicks", body));
            Callable<Double> commit = () -> {
                DataFile file = PlainIceberg.write(table, PlainIceberg.parse(body));
                return Run.millis(() -> table.newAppend().appendFile(file).commit());
            };
            medianOf(run.scaled(1000), commit);
            medianOf(run.scaled(1000), request);
            for (int round = 0; round < run.rounds(); round++) {
                ours.add(medianOf(COMMITS_A_ROUND, request));
                theirs.add(medianOf(COMMITS_A_ROUND, commit));
            }
        }
        run.header("After %,d commits".formatted(run.scaled(1000)), "Milliseconds", "Firn's ratio");
        run.row("Firn, request to 200, synced", ours, "");
        run.row("Plain Iceberg Java, the commit alone, unsynced", theirs, ours.over(theirs));
    }

    /** Each connection sends a record every second, and then as fast as it is answered. Any error ends the benchmark. */
    static void withManyConnections(Run run) throws Exception {
        int connections = run.scaled(2000);
        List<Body> bodies = Clicks.bodies(Shape.FLAT, connections * REQUESTS_A_CONNECTION, 1);
        try (FirnServer firn = new FirnServer(run.directory("firn"))) {
            firn.declare("clicks", Clicks.SCHEMA);
            // Compiling the server's path takes many more requests than the usual warm-up sends.
            for (int i = 0; i < 4; i++) {
                run.warmUp(() -> firn.postAll("clicks", bodies, connections));
            }
            run.header(
                    "%,d connections, each sending".formatted(connections),
                    "429s",
                    "Thousand requests a second",
                    "Median, ms",
                    "p99, ms",
                    "p99 in commit intervals",
                    "Cores busy in Firn",
                    "In the load generator");
            postSingleRecords(run, firn, bodies, 1000);
            postSingleRecords(run, firn, bodies, 0);
        }
    }

    private static void postSingleRecords(Run run, FirnServer firn, List<Body> bodies, int periodMillis)
            throws Exception {
        int connections = bodies.size() / REQUESTS_A_CONNECTION;
        Samples median = new Samples();
        Samples tail = new Samples();
        Rates rates = new Rates();
        firn.refusals.set(0);
        for (int round = 0; round < run.rounds(); round++) {
            Samples waits = new Samples();
            long before = firn.warehouse.rows("clicks");
            long startMillis = System.currentTimeMillis();
            rates.measure(
                    firn.process,
                    bodies.size(),
                    () -> FirnServer.inParallel(connections, bodies.size(), index -> {
                        long dueMillis = startMillis + (long) index * periodMillis / connections;
                        Thread.sleep(Math.max(0, dueMillis - System.currentTimeMillis()));
                        waits.add(Run.millis(() -> firn.post("clicks", bodies.get(index))));
                    }));
            Run.requireEqual("count of new rows", firn.warehouse.rows("clicks") - before, bodies.size());
            median.add(waits.median());
            tail.add(waits.quantile(0.99));
        }
        run.row(
                periodMillis == 0 ? "Without a pause" : "A record a second",
                firn.refusals.get(),
                rates.perSecond,
                median,
                tail,
                tail.median() / INTERVAL_MILLIS,
                rates.busyCores,
                rates.generatorCores);
    }

    /** Syncs overlap, so their times do not add up. The same commits on tmpfs, where fsync is free, give their cost. */
    static void costOfDurability(Run run) throws Exception {
        Path memory = Files.createTempDirectory(Path.of("/dev/shm"), "firn-benchmark");
        try (FirnServer disk = new FirnServer(run.directory("disk"), ALWAYS_IDLE, FirnServer.NO_MAINTENANCE);
                FirnServer tmpfs = new FirnServer(memory, ALWAYS_IDLE, FirnServer.NO_MAINTENANCE)) {
            run.header(
                    "Data files",
                    "File syncs",
                    "Directory syncs",
                    "On disk, ms",
                    "On tmpfs, ms",
                    "Share of the time, %");
            for (int files : List.of(1, 24)) {
                compareStores(run, disk, tmpfs, files);
            }
        } finally {
            FileSystemUtils.deleteRecursively(memory);
        }
    }

    static double medianOf(int count, Callable<Double> measurement) throws Exception {
        Samples samples = new Samples();
        for (int i = 0; i < count; i++) {
            samples.add(measurement.call());
        }
        return samples.median();
    }

    private static void compareStores(Run run, FirnServer disk, FirnServer tmpfs, int files) throws Exception {
        String table = "files_" + files;
        Body body = Clicks.body(Shape.FLAT, 0, 300);
        for (FirnServer firn : List.of(disk, tmpfs)) {
            firn.declare(table, Clicks.SCHEMA, "bucket(%d, event_id)".formatted(files));
            firn.postAll(table, Collections.nCopies(run.scaled(200), body), 1);
        }
        double fileSyncs = disk.metric("firn_fsync_seconds_count", "file");
        double directorySyncs = disk.metric("firn_fsync_seconds_count", "directory");
        Samples onDisk = new Samples();
        Samples onTmpfs = new Samples();
        Samples share = new Samples();
        for (int round = 0; round < run.rounds(); round++) {
            Samples withSyncs = new Samples();
            Samples without = new Samples();
            // In turns, since the machine's speed drifts by more than the syncs take.
            for (int commit = 0; commit < PAIRS_A_ROUND; commit++) {
                withSyncs.add(Run.millis(() -> disk.post(table, body)));
                without.add(Run.millis(() -> tmpfs.post(table, body)));
            }
            double synced = withSyncs.median();
            double free = without.median();
            onDisk.add(synced);
            onTmpfs.add(free);
            share.add(100 * (1 - free / synced));
        }
        int commits = run.rounds() * PAIRS_A_ROUND;
        run.row(
                files,
                (disk.metric("firn_fsync_seconds_count", "file") - fileSyncs) / commits,
                (disk.metric("firn_fsync_seconds_count", "directory") - directorySyncs) / commits,
                onDisk,
                onTmpfs,
                share);
    }
}
