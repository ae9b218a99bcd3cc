package dev.firn.table.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Dead letters as rows of a dead-letter table. */
final class DeadLetterSchema {
    static final String ID = "id";
    static final String REASON = "reason";
    static final String RECEIVED_AT = "received_at";
    static final String CONTEXT = "context";
    // Ends the format of a row without its own context, so that a Firn that knows no context_id refuses to replay it.
    private static final String SHARED = "+shared";
    // The same for a row with an operation, envelope, key or arrival, which such a Firn would replay as an append.
    private static final String CHANGE = "+change";

    static final Types.NestedField CONTEXT_ID =
            optional(10, "context_id", Types.LongType.get(), "In place of a context, the id of the row that holds it");
    static final Schema SCHEMA = new Schema(
            required(1, ID, Types.LongType.get(), "Rises in the order of arrival"),
            required(2, "payload", Types.BinaryType.get(), "The record's own bytes"),
            required(3, "reason", Types.StringType.get()),
            optional(4, "field", Types.StringType.get()),
            required(5, "origin", Types.StringType.get()),
            required(6, "received_at", Types.TimestampType.withZone()),
            required(7, "format", Types.StringType.get()),
            optional(8, CONTEXT, Types.StringType.get(), "The payload's CSV header or Avro schema"),
            optional(9, "extra_fields", Types.BinaryType.get(), "A JSON object of fields that the route adds"),
            CONTEXT_ID,
            optional(11, "operation", Types.StringType.get(), "What the record was to do to an upsert table"),
            optional(12, "envelope", Types.StringType.get()),
            optional(13, "key", Types.BinaryType.get(), "The key of its Kafka message"),
            optional(14, "key_format", Types.StringType.get()),
            optional(15, "key_context", Types.StringType.get()),
            optional(16, "arrival", Types.LongType.get(), "Its place among the changes of an upsert table"));

    private DeadLetterSchema() {}

    /** Whether older tables get this column later, and with the id that is free then. */
    private static boolean isLater(Types.NestedField column) {
        return column.fieldId() >= CONTEXT_ID.fieldId();
    }

    /** Rejects a table whose columns another engine has changed, other than by adding optional ones. */
    static void requireOurs(String table, Schema schema) {
        ValidationException.check(
                SCHEMA.columns().stream().allMatch(ours -> {
                    Types.NestedField theirs = schema.findField(ours.name());
                    return isLater(ours)
                            ? theirs == null || theirs.type().equals(ours.type())
                            : theirs != null
                                    && theirs.fieldId() == ours.fieldId()
                                    && theirs.type().equals(ours.type());
                }),
                "Cannot keep dead letters in %s, whose columns were changed: rename or drop that table",
                table);
    }

    /** Adds the columns that older tables lack. */
    static void upgrade(Table table) {
        List<Types.NestedField> missing = SCHEMA.columns().stream()
                .filter(column -> table.schema().findField(column.name()) == null)
                .toList();
        if (!missing.isEmpty()) {
            UpdateSchema update = table.updateSchema();
            missing.forEach(column -> update.addColumn(column.name(), column.type(), column.doc()));
            update.commit();
        }
    }

    /** A table's schema without the columns that other engines have added. */
    static Schema project(Schema table) {
        return table.select(
                SCHEMA.columns().stream().map(Types.NestedField::name).toList());
    }

    /** Adds a row, which gets the letter's context only if {@code contextHolder} is its own id. */
    static void add(ColumnBatch batch, DeadLetter.Numbered numbered, long contextHolder) {
        DeadLetter letter = numbered.letter();
        int row = batch.root().add(batch.rows());
        ((LongVector) column(batch, ID)).add(row, numbered.id());
        add(batch, row, "payload", letter.raw().bytes());
        add(batch, row, "reason", letter.reason());
        add(batch, row, "field", letter.field());
        add(batch, row, "origin", letter.origin());
        ((LongVector) column(batch, "received_at")).add(row, DateTimeUtil.microsFromInstant(letter.receivedAt()));
        String marks = (contextHolder == numbered.id() ? "" : SHARED) + (letter.isChange() ? CHANGE : "");
        add(batch, row, "format", label(letter.raw().format()) + marks);
        if (letter.isChange()) {
            addChange(batch, row, letter);
        }
        add(batch, row, "extra_fields", letter.raw().extraFields());
        if (contextHolder == numbered.id()) {
            add(batch, row, CONTEXT, letter.raw().context());
        } else {
            ((LongVector) column(batch, CONTEXT_ID.name())).add(row, contextHolder);
        }
    }

    private static void addChange(ColumnBatch batch, int row, DeadLetter letter) {
        add(batch, row, "operation", letter.mode().operation().label());
        add(batch, row, "envelope", letter.mode().envelope().label());
        ((LongVector) column(batch, "arrival")).add(row, letter.arrival());
        Payload key = letter.key();
        if (key != null) {
            add(batch, row, "key", key.bytes());
            add(batch, row, "key_format", label(key.format()));
            add(batch, row, "key_context", key.context());
        }
    }

    static long id(ColumnBatch batch, int row) {
        return number(batch, row, ID);
    }

    static String reason(ColumnBatch batch, int row) {
        return Objects.requireNonNull(text(batch, row, REASON));
    }

    static long receivedMicros(ColumnBatch batch, int row) {
        return number(batch, row, RECEIVED_AT);
    }

    /** The id of the row that holds this row's context, or 0 if it needs no other. */
    static long contextId(ColumnBatch batch, int row) {
        return batch.schema().findField(CONTEXT_ID.name()) == null ? 0 : number(batch, row, CONTEXT_ID.name());
    }

    static @Nullable String context(ColumnBatch batch, int row) {
        return text(batch, row, CONTEXT);
    }

    /** A row's letter, with the context that the row itself holds. */
    static DeadLetter read(ColumnBatch batch, int row) {
        String format = Objects.requireNonNull(text(batch, row, "format"));
        boolean isChange = format.endsWith(CHANGE);
        Payload raw = new Payload(
                named(InputFormat.class, format.replace(SHARED, "").replace(CHANGE, "")),
                Objects.requireNonNull(bytes(batch, row, "payload")),
                context(batch, row),
                bytes(batch, row, "extra_fields"));
        return new DeadLetter(
                raw,
                Objects.requireNonNull(text(batch, row, "reason")),
                text(batch, row, "field"),
                Objects.requireNonNull(text(batch, row, "origin")),
                Instant.EPOCH.plus(number(batch, row, "received_at"), ChronoUnit.MICROS),
                isChange ? mode(batch, row) : ChangeMode.DEFAULT,
                isChange ? key(batch, row) : null,
                isChange ? number(batch, row, "arrival") : 0);
    }

    private static ChangeMode mode(ColumnBatch batch, int row) {
        return new ChangeMode(
                named(ChangeMode.Operation.class, text(batch, row, "operation")),
                named(ChangeMode.Envelope.class, text(batch, row, "envelope")));
    }

    private static @Nullable Payload key(ColumnBatch batch, int row) {
        byte[] key = bytes(batch, row, "key");
        return key == null
                ? null
                : new Payload(
                        named(InputFormat.class, text(batch, row, "key_format")),
                        key,
                        text(batch, row, "key_context"),
                        null);
    }

    private static String label(InputFormat format) {
        return format.name().toLowerCase(Locale.ROOT);
    }

    private static <E extends Enum<E>> E named(Class<E> type, @Nullable String label) {
        return Enum.valueOf(type, Objects.requireNonNull(label).toUpperCase(Locale.ROOT));
    }

    private static long number(ColumnBatch batch, int row, String name) {
        LongVector column = (LongVector) column(batch, name);
        int index = column.indexOf(row);
        return index < 0 ? 0 : column.values()[index];
    }

    private static byte @Nullable [] bytes(ColumnBatch batch, int row, String name) {
        BytesVector column = (BytesVector) column(batch, name);
        int index = column.indexOf(row);
        return index < 0 ? null : Arrays.copyOfRange(column.data(), column.start(index), column.end(index));
    }

    private static @Nullable String text(ColumnBatch batch, int row, String name) {
        byte[] bytes = bytes(batch, row, name);
        return bytes == null ? null : new String(bytes, UTF_8);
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
        List<Types.NestedField> columns = batch.schema().columns();
        int index = 0;
        while (!columns.get(index).name().equals(name)) {
            index++;
        }
        return batch.root().field(index);
    }
}
