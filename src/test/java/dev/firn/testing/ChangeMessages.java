package dev.firn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.IcebergValues;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.StructVector;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.table.dedup.SourceId;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Messages for an upsert table, and what decoding makes of them. In their text, single quotes stand for double ones. */
public final class ChangeMessages {
    private final MessageArena messages;

    public ChangeMessages(ChangeMode mode) {
        this.messages = new MessageArena(MessageChanges.withKeys(mode));
    }

    /** Lines of JSON, as one message. */
    public static ChangeMessages of(ChangeMode.Operation operation, String... lines) {
        return new ChangeMessages(ChangeMode.of(operation))
                .add(null, Payload.of(InputFormat.NDJSON, bytes(String.join("\n", lines))));
    }

    /** Adds a Kafka message, whose key or value may be null. */
    public ChangeMessages add(String key, String value) {
        return add(
                key == null ? null : Payload.of(InputFormat.JSON, bytes(key)),
                value == null ? null : Payload.of(InputFormat.JSON, bytes(value)));
    }

    public ChangeMessages add(Payload key, Payload value) {
        addTo(messages.changes().keys(), key);
        addTo(messages, value);
        return this;
    }

    public MessageArena arena() {
        return messages;
    }

    public SourceBatch batch() {
        return new SourceBatch(
                TableName.parse("shop.orders"),
                new TopicOrigin(new SourceId("kafka", "id", "orders"), false),
                Instant.EPOCH,
                messages,
                Map.of(),
                List.of(),
                ErrorPolicy.DEAD_LETTER,
                Pace.PROMPT);
    }

    /** Each row as its kind and its values, such as {@code PATCH {id=1} of id, note}. */
    public static List<String> rowsOf(DecodeResult decoded) {
        RowChanges changes = decoded.changes().changes();
        Schema schema = decoded.batch().schema();
        return IntStream.range(0, decoded.batch().rows())
                .mapToObj(row -> changes.kind(row) + " "
                        + text(schema.asStruct(), decoded.batch().root(), row)
                        + (changes.kind(row) == RowChanges.Kind.PATCH
                                ? " of " + names(schema, changes.given(row))
                                : ""))
                .toList();
    }

    private static String names(Schema schema, Set<Integer> ids) {
        return ids.stream().map(schema::findColumnName).sorted().collect(Collectors.joining(", "));
    }

    private static String text(Type type, ColumnVector vector, int slot) {
        int index = vector == null ? -1 : vector.indexOf(slot);
        if (index < 0) {
            return null;
        }
        if (vector instanceof StructVector struct) {
            List<Types.NestedField> fields = type.asStructType().fields();
            StringJoiner text = new StringJoiner(", ", "{", "}");
            for (int position = 0; position < fields.size(); position++) {
                String value = text(fields.get(position).type(), struct.filled(position), index);
                if (value != null) {
                    text.add(fields.get(position).name() + "=" + value);
                }
            }
            return text.toString();
        }
        if (vector instanceof RepeatedVector repeated) {
            List<Types.NestedField> parts = type.asNestedType().fields();
            return IntStream.range(repeated.start(index), repeated.end(index))
                    .mapToObj(inner -> IntStream.range(0, parts.size())
                            .mapToObj(part -> text(parts.get(part).type(), repeated.part(part), inner))
                            .collect(Collectors.joining(":")))
                    .collect(Collectors.joining(", ", "[", "]"));
        }
        return Transforms.identity().toHumanString(type, IcebergValues.get(type, vector, index));
    }

    private static void addTo(MessageArena arena, Payload payload) {
        if (payload == null) {
            arena.add(InputFormat.JSON, null, null, 0, arena.size(), MessageArena.NO_TIMESTAMP);
        } else {
            arena.add(payload, null, MessageArena.NO_TIMESTAMP);
        }
    }

    private static byte[] bytes(String text) {
        return text.replace('\'', '"').getBytes(UTF_8);
    }
}
