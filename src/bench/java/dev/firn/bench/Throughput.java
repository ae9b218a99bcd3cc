package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Rows over HTTP: by the shape of the input, and by the number of cores. */
final class Throughput {
    static final int CONNECTIONS = 8;

    private record Workload(String table, String name, List<Body> bodies, Rates rates) {}

    private Throughput() {}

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

    /** A busy table with default settings. The load generator shares the two cores. */
    static void byCores(Run run) throws Exception {
        List<Body> bodies = Clicks.bodies(Shape.FLAT, run.scaled(Clicks.ROWS), Clicks.REQUEST_ROWS);
        Rates onOne = new Rates();
        Rates onTwo = new Rates();
        try (FirnServer one = onCores(run.directory("one"), FirnServer.ONE_CORE);
                FirnServer two = onCores(run.directory("two"), FirnServer.TWO_CORES)) {
            for (FirnServer firn : List.of(one, two)) {
                firn.declare("clicks", Clicks.SCHEMA);
                Journal.makeBusy(firn, "clicks", Clicks.body(Shape.FLAT, 0, 1));
                run.warmUp(firn.process, () -> store(firn, bodies));
            }
            for (int round = 0; round < run.rounds(); round++) {
                onOne.measure(one.process, Body.rows(bodies), () -> store(one, bodies));
                onTwo.measure(two.process, Body.rows(bodies), () -> store(two, bodies));
            }
        }
        run.header("Cores", "Thousand rows a second", "Ratio", "Cores busy in Firn", "In the load generator");
        run.row(1, onOne.perSecond, "", onOne.busyCores, onOne.generatorCores);
        run.row(2, onTwo.perSecond, onTwo.perSecond.over(onOne.perSecond), onTwo.busyCores, onTwo.generatorCores);
    }

    private static FirnServer onCores(Path directory, List<String> launcher) throws Exception {
        return new FirnServer(
                directory,
                Stream.concat(launcher.stream(), Image.jvm().stream()).toList(),
                FirnServer.JAR,
                List.of(FirnServer.NO_MAINTENANCE));
    }

    private static void store(FirnServer firn, List<Body> bodies) throws Exception {
        firn.postAll("clicks", bodies, CONNECTIONS);
        firn.flush("clicks");
    }
}
