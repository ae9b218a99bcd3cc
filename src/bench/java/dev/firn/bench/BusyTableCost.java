package dev.firn.bench;

import dev.firn.testing.FaultyProxy;
import dev.firn.testing.S3Server;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;

/**
 * The commits and S3 requests of a table that is written and read without pause, with default settings. It needs MinIO.
 * FIRN_BUSY_MINUTES sets for how long it counts. Maintenance merges such a table once in ten minutes, so a shorter count
 * gives that one merge too much weight. No snapshot expires in so young a table.
 */
final class BusyTableCost {
    private static final String TABLE = "clicks";
    private static final int KEYS = 100_000;
    private static final int MAX_COMMITS = 250;
    // More than the budget of commits that readers have.
    private static final int FIRST_READS = 12;
    // Keeps the table small. The pace of commits does not depend on the pace of requests.
    private static final long PAUSE_MILLIS = 20;

    private record Load(String name, boolean upserts, int maxRequests, IntFunction<Body> bodies) {}

    private record Cost(double commits, double requests) {}

    private BusyTableCost() {}

    static void run(Run run) throws Exception {
        int seconds = run.scaled(60 * Integer.parseInt(System.getenv().getOrDefault("FIRN_BUSY_MINUTES", "3")));
        int keys = run.scaled(KEYS);
        int rows = Latency.SMALL_BATCH_ROWS;
        List<Load> loads = List.of(
                new Load("Small appends", false, 2000, i -> Clicks.body(Clicks.Shape.FLAT, i * rows, rows)),
                new Load("Upserts", true, 8000, i -> Clicks.updates(keys, rows, i)));
        Cost[] costs = new Cost[loads.size()];
        try (S3Server s3 = new S3Server(run.directory("s3"))) {
            FirnServer.inParallel(
                    loads.size(), loads.size(), i -> costs[i] = hourlyCost(run, s3, loads.get(i), seconds));
        }
        run.header(
                "Written and read for %d seconds".formatted(seconds),
                "Commits an hour",
                "Against the limit of " + MAX_COMMITS,
                "S3 requests an hour",
                "Their limit",
                "Against it");
        for (int i = 0; i < costs.length; i++) {
            Load load = loads.get(i);
            Cost cost = costs[i];
            run.row(
                    load.name(),
                    cost.commits(),
                    cost.commits() / MAX_COMMITS,
                    cost.requests(),
                    load.maxRequests(),
                    cost.requests() / load.maxRequests());
        }
    }

    private static Cost hourlyCost(Run run, S3Server s3, Load load, int seconds) throws Exception {
        String folder = load.upserts() ? "upserts" : "appends";
        try (FaultyProxy proxy = new FaultyProxy(s3.port());
                FirnServer firn =
                        FirnServer.withDefaults(run.directory(folder), FirnServer.JAR, settings(s3, proxy, folder))) {
            firn.declare(TABLE, Clicks.SCHEMA);
            if (load.upserts()) {
                firn.declare(TABLE, Map.of("key", List.of(Clicks.KEY)));
                firn.post(TABLE, Clicks.body(Clicks.Shape.FLAT, 0, run.scaled(KEYS)));
            }
            Journal.makeBusy(firn, TABLE, load.bodies().apply(0));
            int sent = 1;
            while (sent <= FIRST_READS) {
                writeAndRead(firn, load.bodies().apply(sent++));
            }
            // Leaves out the merging of the files that the budgets' commits have made.
            firn.maintain(TABLE);

            AtomicLong requests = new AtomicLong();
            proxy.watch(text ->
                    requests.addAndGet(Catalogs.REQUEST.matcher(text).results().count()));
            double commitsBefore = commits(firn);
            long endNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
            while (System.nanoTime() - endNanos < 0) {
                writeAndRead(firn, load.bodies().apply(sent++));
                Thread.sleep(PAUSE_MILLIS);
            }
            return new Cost((commits(firn) - commitsBefore) * 3600 / seconds, requests.get() * 3600.0 / seconds);
        }
    }

    /** The read is an engine's load of the table. What the engine then reads from S3 is its own cost. */
    private static void writeAndRead(FirnServer firn, Body body) throws Exception {
        firn.post(TABLE, body);
        firn.get("/iceberg/v1/namespaces/%s/tables/%s".formatted(Warehouse.NAMESPACE, TABLE));
    }

    private static double commits(FirnServer firn) throws Exception {
        return firn.metric("firn_commit_seconds_count", "outcome=\"committed\"");
    }

    private static String[] settings(S3Server s3, FaultyProxy proxy, String folder) {
        Map<String, String> catalog = s3.under(Map.of());
        catalog.put("s3.endpoint", "http://127.0.0.1:" + proxy.port());
        catalog.put("warehouse", S3Server.WAREHOUSE + "/" + folder);
        return catalog.entrySet().stream()
                .map(property -> "firn.catalog.properties.%s=%s".formatted(property.getKey(), property.getValue()))
                .toArray(String[]::new);
    }
}
