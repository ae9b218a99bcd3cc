package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.model.schema.ColumnDefinition;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;

/** The columns that say which Kafka message a row came from. They are declared, as inference would go by the first keys. */
final class KafkaMetadataColumns {
    static final List<ColumnDefinition> ALL = Arrays.stream(MetadataColumn.values())
            .map(each -> new ColumnDefinition(each.column, each.type, null, null, null, null, null))
            .toList();

    static final String KEY = "_kafka_key";

    private static final long MAX_MILLIS = Long.MAX_VALUE / 1000;

    private enum MetadataColumn {
        TOPIC("_kafka_topic", "string"),
        PARTITION("_kafka_partition", "int"),
        OFFSET("_kafka_offset", "long"),
        TIMESTAMP("_kafka_timestamp", "timestamptz"),
        KEY(KafkaMetadataColumns.KEY, "binary");

        final String column;
        final String type;

        @SuppressWarnings("ImmutableEnumChecker") // Only tapes see the array, and they do not write to it.
        final byte[] bytes;

        MetadataColumn(String column, String type) {
            this.column = column;
            this.type = type;
            this.bytes = column.getBytes(UTF_8);
        }
    }

    private KafkaMetadataColumns() {}

    /** Adds a message's values as typed fields of the object on the tape. */
    @SuppressWarnings("ByteBufferBackingArray") // A key wraps a whole chunk.
    static void addTo(Tape tape, String topic, MessageArena messages, int message) {
        tape.addName(MetadataColumn.TOPIC.bytes, 0);
        tape.add(TokenType.TEXT, topic);
        tape.addName(MetadataColumn.PARTITION.bytes, 0);
        tape.add(TokenType.INTEGER, messages.partition(message));
        tape.addName(MetadataColumn.OFFSET.bytes, 0);
        tape.add(TokenType.INTEGER, messages.offset(message));
        long millis = messages.timestamp(message);
        if (millis >= 0) {
            tape.addName(MetadataColumn.TIMESTAMP.bytes, 0);
            if (millis <= MAX_MILLIS) {
                tape.add(TokenType.INSTANT, millis * 1000);
            } else {
                tape.add(TokenType.TEXT, Instant.ofEpochMilli(millis).toString());
            }
        }
        ByteBuffer key = messages.key(message);
        if (key != null) {
            tape.addName(MetadataColumn.KEY.bytes, 0);
            tape.add(TokenType.BINARY, key.array(), key.position(), key.limit());
        }
        tape.end(0);
    }
}
