package dev.firn.bench;

import dev.firn.durability.LocalFileIO;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.StreamSupport;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.io.CloseableIterable;

/** Compaction: its cost against pyarrow's, and whether it keeps up with a busy table. */
final class Compaction {
    private static final int WARM_ROUNDS = 3;
    private static final Duration BUSY_TIME = Duration.ofMinutes(10);
    private static final int PERIODS = 10;

    private Compaction() {}

    static void againstPyArrow(Run run) throws Exception {
        List<Body> bodies = Clicks.bodies(Clicks.Shape.FLAT, run.scaled(Clicks.ROWS), Clicks.REQUEST_ROWS);
        long rows = Body.rows(bodies);
        Rates own = new Rates();
        Rates theirs = new Rates();
        Samples size = new Samples();
        try (FirnServer firn = new FirnServer(run.directory("firn"), FirnServer.NO_MAINTENANCE);
                Child peer = Child.peer(
                        run.directory("peer"),
                        Child.python(
                                        "compact",
                                        run.directory()
                                                .resolve("merged.parquet")
                                                .toString())
                                .orElseThrow())) {
            for (int round = -WARM_ROUNDS; round < run.rounds(); round++) {
                String table = "clicks" + (round + WARM_ROUNDS);
                firn.declare(table, Clicks.SCHEMA);
                firn.postAll(table, bodies, Throughput.CONNECTIONS);
                String small = files(firn, table).stream()
                        .map(file -> LocalFileIO.path(file.location()).toString())
                        .collect(Collectors.joining("\t"));
                AtomicLong peerBytes = new AtomicLong();
                (round < 0 ? new Rates() : theirs)
                        .measure(peer, rows, () -> peerBytes.set(Long.parseLong(peer.ask(small))));
                (round < 0 ? new Rates() : own).measure(firn.process, rows, () -> firn.maintain(table));
                Run.requireEqual("count of files", files(firn, table).size(), 1);
                Run.requireEqual("count of rows", firn.warehouse.rows(table), rows);
                size.add((double) files(firn, table).get(0).fileSizeInBytes() / peerBytes.get());
            }
        }
        run.header("Compaction", "Thousand rows a CPU-second", "Firn's ratio", "Firn's file size, as a ratio");
        run.row("Firn", own.perCpuSecond, "", "");
        run.row("pyarrow", theirs.perCpuSecond, own.perCpuSecond.over(theirs.perCpuSecond), size);
    }

    static void backlog(Run run) throws Exception {
        List<Body> bodies = Clicks.bodies(Clicks.Shape.FLAT, Clicks.ROWS, Clicks.REQUEST_ROWS);
        Rates top = new Rates();
        try (FirnServer firn = new FirnServer(run.directory("top"), FirnServer.NO_MAINTENANCE)) {
            firn.declare("clicks", Clicks.SCHEMA);
            run.warmUp(() -> firn.postAll("clicks", bodies, 2 * Throughput.CONNECTIONS));
            for (int round = 0; round < run.rounds(); round++) {
                top.measure(
                        firn.process,
                        Body.rows(bodies),
                        () -> firn.postAll("clicks", bodies, 2 * Throughput.CONNECTIONS));
            }
        }
        double bodiesPerSecond = top.perSecond.median() * 1000 / 2 / Clicks.REQUEST_ROWS;
        int bodiesEach = run.scaled((int) (bodiesPerSecond * BUSY_TIME.toSeconds() / PERIODS));
        System.out.printf("%nTop rate: %s thousand rows a second%n", top.perSecond);
        run.header("Tenth of the run", "Thousand rows a second", "Highest backlog, MB", "Data files at its end");
        try (FirnServer firn = new FirnServer(run.directory("busy"))) {
            firn.declare("clicks", Clicks.SCHEMA);
            for (int period = 1; period <= PERIODS; period++) {
                Samples backlog = new Samples();
                long startNanos = System.nanoTime();
                FirnServer.inParallel(2 * Throughput.CONNECTIONS, bodiesEach, index -> {
                    TimeUnit.NANOSECONDS.sleep(startNanos + (long) (index * 1e9 / bodiesPerSecond) - System.nanoTime());
                    firn.post("clicks", bodies.get(index % bodies.size()));
                    if (index % 25 == 0) {
                        backlog.add(firn.metric("firn_compaction_backlog_bytes", "clicks") / 1e6);
                    }
                });
                run.row(
                        period,
                        1e6 * bodiesEach * Clicks.REQUEST_ROWS / (System.nanoTime() - startNanos),
                        backlog.quantile(1),
                        files(firn, "clicks").size());
            }
        }
    }

    private static List<DataFile> files(FirnServer firn, String table) throws IOException {
        try (CloseableIterable<FileScanTask> tasks =
                firn.warehouse.load(table).newScan().planFiles()) {
            return StreamSupport.stream(tasks.spliterator(), false)
                    .map(FileScanTask::file)
                    .toList();
        }
    }
}
