package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import dev.firn.testing.ServerProcess;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;

/** Firn against the Iceberg sinks of Kafka Connect and Flink. Each peer has one task, and commits every 5 seconds. */
final class KafkaPeers {
    private static final String FLINK = "Flink Iceberg sink";

    private KafkaPeers() {}

    static void appends(Run run) throws Exception {
        List<Message> clicks = Clicks.messages(Shape.FLAT, run.scaled(Clicks.ROWS));
        String broker = "127.0.0.1:" + ServerProcess.freePort();
        try (Child kafka = KafkaDrain.startBroker(run.directory("broker"), broker, "connect", "flink");
                Warehouse connectTables = new Warehouse(run.directory("connect"));
                Warehouse flinkTables = new Warehouse(run.directory("flink"))) {
            connectTables.create("clicks");
            flinkTables.create("clicks");
            try (Child connect = startConnect(run.directory("connect"), broker);
                    Child flink = startFlink(run.directory("flink"), broker);
                    FirnServer firn = KafkaDrain.startRoute(run, broker, "firn", List.of())) {
                firn.declare("clicks", Clicks.SCHEMA);
                List<Sink> sinks = List.of(
                        new Sink("Firn", broker, "firn", firn.process, () -> firn.warehouse.rows("clicks")),
                        new Sink(
                                "Kafka Connect Iceberg sink",
                                broker,
                                "connect",
                                connect,
                                () -> connectTables.rows("clicks")),
                        new Sink(FLINK, broker, "flink", flink, () -> flinkTables.rows("clicks")));
                for (Sink sink : sinks) {
                    sink.warmUp(run, clicks);
                }
                compare(run, "Appends", sinks, clicks);
            }
        }
    }

    /** Flink writes an equality delete for each row, and so leaves to every reader the search that Firn does once. */
    static void upserts(Run run) throws Exception {
        int keys = run.scaled(Clicks.ROWS);
        List<Message> clicks = Clicks.messages(Shape.FLAT, keys);
        List<Message> updates = Message.ofLines(Clicks.updates(keys, keys / 2, Clicks.REQUEST_ROWS, 0));
        String broker = "127.0.0.1:" + ServerProcess.freePort();
        try (Child kafka = KafkaDrain.startBroker(run.directory("broker"), broker, "flink");
                Warehouse tables = new Warehouse(run.directory("flink"))) {
            Table table = tables.create("clicks");
            table.updateSchema()
                    .allowIncompatibleChanges()
                    .requireColumn(Clicks.KEY)
                    .setIdentifierFields(Clicks.KEY)
                    .commit();
            table.updateProperties()
                    .set(TableProperties.FORMAT_VERSION, "3")
                    .set(TableProperties.UPSERT_ENABLED, "true")
                    .commit();
            try (Child flink = startFlink(run.directory("flink"), broker);
                    FirnServer firn = KafkaDrain.startRoute(run, broker, "firn", List.of())) {
                Upserts.declare(firn, "clicks");
                List<Sink> sinks = List.of(
                        new Sink("Firn", broker, "firn", firn.process, () -> firn.warehouse.offsets("clicks")),
                        new Sink(FLINK, broker, "flink", flink, () -> tables.rows("clicks")));
                for (Sink sink : sinks) {
                    sink.drain(clicks);
                    sink.warmUp(run, updates);
                }
                compare(run, "Upserts into " + Run.text(keys) + " keys, v3", sinks, updates);
                Run.requireEqual("count of live rows", firn.warehouse.liveRows("clicks"), keys);
                Run.requireEqual(
                        "count of Flink's deletes",
                        tables.total("clicks", SnapshotSummary.TOTAL_EQ_DELETES_PROP)
                                + tables.total("clicks", SnapshotSummary.TOTAL_POS_DELETES_PROP),
                        tables.rows("clicks"));
            }
        }
    }

    /** The first sink is Firn. */
    private static void compare(Run run, String work, List<Sink> sinks, List<Message> backlog) throws Exception {
        for (int round = 0; round < run.rounds(); round++) {
            for (Sink sink : sinks) {
                sink.measure(backlog);
            }
        }
        Samples ours = sinks.get(0).rates().perCpuSecond;
        run.header(work, "Thousand rows a CPU-second", "Firn's ratio", "CPU in the JIT compiler, %");
        for (Sink sink : sinks) {
            Rates rates = sink.rates();
            run.row(sink.name(), rates.perCpuSecond, ours.over(rates.perCpuSecond), rates.compilerPercent);
        }
    }

    private static Child startConnect(Path directory, String broker) throws IOException {
        Path worker = Files.writeString(directory.resolve("worker.properties"), """
                bootstrap.servers=%s
                listeners=http://127.0.0.1:%d
                offset.storage.file.filename=%s
                offset.flush.interval.ms=500
                plugin.discovery=service_load
                key.converter=org.apache.kafka.connect.converters.ByteArrayConverter
                value.converter=org.apache.kafka.connect.json.JsonConverter
                value.converter.schemas.enable=false
                """.formatted(
                        broker, ServerProcess.freePort(), directory.resolve("offsets")));
        StringBuilder connector = new StringBuilder("""
                name=clicks
                connector.class=org.apache.iceberg.connect.IcebergSinkConnector
                tasks.max=1
                topics=connect
                iceberg.tables=bench.clicks
                iceberg.control.commit.interval-ms=%d
                iceberg.kafka.bootstrap.servers=%s
                iceberg.catalog=%s
                iceberg.catalog.type=jdbc
                """.formatted(KafkaDrain.COMMIT_MILLIS, broker, Warehouse.CATALOG));
        Warehouse.properties(directory)
                .forEach((name, value) -> connector.append("iceberg.catalog.%s=%s%n".formatted(name, value)));
        return start(
                directory,
                "connect",
                List.of(
                        "org.apache.kafka.connect.cli.ConnectStandalone",
                        worker.toString(),
                        Files.writeString(directory.resolve("connector.properties"), connector)
                                .toString()));
    }

    /** The JVM compiles the job as it starts, so that Flink stays off the benchmark's own class path. */
    private static Child startFlink(Path directory, String broker) throws IOException {
        List<String> arguments = new ArrayList<>(List.of(
                "-Djava.io.tmpdir=" + directory,
                "src/bench/flink/FlinkJob.java",
                broker,
                Integer.toString(KafkaDrain.COMMIT_MILLIS),
                directory.resolve("checkpoints").toUri().toString()));
        Warehouse.properties(directory).forEach((name, value) -> arguments.add(name + "=" + value));
        return start(directory, "flink", arguments);
    }

    static Child start(Path directory, String peer, List<String> arguments) throws IOException {
        String classPath =
                Files.readString(Run.HOME.resolve(peer + ".classpath")).strip()
                        + File.pathSeparator
                        + Run.HOME.resolve("classes");
        Stream<String> java =
                Stream.of(Child.JAVA, "-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath);
        return Child.server(directory, Stream.concat(java, arguments.stream()).toList());
    }
}
