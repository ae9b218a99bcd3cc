package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import dev.firn.model.table.FirnTableProperties;
import java.util.List;
import java.util.Map;

/** The same rows over HTTP into tables with and without a transform, in rows for each of the service's CPU-seconds. */
final class Transforming {
    private static final String HASH_KEY = "firn.transform.hash-key=for-the-benchmark";

    private record Workload(String table, String name, Map<String, String> properties, Rates rates) {}

    private Transforming() {}

    static void run(Run run) throws Exception {
        List<Body> bodies = Clicks.bodies(Shape.FLAT, run.scaled(Clicks.ROWS / 2), Clicks.REQUEST_ROWS);
        List<Workload> workloads = List.of(
                new Workload("plain", "None", Map.of(), new Rates()),
                new Workload(
                        "shaped",
                        "A rename, an ignored field and now",
                        Map.of(
                                FirnTableProperties.RENAME_PREFIX + "url",
                                "page",
                                FirnTableProperties.IGNORE_FIELDS,
                                "device",
                                FirnTableProperties.SET_PREFIX + "received_at",
                                "now"),
                        new Rates()),
                new Workload(
                        "masked",
                        "A filter that keeps every row, and a hash",
                        Map.of(
                                FirnTableProperties.FILTER,
                                "record.url != '/healthz'",
                                FirnTableProperties.HASH,
                                "session_id"),
                        new Rates()));
        try (FirnServer firn = new FirnServer(run.directory("firn"), FirnServer.NO_MAINTENANCE, HASH_KEY)) {
            for (Workload workload : workloads) {
                firn.declare(workload.table(), Clicks.SCHEMA);
                firn.declare(workload.table(), Map.of("properties", workload.properties()));
            }
            run.warmUp(() -> {
                for (Workload workload : workloads) {
                    firn.postAll(workload.table(), bodies, Throughput.CONNECTIONS);
                }
            });
            for (int round = 0; round < run.rounds(); round++) {
                for (Workload workload : workloads) {
                    workload.rates()
                            .measure(
                                    firn.process,
                                    Body.rows(bodies),
                                    () -> firn.postAll(workload.table(), bodies, Throughput.CONNECTIONS));
                }
            }
        }
        run.header("Transform", "Thousand rows a CPU-second", "Against none");
        for (Workload workload : workloads) {
            run.row(
                    workload.name(),
                    workload.rates().perCpuSecond,
                    workload.rates().perCpuSecond.over(workloads.get(0).rates().perCpuSecond));
        }
    }
}
