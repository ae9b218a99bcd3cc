package dev.firn.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;

import dev.firn.format.InputFormat;
import dev.firn.format.Payload;
import dev.firn.vector.BytesVector;
import dev.firn.vector.ColumnBatch;
import dev.firn.vector.ColumnVector;
import dev.firn.vector.LongVector;
import java.nio.ByteBuffer;
import java.time.OffsetDateTime;
import java.util.Locale;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Dead letters as rows of a dead-letter table. */
final class DeadLetterSchema {
    static final String ID = "id";
    static final Schema SCHEMA = new Schema(
            required(1, ID, Types.LongType.get(), "Rises in the order of arrival"),
            required(2, "payload", Types.BinaryType.get(), "The record's own bytes"),
            required(3, "reason", Types.StringType.get()),
            optional(4, "field", Types.StringType.get()),
            required(5, "origin", Types.StringType.get()),
            required(6, "received_at", Types.TimestampType.withZone()),
            required(7, "format", Types.StringType.get()),
            optional(8, "context", Types.StringType.get(), "The payload's CSV header or Avro schema"),
            optional(9, "extra_fields", Types.BinaryType.get(), "A JSON object of fields that the route adds"));

    private DeadLetterSchema() {}

    /** Rejects a table whose columns another engine has changed, other than by adding optional ones. */
    static void requireOurs(String table, Schema schema) {
        ValidationException.check(
                SCHEMA.columns().stream().allMatch(ours -> {
                    Types.NestedField theirs = schema.findField(ours.name());
                    return theirs != null
                            && theirs.fieldId() == ours.fieldId()
                            && theirs.type().equals(ours.type());
                }),
                "Cannot keep dead letters in %s, whose columns were changed: rename or drop that table",
                table);
    }

    static void add(ColumnBatch batch, long id, DeadLetter letter) {
        int row = batch.root().add(batch.rows());
        ((LongVector) column(batch, ID)).add(row, id);
        add(batch, row, "payload", letter.raw().bytes());
        add(batch, row, "reason", letter.reason());
        add(batch, row, "field", letter.field());
        add(batch, row, "origin", letter.origin());
        ((LongVector) column(batch, "received_at")).add(row, DateTimeUtil.microsFromInstant(letter.receivedAt()));
        add(batch, row, "format", letter.raw().format().name().toLowerCase(Locale.ROOT));
        add(batch, row, "context", letter.raw().context());
        add(batch, row, "extra_fields", letter.raw().extraFields());
    }

    static DeadLetter.Numbered read(Record row) {
        Payload raw = new Payload(
                InputFormat.valueOf(((String) row.getField("format")).toUpperCase(Locale.ROOT)),
                ByteBuffers.toByteArray((ByteBuffer) row.getField("payload")),
                (String) row.getField("context"),
                ByteBuffers.toByteArray((ByteBuffer) row.getField("extra_fields")));
        DeadLetter letter = new DeadLetter(
                raw,
                (String) row.getField("reason"),
                (String) row.getField("field"),
                (String) row.getField("origin"),
                ((OffsetDateTime) row.getField("received_at")).toInstant());
        return new DeadLetter.Numbered((Long) row.getField(ID), letter);
    }

    private static void add(ColumnBatch batch, int row, String name, @Nullable String text) {
        add(batch, row, name, text == null ? null : text.getBytes(UTF_8));
    }

    private static void add(ColumnBatch batch, int row, String name, byte @Nullable [] bytes) {
        if (bytes != null) {
            ((BytesVector) column(batch, name)).add(row, bytes, 0, bytes.length);
        }
    }

    private static ColumnVector column(ColumnBatch batch, String name) {
        return batch.root().field(SCHEMA.findField(name).fieldId() - 1);
    }
}
