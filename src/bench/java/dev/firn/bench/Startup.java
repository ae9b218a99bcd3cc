package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;

/** How soon the {@link Image} is ready, and how soon it commits again after {@code kill -9}. */
final class Startup {

    private static final int PARTITIONS = 4;
    private static final int MAX_POLLS = 6000;
    private static final long POLL_MILLIS = 20;

    /** One way to start Firn. Its name is also its folder, its topic and its group. */
    private record Contender(String name, String label, List<String> command) {
        Child launch(Run run, int port, String... settings) throws IOException {
            Path directory = run.directory(name);
            List<String> all = new ArrayList<>(command);
            all.addAll(List.of("--server.port=" + port, "--firn.data-dir=" + directory));
            Stream.of(settings).forEach(setting -> all.add("--" + setting));
            return Child.server(directory, all);
        }
    }

    /** Seconds from each kill. */
    private record Recovery(Contender contender, Samples firstCommit, Samples backlog) {}

    private Startup() {}

    static void run(Run run) throws Exception {

        Contender image = new Contender("image", "The image", Image.build(run.directory("app")));
        Contender pod = new Contender(
                "pod",
                "The image with an instance id, as in the chart",
                Stream.concat(image.command().stream(), Stream.of("--firn.kafka.instance-id=pod"))
                        .toList());
        untilReady(run, image);
        afterKill(run, List.of(image, pod));
    }

    private static void untilReady(Run run, Contender image) throws Exception {
        Samples seconds = new Samples();
        secondsUntilReady(run, image);
        for (int round = 0; round < run.rounds(); round++) {
            seconds.add(secondsUntilReady(run, image));
        }
        run.header("Start", "Seconds until ready");
        run.row(image.label(), seconds);
    }

    private static double secondsUntilReady(Run run, Contender contender) throws Exception {
        int port = ServerProcess.freePort();
        long startNanos = System.nanoTime();
        try (Child firn = contender.launch(run, port)) {
            for (int poll = 0; !isReady(port); poll++) {
                if (poll == MAX_POLLS) {
                    throw new IllegalStateException("Cannot wait any longer for Firn to start: " + firn.log());
                }
                Thread.sleep(POLL_MILLIS);
            }
            return secondsSince(startNanos);
        }
    }

    private static boolean isReady(int port) {
        try {
            URI probe = URI.create("http://127.0.0.1:%d/actuator/health/readiness".formatted(port));
            return ((HttpURLConnection) probe.toURL().openConnection()).getResponseCode() == HttpURLConnection.HTTP_OK;
        } catch (IOException notListening) {
            return false;
        }
    }

    private static void afterKill(Run run, List<Contender> contenders) throws Exception {
        List<Body> bodies = Clicks.bodies(Shape.FLAT, Clicks.REQUEST_ROWS, Clicks.REQUEST_ROWS);
        String broker = "127.0.0.1:" + ServerProcess.freePort();
        List<Recovery> recoveries = contenders.stream()
                .map(contender -> new Recovery(contender, new Samples(), new Samples()))
                .toList();
        try (Child kafka = KafkaDrain.startBroker(run.directory("broker"), broker);
                Admin admin = Admin.create(Map.<String, Object>of("bootstrap.servers", broker))) {
            admin.createTopics(contenders.stream()
                            .map(contender -> new NewTopic(contender.name(), PARTITIONS, (short) 1))
                            .toList())
                    .all()
                    .get();
            for (int round = 0; round < run.rounds(); round++) {
                for (Recovery recovery : recoveries) {
                    killAndRestart(run, broker, bodies, recovery, round);
                }
            }
        }
        run.header(
                "After kill -9",
                "Seconds until the next commit",
                "Until a backlog of %s records is stored".formatted(Run.text(Body.rows(bodies))));
        for (Recovery each : recoveries) {
            run.row(each.contender().label(), each.firstCommit(), each.backlog());
        }
    }

    /** The backlog arrives while the new process starts. All other settings are the defaults. */
    private static void killAndRestart(Run run, String broker, List<Body> bodies, Recovery recovery, int round)
            throws Exception {
        Contender contender = recovery.contender();
        String[] route = {
            "spring.kafka.bootstrap-servers=" + broker,
            "spring.kafka.consumer.group-id=" + contender.name(),
            "firn.kafka.routes[0].topics=" + contender.name(),
            "firn.kafka.routes[0].table=bench.clicks"
        };
        try (Warehouse tables = new Warehouse(run.directory(contender.name()))) {
            if (round == 0) {
                tables.create("clicks");
            }
            long stored = tables.rows("clicks") + Body.rows(bodies);
            long expected = stored + Body.rows(bodies);
            KafkaDrain.produce(broker, contender.name(), bodies);
            try (Child killed = contender.launch(run, 0, route)) {
                killed.await("the first records", () -> tables.rows("clicks") >= stored);
            }
            long killedNanos = System.nanoTime();
            try (Child next = contender.launch(run, 0, route)) {
                KafkaDrain.produce(broker, contender.name(), bodies);
                next.await("a commit", () -> tables.rows("clicks") > stored);
                recovery.firstCommit().add(secondsSince(killedNanos));
                next.await("the backlog", () -> tables.rows("clicks") >= expected);
                recovery.backlog().add(secondsSince(killedNanos));
                next.stop();
            }
            Run.requireEqual("count of rows", tables.rows("clicks"), expected);
        }
    }

    private static double secondsSince(long nanos) {
        return (System.nanoTime() - nanos) / 1e9;
    }
}
