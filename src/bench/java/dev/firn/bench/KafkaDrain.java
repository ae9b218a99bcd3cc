package dev.firn.bench;

import dev.firn.testing.ServerProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The broker of the Kafka scenarios, its producer, and the settings of the routes that drain it. */
final class KafkaDrain {
    /** How often Firn commits a busy table, and how often its peers commit. */
    static final int COMMIT_MILLIS = 5000;

    private static final int PARTITIONS = 4;

    private KafkaDrain() {}

    /** Firn with one route, from the topic to bench.clicks. */
    static FirnServer startRoute(Run run, String broker, String topic, List<String> launcher, String... more)
            throws Exception {
        List<String> settings = settings(broker);
        settings.addAll(route(0, topic, "clicks", more));
        return new FirnServer(run.directory(topic), launcher, settings.toArray(String[]::new));
    }

    /** The session timeout is Kafka's default, as for the peers, so that a frozen process stays in its group. */
    static List<String> settings(String broker) {
        return new ArrayList<>(List.of(
                FirnServer.NO_MAINTENANCE,
                "firn.commit.interval=" + COMMIT_MILLIS + "ms",
                "spring.kafka.bootstrap-servers=" + broker,
                "spring.kafka.consumer.properties.session.timeout.ms=45000"));
    }

    static List<String> route(int index, String topic, String table, String... more) {
        return Stream.concat(Stream.of("topics=" + topic, "group-id=" + topic, "table=bench." + table), Stream.of(more))
                .map(setting -> "firn.kafka.routes[%d].%s".formatted(index, setting))
                .toList();
    }

    /** It has the topic firn, these further ones, and the Connect sink's control topic. */
    static Child startBroker(Path directory, String address, String... topics) throws Exception {
        String controller = "127.0.0.1:" + ServerProcess.freePort();
        String settings = Files.writeString(directory.resolve("broker.properties"), """
                process.roles=broker,controller
                node.id=1
                controller.quorum.voters=1@%2$s
                controller.listener.names=CONTROLLER
                listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s
                log.dirs=%3$s
                offsets.topic.replication.factor=1
                offsets.topic.num.partitions=1
                transaction.state.log.replication.factor=1
                transaction.state.log.num.partitions=1
                transaction.state.log.min.isr=1
                group.initial.rebalance.delay.ms=0
                """.formatted(
                                address, controller, directory.resolve("data")))
                .toString();
        Child.server(
                        directory,
                        Child.java(
                                "kafka.tools.StorageTool",
                                "format",
                                "--cluster-id=" + Uuid.randomUuid(),
                                "-c",
                                settings))
                .awaitSuccess();
        Child broker = Child.server(directory, Child.java("kafka.Kafka", settings));
        try (Admin admin = Admin.create(Map.<String, Object>of("bootstrap.servers", address))) {
            List<NewTopic> all = new ArrayList<>(List.of(new NewTopic("control-iceberg", 1, (short) 1)));
            Stream.concat(Stream.of("firn"), Stream.of(topics))
                    .forEach(topic -> all.add(new NewTopic(topic, PARTITIONS, (short) 1)));
            admin.createTopics(all).all().get();
        }
        return broker;
    }

    /** One message for each line. */
    static void produce(String broker, String topic, List<Body> bodies) throws InterruptedException {
        send(broker, topic, Message.ofLines(bodies));
    }

    static void send(String broker, String topic, List<Message> messages) throws InterruptedException {
        send(broker, topic, messages, messages.size(), Integer.MAX_VALUE);
    }

    /** Sends so many messages at this rate, and begins the list again at its end. */
    static void send(String broker, String topic, List<Message> messages, long count, int perSecond)
            throws InterruptedException {
        long startNanos = System.nanoTime();
        Map<String, Object> settings = Map.of("bootstrap.servers", broker, "batch.size", 256 * 1024, "linger.ms", 50);
        try (KafkaProducer<byte[], byte[]> producer =
                new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            for (long sent = 0; sent < count; sent++) {
                if (sent % 1000 == 0) {
                    TimeUnit.NANOSECONDS.sleep(startNanos + sent * 1_000_000_000 / perSecond - System.nanoTime());
                }
                Message message = messages.get((int) (sent % messages.size()));
                producer.send(new ProducerRecord<>(topic, message.key(), message.value()));
            }
        }
    }
}
