package dev.firn.bench;

import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/** The image's garbage collector against G1: the cost of large batches, and what a client of another table waits meanwhile. */
final class GarbageCollectors {
    private static final int PASSES_A_ROUND = 3;
    private static final long PAUSE_MILLIS = 5;

    private record Contender(String name, FirnServer firn, Rates rates, Samples waits) {}

    private GarbageCollectors() {}

    static void run(Run run) throws Exception {
        List<Body> bodies = Clicks.bodies(Clicks.Shape.FLAT, run.scaled(Clicks.ROWS), Clicks.REQUEST_ROWS);
        Body single = Clicks.body(Clicks.Shape.FLAT, 0, 1);
        List<String> withG1 = Stream.concat(Image.jvm().stream(), Stream.of("-XX:-UseParallelGC", "-XX:+UseG1GC"))
                .toList();
        try (FirnServer image =
                        FirnServer.withDefaults(run.directory("image"), FirnServer.JAR, FirnServer.NO_MAINTENANCE);
                FirnServer g1 = new FirnServer(
                        run.directory("g1"), withG1, FirnServer.JAR, List.of(FirnServer.NO_MAINTENANCE))) {
            List<Contender> contenders = List.of(
                    new Contender("Parallel, as in the image", image, new Rates(), new Samples()),
                    new Contender("G1", g1, new Rates(), new Samples()));
            for (Contender each : contenders) {
                for (String table : List.of("large", "small")) {
                    each.firn().declare(table, Clicks.SCHEMA);
                    Journal.makeBusy(each.firn(), table, single);
                }
                run.warmUp(() -> load(each.firn(), bodies, single, new Samples()));
            }
            for (int round = 0; round < run.rounds(); round++) {
                for (Contender each : contenders) {
                    each.rates()
                            .measure(
                                    each.firn().process,
                                    PASSES_A_ROUND * Body.rows(bodies),
                                    () -> load(each.firn(), bodies, single, each.waits()));
                }
            }
            run.header(
                    "Collector",
                    "Thousand rows a CPU-second",
                    "Against G1",
                    "Other client's median, ms",
                    "p99",
                    "Longest");
            for (Contender each : contenders) {
                Samples rate = each.rates().perCpuSecond;
                run.row(
                        each.name(),
                        rate,
                        rate.over(contenders.get(1).rates().perCpuSecond),
                        each.waits().median(),
                        each.waits().quantile(0.99),
                        each.waits().quantile(1));
            }
        }
    }

    private static void load(FirnServer firn, List<Body> bodies, Body single, Samples waits) throws Exception {
        AtomicBoolean isLoading = new AtomicBoolean(true);
        FirnServer.inParallel(2, 2, task -> {
            if (task == 1) {
                while (isLoading.get()) {
                    waits.add(Run.millis(() -> firn.post("small", single)));
                    Thread.sleep(PAUSE_MILLIS);
                }
                return;
            }
            try {
                for (int pass = 0; pass < PASSES_A_ROUND; pass++) {
                    firn.postAll("large", bodies, Throughput.CONNECTIONS);
                }
                firn.flush("large");
            } finally {
                isLoading.set(false);
            }
        });
    }
}
