package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import dev.firn.testing.PostgresServer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.apache.iceberg.SnapshotSummary;

/** What would limit one table on many replicas, as two cores cannot show the scaling itself. It needs PostgreSQL. */
final class Replicas {
    private static final int REPLICAS = 3;
    private static final String TABLE = "clicks";
    private static final int CLIENTS_A_REPLICA = 4;
    private static final Duration RACE = Duration.ofSeconds(10);
    // A hundred replicas that each stage a file a second, for a minute.
    private static final int STAGED_FILES = 6000;
    private static final int ROWS_A_STAGED_FILE = 1000;

    private Replicas() {}

    static void run(Run run) throws Exception {
        try (PostgresServer shared = new PostgresServer();
                ReplicaSet three = new ReplicaSet(run, REPLICAS, shared)) {
            try (PostgresServer own = new PostgresServer();
                    ReplicaSet one = new ReplicaSet(run, 1, own)) {
                cpuOfARow(run, new Deployment(one, own), new Deployment(three, shared));
            }
            conflicts(run, three);
            largeRound(run, three, shared);
        }
    }

    /** Replicas with their database. */
    private record Deployment(ReplicaSet replicas, PostgresServer postgres) {
        double cpuMillis() {
            return replicas.cpuMillis() + Replicas.cpuMillis(postgres);
        }

        /** Gives thousand rows a CPU-second, up to the commit of the last. */
        double store(List<Body> bodies) throws Exception {
            long rowsBefore = replicas.warehouse.rows(TABLE);
            double before = cpuMillis();
            FirnServer.inParallel(
                    Throughput.CONNECTIONS, bodies.size(), i -> replicas.get(i).post(TABLE, bodies.get(i)));
            replicas.get(0).flush(TABLE);
            double millis = cpuMillis() - before;
            Run.requireEqual("count of new rows", replicas.warehouse.rows(TABLE) - rowsBefore, Body.rows(bodies));
            return Body.rows(bodies) / millis;
        }
    }

    private static void cpuOfARow(Run run, Deployment one, Deployment three) throws Exception {
        List<Body> bodies = Clicks.bodies(Shape.FLAT, run.scaled(Clicks.ROWS), Clicks.REQUEST_ROWS);
        for (Deployment deployment : List.of(one, three)) {
            declareBusy(deployment.replicas(), TABLE, Map.of());
            run.warmUp(deployment.replicas().get(0).process, () -> deployment.store(bodies));
        }
        Samples ofOne = new Samples();
        Samples ofThree = new Samples();
        for (int round = 0; round < run.rounds(); round++) {
            ofOne.add(one.store(bodies));
            ofThree.add(three.store(bodies));
        }
        run.header("Replicas", "Thousand rows a CPU-second, with PostgreSQL's", "CPU for each row, against one");
        run.row(1, ofOne, "");
        run.row(REPLICAS, ofThree, ofOne.over(ofThree));
    }

    /** Small batches without a pause. Where every reply waits for its commit, the replicas have the most to race for. */
    private static void conflicts(Run run, ReplicaSet replicas) throws Exception {
        run.header("Three replicas on one table", "Requests a second", "Commits", "Conflicts");
        for (String interval : List.of("2s", "0")) {
            String table = "every_" + interval;
            replicas.get(0).declare(table, Clicks.SCHEMA);
            replicas.get(0).declare(table, Map.of("properties", Map.of("firn.commit.interval", interval)));
            postFor(replicas, table, RACE);
            double commits = commits(replicas, table, "committed");
            double conflicts = commits(replicas, table, "conflict");
            double requests = postFor(replicas, table, RACE.multipliedBy(2));
            run.row(
                    "firn.commit.interval=" + interval,
                    requests / RACE.multipliedBy(2).toSeconds(),
                    (long) (commits(replicas, table, "committed") - commits),
                    (long) (commits(replicas, table, "conflict") - conflicts));
        }
    }

    /** Each client has a replica to itself, so that no two batches share a file. The first round is not counted. */
    private static void largeRound(Run run, ReplicaSet replicas, PostgresServer postgres) throws Exception {
        String table = "staged";
        int files = run.scaled(STAGED_FILES / REPLICAS) * REPLICAS;
        Body body = Clicks.body(Shape.FLAT, 0, ROWS_A_STAGED_FILE);
        declareBusy(replicas, table, Map.of("firn.commit.interval", "1h"));
        Samples ofHolder = new Samples();
        Samples ofPostgres = new Samples();
        Samples ofBoth = new Samples();
        for (int round = -1; round < run.rounds(); round++) {
            long filesBefore = replicas.warehouse.total(table, SnapshotSummary.TOTAL_DATA_FILES_PROP);
            FirnServer.inParallel(REPLICAS, REPLICAS, replica -> {
                for (int file = 0; file < files / REPLICAS; file++) {
                    replicas.get(replica).post(table, body);
                }
            });
            FirnServer holder = replicas.holderOf(table);
            double holderBefore = holder.process.cpuMillis();
            double postgresBefore = cpuMillis(postgres);
            holder.flush(table);
            double holderSeconds = (holder.process.cpuMillis() - holderBefore) / 1000;
            double postgresSeconds = (cpuMillis(postgres) - postgresBefore) / 1000;
            Run.requireEqual(
                    "count of files in the round",
                    replicas.warehouse.total(table, SnapshotSummary.TOTAL_DATA_FILES_PROP) - filesBefore,
                    files);
            if (round >= 0) {
                ofHolder.add(holderSeconds);
                ofPostgres.add(postgresSeconds);
                ofBoth.add(holderSeconds + postgresSeconds);
            }
        }
        run.header("Staged files in a round", "The holder's CPU, seconds", "PostgreSQL's", "Both");
        run.row(files, ofHolder, ofPostgres, ofBoth);
    }

    /** Without maintenance, whose work would fall into one round or another by chance. */
    private static void declareBusy(ReplicaSet replicas, String table, Map<String, String> properties)
            throws Exception {
        FirnServer first = replicas.get(0);
        first.declare(table, Clicks.SCHEMA);
        first.declare(table, Map.of("properties", Map.of("firn.maintenance.enabled", "false")));
        first.declare(table, Map.of("properties", properties));
        for (FirnServer replica : replicas.all) {
            Journal.makeBusy(replica, table, Clicks.body(Shape.FLAT, 0, 1));
        }
        first.flush(table);
    }

    /** Gives the number of requests. */
    private static long postFor(ReplicaSet replicas, String table, Duration time) throws Exception {
        Body body = Clicks.body(Shape.FLAT, 0, Latency.SMALL_BATCH_ROWS);
        long endNanos = System.nanoTime() + time.toNanos();
        LongAdder requests = new LongAdder();
        int clients = CLIENTS_A_REPLICA * REPLICAS;
        FirnServer.inParallel(clients, clients, client -> {
            while (System.nanoTime() - endNanos < 0) {
                replicas.get(client).post(table, body);
                requests.increment();
            }
        });
        return requests.sum();
    }

    private static double commits(ReplicaSet replicas, String table, String outcome) throws Exception {
        return replicas.sum(
                "firn_commit_seconds_count",
                "outcome=\"%s\",table=\"%s.%s\"".formatted(outcome, Warehouse.NAMESPACE, table));
    }

    private static double cpuMillis(PostgresServer postgres) {
        ProcessHandle server = ProcessHandle.of(postgres.pid()).orElseThrow();
        return Stream.concat(Stream.of(server), server.descendants())
                .flatMap(process -> process.info().totalCpuDuration().stream())
                .mapToDouble(Duration::toMillis)
                .sum();
    }
}
