package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.table.deadletter.OversizedPayloads;
import dev.firn.testing.KafkaBroker;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteBufferDeserializer;
import org.awaitility.Awaitility;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BoundedFetchesTest {
    private static final int MAX_BYTES = 10_000;

    private final KafkaBroker kafka = KafkaBroker.shared();
    private final String topic = "t" + UUID.randomUUID();

    @ParameterizedTest
    @CsvSource({"zstd, classic", "gzip, consumer", "lz4, classic", "snappy, consumer"})
    void recordsThatWouldTakeTooMuchAreNotExpandedAndTheRestOfTheirBatchIsRead(String codec, String protocol) {
        kafka.create(topic, 1);
        try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of(
                "compression.type", codec, "linger.ms", 60_000, "batch.size", 1 << 20, "enable.idempotence", false))) {
            List.of(
                            record("first", 1),
                            record(noise(), 0),
                            record("many headers", 100),
                            record(null, 100),
                            record("x".repeat(3 * MAX_BYTES), 2),
                            record("last", 0))
                    .forEach(producer::send);
        }

        List<ConsumerRecord<ByteBuffer, ByteBuffer>> read = read(protocol, 6);

        assertThat(read).extracting(ConsumerRecord::offset).containsExactly(0L, 1L, 2L, 3L, 4L, 5L);
        assertThat(read)
                .extracting(record -> describe(record.value()))
                .containsExactly("first", null, null, null, "compressed", "last");
        assertThat(read)
                .extracting(record -> BoundedRecords.omittedBytes(record) / MAX_BYTES)
                .containsExactly(0L, 4L, 1L, 0L, 0L, 0L);
        assertThat(read.get(0).headers()).hasSize(1);
        assertThat(read.get(3).headers()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"none, classic", "none, consumer", "zstd, classic", "gzip, classic", "lz4, classic", "snappy, classic"})
    void batchThatIsLargeEvenAsTheBrokerSendsItIsReadWithinTheLimit(String codec, String protocol) {
        kafka.create(topic, 1);
        try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of(
                "compression.type", codec, "linger.ms", 60_000, "batch.size", 1 << 20, "enable.idempotence", false))) {
            List.of(record("first", 0), record(noise(), 0), record("many headers", 100), record("last", 0))
                    .forEach(producer::send);
        }

        List<ConsumerRecord<ByteBuffer, ByteBuffer>> read = read(protocol, 4);

        assertThat(read).extracting(record -> describe(record.value())).containsExactly("first", null, null, "last");
        assertThat(read)
                .extracting(record -> BoundedRecords.omittedBytes(record) / MAX_BYTES)
                .containsExactly(0L, 4L, 1L, 0L);
    }

    private static String noise() {
        byte[] bytes = new byte[3 * MAX_BYTES];
        new Random(1).nextBytes(bytes);
        return Base64.getEncoder().encodeToString(bytes);
    }

    private static String describe(ByteBuffer value) {
        if (OversizedPayloads.isCompressed(value)) {
            return "compressed";
        }
        return value == null ? null : UTF_8.decode(value).toString();
    }

    private ProducerRecord<byte[], byte[]> record(String value, int headers) {
        ProducerRecord<byte[], byte[]> record = KafkaBroker.record(topic, 0, value);
        for (int header = 0; header < headers; header++) {
            record.headers().add("h", null);
        }
        return record;
    }

    private List<ConsumerRecord<ByteBuffer, ByteBuffer>> read(String protocol, int count) {
        Map<String, Object> settings =
                Map.of("bootstrap.servers", kafka.address(), "group.protocol", protocol, "fetch.max.wait.ms", 10);
        List<ConsumerRecord<ByteBuffer, ByteBuffer>> read = new ArrayList<>();
        try (KafkaConsumer<ByteBuffer, ByteBuffer> consumer =
                new KafkaConsumer<>(settings, new ByteBufferDeserializer(), new ByteBufferDeserializer())) {
            BoundedFetches.install(consumer, MAX_BYTES, 1);
            TopicPartition partition = new TopicPartition(topic, 0);
            consumer.assign(List.of(partition));
            consumer.seek(partition, 0);
            Awaitility.await().pollInSameThread().until(() -> {
                consumer.poll(Duration.ofSeconds(1)).forEach(read::add);
                return read.size() == count;
            });
        }
        return read;
    }
}
