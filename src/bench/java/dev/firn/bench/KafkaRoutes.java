package dev.firn.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpServer;
import dev.firn.bench.Clicks.Shape;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.StreamSupport;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;

/** Firn's Kafka routes against each other: by what they read, and by the number of cores. */
final class KafkaRoutes {
    /** The route and its table are named after the topic. */
    private record Route(String topic, String name, String setting, List<Message> backlog) {}

    /**
     * One backlog's way into its table.
     *
     * @param rate thousand rows a second
     * @param brokerMillis the broker's CPU time for serving it
     */
    private record Drain(double rate, double brokerMillis) {}

    private KafkaRoutes() {}

    /** One process has all the routes, of which one at a time has a backlog. */
    static void byInput(Run run) throws Exception {
        int rows = run.scaled(Clicks.ROWS / 2);
        List<Message> json = Clicks.messages(Shape.FLAT, rows);
        List<Route> routes = List.of(
                new Route("json", "Plain JSON", "format=json", json),
                new Route("metadata", "With metadata columns", "metadata-columns=true", json),
                new Route("avro", "Avro", "format=avro", Clicks.messages(Shape.AVRO, rows)),
                new Route("changes", "Debezium events", "envelope=debezium", new ChangeEvents(rows, false)),
                new Route("schemas", "The same with schemas", "envelope=debezium", new ChangeEvents(rows / 4, true)));
        String broker = "127.0.0.1:" + ServerProcess.freePort();
        String[] topics = routes.stream().map(Route::topic).toArray(String[]::new);
        HttpServer registry = startRegistry();
        try (Child kafka = KafkaDrain.startBroker(run.directory("broker"), broker, topics);
                FirnServer firn = new FirnServer(run.directory("firn"), settings(broker, registry, routes))) {
            List<Sink> sinks = new ArrayList<>();
            for (Route route : routes) {
                String table = route.topic();
                if (route.backlog() instanceof ChangeEvents) {
                    Upserts.declare(firn, table);
                } else {
                    firn.declare(table, Clicks.SCHEMA);
                }
                sinks.add(new Sink(route.name(), broker, table, firn.process, () -> firn.warehouse.offsets(table)));
            }
            for (int round = -2; round < run.rounds(); round++) {
                for (int i = 0; i < routes.size(); i++) {
                    if (round < 0) {
                        sinks.get(i).drain(routes.get(i).backlog());
                    } else {
                        sinks.get(i).measure(routes.get(i).backlog());
                    }
                }
            }
            for (Route route : routes) {
                Run.requireEqual(
                        "count of rows from " + route.topic(),
                        firn.warehouse.liveRows(route.topic()),
                        route.backlog() instanceof ChangeEvents events
                                ? events.liveRows()
                                : firn.warehouse.offsets(route.topic()));
            }
            Samples plain = sinks.get(0).rates().perCpuSecond;
            run.header("Route", "Bytes a message", "Thousand messages a CPU-second", "Against plain JSON");
            for (int i = 0; i < routes.size(); i++) {
                Samples rate = sinks.get(i).rates().perCpuSecond;
                run.row(routes.get(i).name(), routes.get(i).backlog().get(0).value().length, rate, rate.over(plain));
            }
        } finally {
            registry.stop(0);
        }
    }

    /**
     * With one core, the broker has the other to itself. With two, it takes its CPU time from Firn's cores, so half of that time
     * is taken off the drain's. The backlog has a least size, as its rate is taken between commits.
     */
    static void byCores(Run run) throws Exception {
        List<Message> clicks = Clicks.messages(Shape.FLAT, Math.max(run.scaled(Clicks.ROWS), Clicks.ROWS / 3));
        String broker = "127.0.0.1:" + ServerProcess.freePort();

        Samples onOne = new Samples();
        Samples onTwo = new Samples();
        Samples withoutBroker = new Samples();
        try (Child kafka = KafkaDrain.startBroker(run.directory("broker"), broker, "one", "two");
                FirnServer one = KafkaDrain.startRoute(run, broker, "one", FirnServer.ONE_CORE);
                FirnServer two = KafkaDrain.startRoute(run, broker, "two", FirnServer.TWO_CORES)) {
            Sink ofOne = warmedUp(run, one, broker, "one", clicks);
            Sink ofTwo = warmedUp(run, two, broker, "two", clicks);
            for (int round = 0; round < run.rounds(); round++) {
                onOne.add(drain(ofOne, one.warehouse, clicks, kafka).rate());
                Drain drain = drain(ofTwo, two.warehouse, clicks, kafka);
                onTwo.add(drain.rate());
                withoutBroker.add(1 / (1 / drain.rate() - drain.brokerMillis() / 2 / clicks.size()));
            }
        }
        run.header("Cores", "Thousand rows a second", "Against one core");
        run.row("1", onOne, "");
        run.row("2, shared with the broker", onTwo, onTwo.over(onOne));
        run.row("2, with the broker's CPU set aside", withoutBroker, withoutBroker.over(onOne));
    }

    private static Sink warmedUp(Run run, FirnServer firn, String broker, String topic, List<Message> clicks)
            throws Exception {
        firn.declare("clicks", Clicks.SCHEMA);
        Sink sink = new Sink(topic, broker, topic, firn.process, () -> firn.warehouse.rows("clicks"));
        sink.warmUp(run, clicks);
        return sink;
    }

    /** Takes the rate from a drain's first commit to its last but one. The last waits idly for more rows. */
    private static Drain drain(Sink sink, Warehouse tables, List<Message> backlog, Child broker) throws Exception {
        long before = sink.committed().getAsLong();
        sink.process().frozen(() -> KafkaDrain.send(sink.broker(), sink.topic(), backlog));
        double brokerBefore = broker.cpuMillis();
        sink.process().await("the backlog", () -> sink.committed().getAsLong() >= before + backlog.size());
        double brokerMillis = broker.cpuMillis() - brokerBefore;
        Run.requireEqual("count of rows", sink.committed().getAsLong(), before + backlog.size());
        List<Snapshot> commits = StreamSupport.stream(
                        tables.load("clicks").snapshots().spliterator(), false)
                .filter(commit -> rows(commit) > before && rows(commit) < before + backlog.size())
                .toList();
        if (commits.size() < 2) {
            throw new IllegalStateException("Cannot take a rate from so few commits: raise -Dscale");
        }
        Snapshot first = commits.get(0);
        Snapshot last = commits.get(commits.size() - 1);
        return new Drain(
                (double) (rows(last) - rows(first)) / (last.timestampMillis() - first.timestampMillis()), brokerMillis);
    }

    private static long rows(Snapshot commit) {
        return Long.parseLong(commit.summary().get(SnapshotSummary.TOTAL_RECORDS_PROP));
    }

    private static String[] settings(String broker, HttpServer registry, List<Route> routes) {
        List<String> settings = KafkaDrain.settings(broker);
        settings.add("firn.kafka.schema-registry.url=http://127.0.0.1:"
                + registry.getAddress().getPort());
        for (int i = 0; i < routes.size(); i++) {
            Route route = routes.get(i);
            settings.addAll(KafkaDrain.route(i, route.topic(), route.topic(), route.setting()));
        }
        return settings.toArray(String[]::new);
    }

    /** A schema registry that knows only the clicks' schema. */
    private static HttpServer startRegistry() throws IOException {
        byte[] reply = new ObjectMapper().writeValueAsBytes(Map.of("schema", Clicks.AVRO_SCHEMA.toString()));
        HttpServer registry = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        registry.createContext("/schemas/ids/" + Clicks.AVRO_SCHEMA_ID, exchange -> {
            try (exchange) {
                exchange.sendResponseHeaders(200, reply.length);
                exchange.getResponseBody().write(reply);
            }
        });
        registry.start();
        return registry;
    }
}
