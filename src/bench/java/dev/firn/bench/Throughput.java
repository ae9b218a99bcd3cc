package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Rows over HTTP: against the peers, by the shape of the input, and by the number of cores. */
final class Throughput {
    static final int CONNECTIONS = 8;

    /** A peer's process, which commits as many bodies at once as Firn can have in flight. */
    private record Peer(String name, Child process, Rates rates) {
        void append(List<String> files) throws IOException {
            for (int from = 0; from < files.size(); from += CONNECTIONS) {
                process.ask(String.join("\t", files.subList(from, Math.min(files.size(), from + CONNECTIONS))));
            }
        }
    }

    private record Workload(String table, String name, List<Body> bodies, Rates rates) {}

    private Throughput() {}

    static void againstPeers(Run run) throws Exception {
        List<Body> bodies = Clicks.bodies(Shape.FLAT, run.scaled(Clicks.ROWS), Clicks.REQUEST_ROWS);
        long rows = Body.rows(bodies);
        List<String> files = new ArrayList<>();
        for (Body body : bodies) {
            files.add(Files.write(run.directory().resolve(files.size() + ".json"), body.bytes())
                    .toString());
        }
        List<Peer> peers = startPeers(run);
        Rates rates = new Rates();
        try (FirnServer firn = new FirnServer(run.directory("firn"), FirnServer.NO_MAINTENANCE)) {
            firn.declare("clicks", Clicks.SCHEMA);
            for (int pass = 0; pass < 2; pass++) {
                for (Peer peer : peers) {
                    run.warmUp(() -> peer.append(files.subList(0, Math.min(files.size(), CONNECTIONS))));
                }
                run.warmUp(() -> firn.postAll("clicks", bodies, CONNECTIONS));
            }
            for (int round = 0; round < run.rounds(); round++) {
                long before = firn.warehouse.rows("clicks");
                rates.measure(firn.process, rows, () -> firn.postAll("clicks", bodies, CONNECTIONS));
                Run.requireEqual("count of new rows", firn.warehouse.rows("clicks") - before, rows);
                for (Peer peer : peers) {
                    peer.rates().measure(peer.process(), rows, () -> peer.append(files));
                }
            }
        } finally {
            peers.forEach(peer -> peer.process().close());
        }
        System.out.printf(
                "%n%,d rows of %d bytes%n",
                rows, bodies.get(0).bytes().length / bodies.get(0).rows());
        run.header(
                "Writer",
                "Thousand rows a CPU-second",
                "Firn's ratio",
                "Thousand rows a second",
                "CPU in the JIT compiler, %");
        run.row("Firn", rates.perCpuSecond, "", rates.perSecond, rates.compilerPercent);
        peers.forEach(peer -> run.row(
                peer.name(),
                peer.rates().perCpuSecond,
                rates.perCpuSecond.over(peer.rates().perCpuSecond),
                peer.rates().perSecond,
                peer.rates().compilerPercent));
    }

    static void byWorkload(Run run) throws Exception {
        Function<Shape, List<Body>> bodies =
                shape -> Clicks.bodies(shape, run.scaled(Clicks.ROWS / 2), Clicks.REQUEST_ROWS);
        List<Body> flat = bodies.apply(Shape.FLAT);
        List<Workload> workloads = List.of(
                new Workload("flat", "Flat", flat, new Rates()),
                new Workload("nested", "Nested records", bodies.apply(Shape.NESTED), new Rates()),
                new Workload("shuffled", "Shuffled field order", bodies.apply(Shape.SHUFFLED), new Rates()),
                new Workload("hourly", "Hourly partitions", flat, new Rates()),
                new Workload("avro", "Avro input", bodies.apply(Shape.AVRO), new Rates()));
        try (FirnServer firn = new FirnServer(run.directory("firn"), FirnServer.NO_MAINTENANCE)) {
            for (String table : List.of("flat", "shuffled", "avro")) {
                firn.declare(table, Clicks.SCHEMA);
            }
            firn.declare("hourly", Clicks.SCHEMA, "hour(ts)");
            run.warmUp(() -> {
                for (Workload workload : workloads) {
                    firn.postAll(workload.table(), workload.bodies(), CONNECTIONS);
                }
            });
            for (int round = 0; round < run.rounds(); round++) {
                for (Workload workload : workloads) {
                    workload.rates()
                            .measure(
                                    firn.process,
                                    Body.rows(flat),
                                    () -> firn.postAll(workload.table(), workload.bodies(), CONNECTIONS));
                }
            }
        }
        run.header("Workload", "Thousand rows a CPU-second", "Against flat");
        for (Workload workload : workloads) {
            run.row(
                    workload.name(),
                    workload.rates().perCpuSecond,
                    workload.rates().perCpuSecond.over(workloads.get(0).rates().perCpuSecond));
        }
    }

    /** Each connection waits for its commit, so it takes twice the usual number to keep two cores busy. */
    static void byCores(Run run) throws Exception {
        List<Body> bodies = Clicks.bodies(Shape.FLAT, run.scaled(Clicks.ROWS), Clicks.REQUEST_ROWS);
        Rates onOne = new Rates();
        Rates onTwo = new Rates();
        try (FirnServer one =
                        new FirnServer(run.directory("one"), List.of("taskset", "-c", "0"), FirnServer.NO_MAINTENANCE);
                FirnServer two = new FirnServer(
                        run.directory("two"), List.of("taskset", "-c", "0,1"), FirnServer.NO_MAINTENANCE)) {
            for (FirnServer firn : List.of(one, two)) {
                firn.declare("clicks", Clicks.SCHEMA);
                run.warmUp(() -> firn.postAll("clicks", bodies, 2 * CONNECTIONS));
            }
            for (int round = 0; round < run.rounds(); round++) {
                onOne.measure(one.process, Body.rows(bodies), () -> one.postAll("clicks", bodies, 2 * CONNECTIONS));
                onTwo.measure(two.process, Body.rows(bodies), () -> two.postAll("clicks", bodies, 2 * CONNECTIONS));
            }
        }
        run.header("Cores", "Thousand rows a second", "Ratio", "Cores busy in Firn", "In the load generator");
        run.row(1, onOne.perSecond, "", onOne.busyCores, onOne.generatorCores);
        run.row(2, onTwo.perSecond, onTwo.perSecond.over(onOne.perSecond), onTwo.busyCores, onTwo.generatorCores);
    }

    private static List<Peer> startPeers(Run run) throws IOException {
        List<Peer> peers = new ArrayList<>();
        Path java = run.directory("java");
        peers.add(startPeer("Plain Iceberg Java", java, Child.java(PlainIceberg.class.getName(), java.toString())));
        Path python = run.directory("python");
        Optional<List<String>> command = Child.python("append", python.toString());
        if (command.isPresent()) {
            peers.add(startPeer("pyarrow with PyIceberg", python, command.get()));
        } else {
            System.out.println("FIRN_PYTHON is not set, so pyarrow with PyIceberg is left out.");
        }
        return peers;
    }

    private static Peer startPeer(String name, Path directory, List<String> command) throws IOException {
        try (Warehouse warehouse = new Warehouse(directory)) {
            warehouse.create("clicks");
        }
        return new Peer(name, Child.peer(directory, command), new Rates());
    }
}
