package dev.firn.bench;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Runs the scenarios that its argument names, and prints their figures as Markdown. A failed check ends the run. */
public final class Benchmark {
    private interface Scenario {
        void run(Run run) throws Exception;
    }

    private Benchmark() {}

    public static void main(String[] arguments) throws Exception {
        Map<String, Scenario> all = new LinkedHashMap<>();
        all.put("http", HttpPeers::run);
        all.put("kafka", KafkaPeers::appends);
        all.put("kafkaupserts", KafkaPeers::upserts);
        all.put("kafkainputs", KafkaRoutes::byInput);
        all.put("kafkacores", KafkaRoutes::byCores);
        all.put("routing", Routing::backlogs);
        all.put("routedstream", Routing::stream);
        all.put("startup", Startup::run);
        all.put("workloads", Throughput::byWorkload);
        all.put("transforms", Transforming::run);
        all.put("cores", Throughput::byCores);
        all.put("collectors", GarbageCollectors::run);
        all.put("latency", Latency::againstPlainIceberg);
        all.put("connections", Latency::withManyConnections);
        all.put("durability", Latency::costOfDurability);
        all.put("memory", Memory::run);
        all.put("readback", Memory::readBack);
        all.put("growth", Growth::run);
        all.put("decoder", Decoding::run);
        all.put("avro", Decoding::avro);
        all.put("protobuf", ProtobufDecoding::run);
        all.put("encoder", Encoder::run);
        all.put("manifests", Manifests::run);
        all.put("backlog", Compaction::backlog);
        all.put("maintenance", Maintenance::run);
        all.put("upserts", Upserts::againstAppends);
        all.put("pyupserts", Upserts::againstPyIceberg);
        all.put("updates", Upserts::steadily);
        all.put("journal", Journal::run);
        all.put("files", FileLoads::againstHttp);
        all.put("manyfiles", FileLoads::manyFiles);
        List<String> withoutServers = List.copyOf(all.keySet());
        all.put("busycost", BusyTableCost::run);
        all.put("replicas", Replicas::run);
        all.put("sharedcompaction", SharedMaintenance::holdersShareOfCompaction);
        all.put("idletables", SharedMaintenance::statementsOfIdleTables);
        all.put("postgres", PostgresMirror::againstDebezium);
        all.put("postgresheap", PostgresMirror::inTheHeap);
        all.put("s3", Catalogs::s3RequestsOfOneCommit);
        List<String> names = arguments[0].equals("all") ? withoutServers : List.of(arguments[0].split(","));
        if (!all.keySet().containsAll(names)) {
            throw new IllegalArgumentException("Invalid scenarios %s: choose from %s".formatted(names, all.keySet()));
        }
        Runtime.getRuntime()
                .addShutdownHook(new Thread(
                        () -> ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly)));
        for (String name : names) {
            Run run = Run.begin(name);
            double millis = Run.millis(() -> all.get(name).run(run));
            System.out.printf("%nThis took %.0f seconds.%n", millis / 1000);
            run.end();
        }
    }
}
