package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.testing.KafkaBroker;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.UpdateProperties;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.springframework.core.io.ClassPathResource;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** Reads on from the offsets that a release stored in a base and in a table routed from it. Never regenerate them. */
class ReleasedOffsetsTest extends KafkaFixture {
    private static final String SAMPLE_TOPIC_ID = "OPyJr3ceQVK760pwpnuriw";
    private static final String ROUTED = TABLE + "_a";

    @Test
    void routeGoesOnWhereTheyStandAndItsTombstonesFindTheRoutedTable() throws IOException {
        kafka.create(name, 4);
        observer.declare(TABLE, "{}");
        observer.declare(ROUTED, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        observer.append(ROUTED, "{\"id\":7}");
        adoptTheSample();
        kafka.send(Stream.of(
                record(0, 0),
                record(1, 1),
                record(0, 2),
                new ProducerRecord<>(name, 0, "7".getBytes(UTF_8), null),
                record(0, 3)));

        start(ROUTE + "route-by=kind");

        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 4L, 1, 1L, 2, 0L, 3, 0L)));
        assertThat(ids(ROUTED)).containsExactly(3);
        assertThat(positions()).extracting(at -> at.metadata().leaderEpoch()).startsWith(0, OffsetMetadata.NO_EPOCH);
    }

    private void adoptTheSample() throws IOException {
        String topicId = KafkaBroker.get(
                        kafka.admin().describeTopics(List.of(name)).allTopicNames())
                .get(name)
                .topicId()
                .toString();
        String json = new ClassPathResource("released/kafka-offsets.json").getContentAsString(UTF_8);
        JsonMapper.shared()
                .readValue(
                        json.replace(SAMPLE_TOPIC_ID, topicId),
                        new TypeReference<Map<String, Map<String, String>>>() {})
                .forEach((table, properties) -> {
                    store.table(table).newAppend().set("firn.commit", "1").commit();
                    UpdateProperties update = store.table(table).updateProperties();
                    properties.forEach(update::set);
                    update.commit();
                });
    }

    private ProducerRecord<byte[], byte[]> record(int partition, int id) {
        return KafkaBroker.record(name, partition, "{\"id\":%d,\"kind\":\"a\"}".formatted(id));
    }
}
