package dev.firn.bench;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Whether compaction keeps up with a busy table. */
final class Compaction {
    private static final Duration BUSY_TIME = Duration.ofMinutes(5);
    private static final int PERIODS = 10;

    private Compaction() {}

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
                        firn.warehouse.files("clicks").size());
            }
        }
    }
}
