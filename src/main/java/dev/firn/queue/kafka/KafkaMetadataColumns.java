package dev.firn.queue.kafka;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firn.schema.ColumnDefinition;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** The columns that say which message a row came from. They are declared, as inference would go by the first keys. */
final class KafkaMetadataColumns {
    private static final List<Map.Entry<String, String>> TYPES = List.of(
            Map.entry("_kafka_topic", "string"),
            Map.entry("_kafka_partition", "int"),
            Map.entry("_kafka_offset", "long"),
            Map.entry("_kafka_timestamp", "timestamptz"),
            Map.entry("_kafka_key", "binary"));

    private KafkaMetadataColumns() {}

    static List<ColumnDefinition> missingFrom(Schema schema) {
        return TYPES.stream()
                .filter(column -> schema.caseInsensitiveFindField(column.getKey()) == null)
                .map(column -> new ColumnDefinition(column.getKey(), column.getValue(), null, null, null))
                .toList();
    }

    /** The columns' values as a JSON object. None needs escaping: Kafka allows no such character in a topic's name. */
    static byte[] of(ConsumerRecord<byte[], byte[]> record) {
        String timestamp = record.timestamp() < 0
                ? ""
                : ",\"_kafka_timestamp\":\"" + Instant.ofEpochMilli(record.timestamp()) + '"';
        String key = record.key() == null
                ? ""
                : ",\"_kafka_key\":\"" + Base64.getEncoder().encodeToString(record.key()) + '"';
        return ("{\"_kafka_topic\":\"" + record.topic() + "\",\"_kafka_partition\":" + record.partition()
                        + ",\"_kafka_offset\":" + record.offset() + timestamp + key + '}')
                .getBytes(US_ASCII);
    }
}
