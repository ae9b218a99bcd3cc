package dev.firn.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.testing.ServerProcess;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The CPU time of one Kafka stream that goes to one table, and of the same stream routed to 50. */
final class Routing {
    private static final int TABLES = 50;
    private static final List<String> ROUTED =
            IntStream.range(0, TABLES).mapToObj(kind -> "clicks_k" + kind).toList();
    private static final int ROWS_A_SECOND = 100_000;
    private static final int SECONDS_A_ROUND = 60;

    private Routing() {}

    /** Backlogs, which every table commits whenever the route's share of the buffer is full. */
    static void backlogs(Run run) throws Exception {
        List<Message> clicks = clicks(run.scaled(Clicks.ROWS));
        String broker = "127.0.0.1:" + ServerProcess.freePort();
        try (Child kafka = KafkaDrain.startBroker(run.directory("broker"), broker, "routed");
                FirnServer plain = KafkaDrain.startRoute(run, broker, "firn", List.of());
                FirnServer routing = KafkaDrain.startRoute(run, broker, "routed", List.of(), "route-by=kind")) {
            plain.declare("clicks", Clicks.SCHEMA);
            routing.declare("clicks", Clicks.SCHEMA);
            for (String table : ROUTED) {
                routing.declare(table, Clicks.SCHEMA);
            }
            Sink one = new Sink("1", broker, "firn", plain.process, () -> plain.warehouse.rows("clicks"));
            // The base table's offsets are cheaper to watch than 50 tables.
            Sink many =
                    new Sink("" + TABLES, broker, "routed", routing.process, () -> routing.warehouse.offsets("clicks"));
            one.warmUp(run, clicks);
            many.warmUp(run, clicks);
            for (int round = 0; round < run.rounds(); round++) {
                one.measure(clicks);
                many.measure(clicks);
            }
            Run.requireEqual(
                    "count of routed rows",
                    ROUTED.stream().mapToLong(routing.warehouse::rows).sum(),
                    many.committed().getAsLong());
            run.header("Tables", "Thousand rows a CPU-second", "CPU against one table", "CPU in the JIT compiler, %");
            run.row(one.name(), one.rates().perCpuSecond, "", one.rates().compilerPercent);
            run.row(
                    many.name(),
                    many.rates().perCpuSecond,
                    one.rates().perCpuSecond.over(many.rates().perCpuSecond),
                    many.rates().compilerPercent);
        }
    }

    /** A steady stream into busy tables with default settings. Both read it at once, and a round is one commit interval. */
    static void stream(Run run) throws Exception {
        List<Message> clicks = clicks(Clicks.ROWS);
        String broker = "127.0.0.1:" + ServerProcess.freePort();
        try (Child kafka = KafkaDrain.startBroker(run.directory("broker"), broker);
                FirnServer plain = startBusy(run, broker, "plain", List.of());
                FirnServer routing = startBusy(run, broker, "routed", ROUTED, "route-by=kind")) {
            Rates one = new Rates();
            Rates many = new Rates();
            long rows = (long) ROWS_A_SECOND * SECONDS_A_ROUND;
            Run.Step round = () -> KafkaDrain.send(broker, "firn", clicks, rows, ROWS_A_SECOND);
            round.run();
            for (int i = 0; i < run.rounds(); i++) {
                one.measure(plain.process, rows, () -> many.measure(routing.process, rows, round));
            }
            long sent = rows * (1 + run.rounds());
            for (FirnServer firn : List.of(plain, routing)) {
                firn.process.await("the last commit", () -> firn.warehouse.offsets("clicks") == sent);
            }
            run.header("Tables", "Thousand rows a second", "Thousand rows a CPU-second", "CPU against one table");
            run.row(1, one.perSecond, one.perCpuSecond, "");
            run.row(TABLES, many.perSecond, many.perCpuSecond, one.perCpuSecond.over(many.perCpuSecond));
        }
    }

    private static FirnServer startBusy(Run run, String broker, String group, List<String> routed, String... more)
            throws Exception {
        List<String> settings =
                new ArrayList<>(List.of(FirnServer.NO_MAINTENANCE, "spring.kafka.bootstrap-servers=" + broker));
        settings.addAll(KafkaDrain.route(0, "firn", "clicks", more));
        FirnServer firn = FirnServer.withDefaults(
                run.directory(group),
                FirnServer.JAR,
                settings.stream()
                        .map(setting -> setting.replace("group-id=firn", "group-id=" + group))
                        .toArray(String[]::new));
        List<String> tables =
                Stream.concat(Stream.of("clicks"), routed.stream()).toList();
        FirnServer.inParallel(tables.size(), tables.size(), index -> {
            firn.declare(tables.get(index), Clicks.SCHEMA);
            Journal.makeBusy(firn, tables.get(index), withKinds(Clicks.body(Clicks.Shape.FLAT, 0, 1)));
        });
        return firn;
    }

    private static List<Message> clicks(int rows) {
        return Message.ofLines(Body.generate(
                rows, Clicks.REQUEST_ROWS, (first, count) -> withKinds(Clicks.body(Clicks.Shape.FLAT, first, count))));
    }

    /** Ends each record with a field that has one of the 50 values. */
    private static Body withKinds(Body body) {
        Random random = new Random(Arrays.hashCode(body.bytes()));
        String lines = new String(body.bytes(), UTF_8)
                .lines()
                .map(line -> line.substring(0, line.length() - 1) + ",\"kind\":\"k" + random.nextInt(TABLES) + "\"}\n")
                .collect(Collectors.joining());
        return new Body(body.type(), lines.getBytes(UTF_8), body.rows());
    }
}
