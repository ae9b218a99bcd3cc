package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;

/**
 * What the journal gains, with default settings. FIRN_RELEASE_JAR names the jar of a release in which every reply waits for
 * its commit; without it the comparisons with that release are left out.
 */
final class Journal {
    private static final String TABLE = "clicks";
    private static final int REPLIES_A_ROUND = 2000;
    private static final int REQUESTS_A_CONNECTION = 30;
    // While both cores are busy, the JIT compiler gets little of their time and needs long.
    private static final int WARM_UPS = 2;
    private static final int MAX_QUIET_COMMITS = 100;

    /** One jar's server, and what was measured on it. {@code flush} commits what it has acknowledged for a table. */
    private record Contender(String name, FirnServer firn, Flush flush, Rates rates, Samples tail) {
        Contender(String name, FirnServer firn, Flush flush) {
            this(name, firn, flush, new Rates(), new Samples());
        }
    }

    private interface Flush {
        void of(String table) throws Exception;
    }

    private interface Comparison {
        void run(Run run, Contender ours, Contender release) throws Exception;
    }

    private Journal() {}

    static void run(Run run) throws Exception {
        try (FirnServer firn = FirnServer.withDefaults(run.directory("firn"), FirnServer.JAR)) {
            String releaseJar = System.getenv("FIRN_RELEASE_JAR");
            if (releaseJar != null) {
                try (FirnServer release = FirnServer.withDefaults(run.directory("release"), releaseJar)) {
                    for (Comparison comparison : List.<Comparison>of(Journal::manyConnections, Journal::largeBatches)) {
                        comparison.run(
                                run,
                                new Contender("This build", firn, firn::flush),
                                new Contender("The release", release, table -> {}));
                    }
                }
            }
            oneWaitingClient(run, firn);
        }
    }

    /** Spends the table's budget of commits. */
    static void makeBusy(FirnServer firn, String table, Body body) throws Exception {
        for (int commits = 0; firn.post(table, body); commits++) {
            if (commits == MAX_QUIET_COMMITS) {
                throw new IllegalStateException("Cannot make %s busy: it commits every request".formatted(table));
            }
        }
    }

    /** No reply can be faster than one that does nothing, plus one write that is synced. */
    private static void oneWaitingClient(Run run, FirnServer firn) throws Exception {
        Body body = Clicks.body(Shape.FLAT, 0, 1);
        firn.declare("waiting", Clicks.SCHEMA);
        makeBusy(firn, "waiting", body);
        Samples replies = new Samples();
        Samples probes = new Samples();
        Samples syncs = new Samples();
        try (FileChannel file = FileChannel.open(
                run.directory().resolve("synced"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            Run.Step reply = () -> firn.post("waiting", body);
            Run.Step probe = () -> firn.get("/actuator/health/liveness");
            Run.Step sync = () -> {
                file.write(ByteBuffer.wrap(body.bytes()));
                file.force(true);
            };
            run.warmUp(() -> {
                reply.run();
                probe.run();
            });
            int count = run.scaled(REPLIES_A_ROUND);
            for (int round = 0; round < run.rounds(); round++) {
                replies.add(perSecond(count, reply));
                probes.add(perSecond(count, probe));
                syncs.add(perSecond(count, sync));
            }
        }
        run.header(
                "One waiting client, replies a second",
                "Probes a second",
                "Syncs a second",
                "Against a probe plus a sync");
        run.row(replies, probes, syncs, replies.over(probes.followedBy(syncs)));
    }

    private static double perSecond(int count, Run.Step step) throws Exception {
        double millis = 0;
        for (int i = 0; i < count; i++) {
            millis += Run.millis(step);
        }
        return 1000 * count / millis;
    }

    private static void manyConnections(Run run, Contender ours, Contender release) throws Exception {
        int connections = run.scaled(2000);
        List<Body> bodies = Clicks.bodies(Shape.FLAT, connections * REQUESTS_A_CONNECTION, 1);
        makeBusy(ours.firn(), declared(ours, TABLE), bodies.get(0));
        declared(release, TABLE);
        for (Contender contender : List.of(ours, release)) {
            try (ManyConnections clients = contender.firn().connect(TABLE, connections, bodies)) {
                for (int warmUp = 0; warmUp < WARM_UPS; warmUp++) {
                    run.warmUp(contender.firn().process, clients::postAll);
                }
            }
            contender.flush().of(TABLE);
        }
        for (int round = 0; round < run.rounds(); round++) {
            for (Contender contender : List.of(ours, release)) {
                FirnServer firn = contender.firn();
                long before = firn.warehouse.rows(TABLE);
                try (ManyConnections clients = firn.connect(TABLE, connections, bodies)) {
                    contender
                            .rates()
                            .measure(
                                    firn.process,
                                    bodies.size(),
                                    () -> contender.tail().add(clients.postAll().quantile(0.99)));
                }
                contender.flush().of(TABLE);
                Run.requireEqual("count of new rows", firn.warehouse.rows(TABLE) - before, bodies.size());
            }
        }
        run.header(
                "Single records from %,d connections".formatted(connections),
                "Thousand requests a second",
                "p99, ms",
                "Cores busy in Firn",
                "In the load generator");
        for (Contender contender : List.of(ours, release)) {
            Rates rates = contender.rates();
            run.row(contender.name(), rates.perSecond, contender.tail(), rates.busyCores, rates.generatorCores);
        }
        run.row(
                "Ratio",
                ours.rates().perSecond.over(release.rates().perSecond),
                ours.tail().over(release.tail()),
                "",
                "");
    }

    /** The CPU time includes the commit of the last row. */
    private static void largeBatches(Run run, Contender ours, Contender release) throws Exception {
        List<Body> bodies = Clicks.bodies(Shape.FLAT, run.scaled(Clicks.ROWS), Clicks.REQUEST_ROWS);
        makeBusy(ours.firn(), declared(ours, "large"), Clicks.body(Shape.FLAT, 0, 1));
        declared(release, "large");
        for (Contender contender : List.of(ours, release)) {
            for (int warmUp = 0; warmUp < WARM_UPS; warmUp++) {
                run.warmUp(contender.firn().process, () -> store(contender, bodies));
            }
        }
        for (int round = 0; round < run.rounds(); round++) {
            for (Contender contender : List.of(ours, release)) {
                FirnServer firn = contender.firn();
                long before = firn.warehouse.rows("large");
                contender.rates().measure(firn.process, Body.rows(bodies), () -> store(contender, bodies));
                Run.requireEqual("count of new rows", firn.warehouse.rows("large") - before, Body.rows(bodies));
            }
        }
        run.header("Large batches", "Thousand rows a CPU-second", "CPU in the JIT compiler, %");
        for (Contender contender : List.of(ours, release)) {
            run.row(contender.name(), contender.rates().perCpuSecond, contender.rates().compilerPercent);
        }
        run.row("Ratio", ours.rates().perCpuSecond.over(release.rates().perCpuSecond), "");
    }

    private static void store(Contender contender, List<Body> bodies) throws Exception {
        contender.firn().postAll("large", bodies, Throughput.CONNECTIONS);
        contender.flush().of("large");
    }

    /** Without maintenance, whose work would fall into one round or another by chance. */
    private static String declared(Contender contender, String table) throws Exception {
        contender.firn().declare(table, Clicks.SCHEMA);
        contender.firn().declare(table, Map.of("properties", Map.of("firn.maintenance.enabled", "false")));
        return table;
    }
}
