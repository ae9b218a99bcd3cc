package dev.firn.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.KafkaBroker;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteBufferDeserializer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IncomingBytesTest {
    private final KafkaBroker kafka = KafkaBroker.shared();

    @ParameterizedTest
    @ValueSource(strings = {"classic", "consumer"})
    void bytesCountOnceAlthoughNoPollReturnsARecord(String protocol) {
        String topic = "t" + UUID.randomUUID();
        kafka.create(topic, 1);
        Map<String, Object> settings = Map.of("bootstrap.servers", kafka.address(), "group.protocol", protocol);
        try (KafkaConsumer<ByteBuffer, ByteBuffer> consumer =
                new KafkaConsumer<>(settings, new ByteBufferDeserializer(), new ByteBufferDeserializer())) {
            IncomingBytes incoming = new IncomingBytes(consumer);

            assertThat(consumer.partitionsFor(topic)).hasSize(1);

            assertThat(incoming.haveCome()).isTrue();
            assertThat(incoming.haveCome()).isFalse();
        }
    }
}
