package dev.firn.source;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.KafkaBroker;
import dev.firn.testing.RabbitServer;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Messages that are large beside the heap, in processes that exit when they run out of it, as the image does. */
class SmallHeapIT {
    private static final String TABLE = "web.large";
    private static final String LETTERS = "/v1/tables/" + TABLE + "/dead-letters";

    @TempDir
    Path directory;

    @Test
    void kafkaRouteKeepsMessagesThatExpandBeyondItsHeapInFiles() {
        KafkaBroker kafka = KafkaBroker.shared();
        kafka.create("expanding", 1);
        try (KafkaProducer<byte[], byte[]> producer = kafka.producer(
                Map.of("compression.type", "zstd", "max.request.size", 300 << 20, "buffer.memory", 300 << 20))) {
            // The many smaller ones fit in one fetch, and in one poll's number of records.
            IntStream.concat(
                            IntStream.of(10, 280_000_000, 60_000_000, 50_000_000, 50_000_000, 50_000_000),
                            IntStream.range(0, 300).map(id -> 1_000_000))
                    .forEach(length -> assertThat(producer.send(KafkaBroker.record("expanding", 0, record(0, length))))
                            .succeedsWithin(Duration.ofMinutes(1)));
        }

        try (FirnProcess firn = start(
                "256m",
                List.of(
                        "spring.kafka.bootstrap-servers=" + kafka.address(),
                        "firn.kafka.routes[0].topics=expanding",
                        "firn.kafka.routes[0].table=" + TABLE),
                "-XX:+UseSerialGC")) {
            awaitRecords(firn, 306);

            assertThat(json(firn.get(LETTERS), 200).findValuesAsString("reason"))
                    .filteredOn(reason -> reason.startsWith("Cannot hold"))
                    .map(reason -> Path.of(reason.replaceFirst(".* are in (file:)?", "")))
                    .satisfiesExactlyInAnyOrder(
                            file -> assertThat(file).hasSize(record(0, 0).length() + 280_000_000L),
                            file -> assertThat(Files.readString(file).equals(record(0, 60_000_000)))
                                    .isTrue());
        }
    }

    @Test
    void kafkaRouteKeepsAMessageThatTheBrokerSendsUncompressedAndTheHeapCannotHold() {
        KafkaBroker kafka = KafkaBroker.shared();
        kafka.create(new NewTopic("plain", 1, (short) 1).configs(Map.of("max.message.bytes", "100000000")));
        try (KafkaProducer<byte[], byte[]> producer =
                kafka.producer(Map.of("max.request.size", 100 << 20, "buffer.memory", 100 << 20))) {
            IntStream.of(10, 99_000_000, 10)
                    .forEach(length -> assertThat(producer.send(KafkaBroker.record("plain", 0, record(0, length))))
                            .succeedsWithin(Duration.ofMinutes(1)));
        }

        try (FirnProcess firn = start(
                "128m",
                List.of(
                        "spring.kafka.bootstrap-servers=" + kafka.address(),
                        "firn.kafka.routes[0].topics=plain",
                        "firn.kafka.routes[0].table=" + TABLE),
                "-XX:+UseSerialGC")) {
            awaitRecords(firn, 3);

            assertThat(json(firn.get(LETTERS), 200).findValuesAsString("reason"))
                    .map(reason -> Path.of(reason.replaceFirst(".* are in (file:)?", "")))
                    .satisfiesExactly(
                            file -> assertThat(file).hasSize(record(0, 0).length() + 99_000_000L));
        }
    }

    @Test
    void kafkaValuesOfUpToHalfTheBufferBecomeRows() {
        KafkaBroker kafka = KafkaBroker.shared();
        kafka.create("large", 1);
        try (KafkaProducer<byte[], byte[]> producer = kafka.producer(
                Map.of("compression.type", "zstd", "max.request.size", 200 << 20, "buffer.memory", 200 << 20))) {
            for (int id = 0; id < 4; id++) {
                assertThat(producer.send(KafkaBroker.record("large", 0, record(id, 100_000_000))))
                        .succeedsWithin(Duration.ofMinutes(1));
            }
        }

        try (FirnProcess firn = start(
                "512m",
                List.of(
                        "spring.kafka.bootstrap-servers=" + kafka.address(),
                        "firn.kafka.routes[0].topics=large",
                        "firn.kafka.routes[0].table=" + TABLE))) {
            awaitRecords(firn, 4);

            assertThat(firn.metric("firn_records_total", "outcome=\"committed\""))
                    .isEqualTo(4);
        }
    }

    /** The text of each batch takes a little over one of G1's regions, and so fills two. */
    @Test
    void backlogsWhoseColumnsWasteHalfTheirRegionsAreStored() {
        KafkaBroker kafka = KafkaBroker.shared();
        List<String> settings = new ArrayList<>(List.of("spring.kafka.bootstrap-servers=" + kafka.address()));
        int records = 60_000;
        try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("batch.size", 1 << 18, "linger.ms", 20))) {
            for (int route = 0; route < 2; route++) {
                String topic = "backlog" + route;
                kafka.create(topic, 1);
                IntStream.range(0, records)
                        .forEach(id -> producer.send(KafkaBroker.record(topic, 0, record(id, 1000))));
                settings.add("firn.kafka.routes[%d].topics=%s".formatted(route, topic));
                settings.add("firn.kafka.routes[%d].table=web.%s".formatted(route, topic));
            }
        }

        try (FirnProcess firn = new FirnProcess(directory, settings.toArray(String[]::new))
                .javaOptions("-Xmx128m", "-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError")
                .launch()) {
            awaitRecords(firn, 2 * records);
        }
    }

    @Test
    void rabbitRouteKeepsMessagesThatItCannotDecodeInFiles() throws Exception {
        try (RabbitServer rabbit = new RabbitServer()) {
            rabbit.declare("large", "classic");
            String huge = record(-1, 60_000_000);
            rabbit.publish("large", null, huge);
            rabbit.publish("large", null, huge);
            rabbit.publish("large", null, huge);
            rabbit.publish("large", null, record(0, 45_000_000));
            rabbit.publishIds("large", 1, 3);
            List<String> settings = new ArrayList<>(rabbit.settings());
            settings.addAll(List.of("firn.amqp.routes[0].queue=large", "firn.amqp.routes[0].table=" + TABLE));
            try (FirnProcess firn = start("256m", settings)) {
                awaitRecords(firn, 6);

                assertThat(json(firn.get(LETTERS), 200).findValuesAsString("reason"))
                        .filteredOn(reason -> reason.contains(huge.length() + " bytes"))
                        .hasSize(3)
                        .allSatisfy(reason -> assertThat(
                                        Files.readString(Path.of(reason.replaceFirst(".* are in (file:)?", "")))
                                                .equals(huge))
                                .isTrue());
            }
        }
    }

    @Test
    void manyListsOfLargeLettersAreAnsweredAtOnce() {
        try (FirnProcess firn = start("256m", List.of()).awaitReady()) {
            json(firn.post(TABLE, ("x".repeat(1_000_000) + "\n").repeat(20)), 200);
            HttpClient http =
                    HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

            List<CompletableFuture<HttpResponse<Void>>> replies = IntStream.range(0, 32)
                    .mapToObj(i -> http.sendAsync(
                            HttpRequest.newBuilder(firn.uri(LETTERS)).build(), HttpResponse.BodyHandlers.discarding()))
                    .toList();

            assertThat(replies)
                    .extracting(reply -> reply.join().statusCode())
                    .contains(200)
                    .isSubsetOf(200, 429);
            assertThat(json(firn.get(LETTERS), 200).at("/deadLetters/0/text").stringValue())
                    .hasSize(1_000_000);
        }
    }

    private FirnProcess start(String heap, List<String> settings, String... options) {
        return new FirnProcess(
                        directory,
                        Stream.concat(settings.stream(), Stream.of("firn.commit.queue-delay=100ms"))
                                .toArray(String[]::new))
                .javaOptions(Stream.concat(Stream.of("-Xmx" + heap, "-XX:+ExitOnOutOfMemoryError"), Stream.of(options))
                        .toArray(String[]::new))
                .launch();
    }

    private static void awaitRecords(FirnProcess firn, int count) {
        firn.awaitReady();
        await().atMost(Duration.ofSeconds(60)).until(() -> firn.metric("firn_records_total") >= count);
        assertThat(firn.metric("firn_records_total")).isEqualTo(count);
    }

    private static String record(int id, int length) {
        return "{\"id\":" + id + ",\"text\":\"" + "a".repeat(length) + "\"}";
    }
}
