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
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Dead letters as rows of a dead-letter table that has all of today's columns: see {@link LetterTableMigration}. */
final class DeadLetterSchema {
    static final String ID = "id";
    static final String REASON = "reason";
    static final String RECEIVED_AT = "received_at";
    static final String CONTEXT = "context";
    static final String CONTEXT_ID = "context_id";
    static final String COMMIT = "commit_number";
    static final String PAYLOAD_FILE = "payload_file";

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
            optional(10, CONTEXT_ID, Types.LongType.get(), "In place of a context, the id of the row that holds it"),
            optional(11, "operation", Types.StringType.get(), "What the record was to do to an upsert table"),
            optional(12, "envelope", Types.StringType.get()),
            optional(13, "key", Types.BinaryType.get(), "The key of its Kafka message"),
            optional(14, "key_format", Types.StringType.get()),
            optional(15, "key_context", Types.StringType.get()),
            optional(16, "arrival", Types.LongType.get(), "Its place among the changes of an upsert table"),
            optional(17, COMMIT, Types.LongType.get(), "The firn.commit of the main table's snapshot that stored it"),
            optional(18, PAYLOAD_FILE, Types.StringType.get(), "The file in dead-letter-payloads that holds its bytes"),
            optional(
                    19,
                    "schema_subject",
                    Types.StringType.get(),
                    "The registry subject in which no schema was found for it"),
            optional(20, "key_schema_subject", Types.StringType.get()));

    private DeadLetterSchema() {}

    /** A table's schema without the columns that other engines have added. */
    static Schema project(Schema table) {
        return table.select(
                SCHEMA.columns().stream().map(Types.NestedField::name).toList());
    }

    /** A table's schema without the columns that hold or quote a record's values. */
    static Schema withoutValues(Schema table) {
        Set<String> withValues = Set.of("payload", REASON, "extra_fields", "key");
        return new Schema(table.columns().stream()
                .filter(column -> !withValues.contains(column.name()))
                .toList());
    }

    /** Adds a row. It holds the letter's context if {@code contextHolder} is its own id, and else refers to that row. */
    static void add(ColumnBatch batch, DeadLetter.Numbered numbered, long contextHolder) {
        DeadLetter letter = numbered.letter();
        int row = batch.root().add(batch.rows());
        ((LongVector) column(batch, ID)).add(row, numbered.id());
        add(batch, row, "payload", letter.raw().bytes());
        add(batch, row, "reason", letter.reason());
        add(batch, row, "field", letter.field());
        add(batch, row, "origin", letter.origin());
        ((LongVector) column(batch, "received_at")).add(row, DateTimeUtil.microsFromInstant(letter.receivedAt()));
        add(batch, row, "format", label(letter.raw().format()));
        if (numbered.commit() != DeadLetter.UNKNOWN_COMMIT) {
            ((LongVector) column(batch, COMMIT)).add(row, numbered.commit());
        }
        add(batch, row, PAYLOAD_FILE, letter.payloadFile());
        add(batch, row, "schema_subject", StoredCauses.schemaSubject(letter.raw()));
        if (letter.isChange()) {
            addChange(batch, row, letter);
        }
        add(batch, row, "extra_fields", letter.raw().extraFields());
        if (contextHolder == numbered.id()) {
            add(batch, row, CONTEXT, letter.raw().context());
        } else {
            ((LongVector) column(batch, CONTEXT_ID)).add(row, contextHolder);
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
            add(batch, row, "key_schema_subject", StoredCauses.schemaSubject(key));
        }
    }

    static long id(ColumnBatch batch, int row) {
        return number(batch, row, ID);
    }

    static long commit(ColumnBatch batch, int row) {
        return number(batch, row, COMMIT);
    }

    /** The name of the file that holds the row's payload, if one does. The batch needs that column, the commit and the reason. */
    static @Nullable String payloadFile(ColumnBatch batch, int row) {
        return commit(batch, row) == DeadLetter.UNKNOWN_COMMIT
                ? ReleasedLetters.payloadFile(Objects.requireNonNull(text(batch, row, REASON)))
                : text(batch, row, PAYLOAD_FILE);
    }

    static long receivedMicros(ColumnBatch batch, int row) {
        return number(batch, row, RECEIVED_AT);
    }

    /** The id of the row that holds this row's context, or 0 if it needs no other. */
    static long contextId(ColumnBatch batch, int row) {
        return number(batch, row, CONTEXT_ID);
    }

    static @Nullable String context(ColumnBatch batch, int row) {
        return text(batch, row, CONTEXT);
    }

    /** A row's letter, with the context that the row itself holds. */
    static DeadLetter.Numbered read(ColumnBatch batch, int row) {
        long commit = commit(batch, row);
        boolean isReleased = commit == DeadLetter.UNKNOWN_COMMIT;
        String format = Objects.requireNonNull(text(batch, row, "format"));
        Payload raw = new Payload(
                named(InputFormat.class, isReleased ? ReleasedLetters.format(format) : format),
                Objects.requireNonNull(bytes(batch, row, "payload")),
                context(batch, row),
                bytes(batch, row, "extra_fields"));
        DeadLetter letter = new DeadLetter(
                raw.withCause(StoredCauses.of(text(batch, row, "schema_subject"), text(batch, row, PAYLOAD_FILE))),
                Objects.requireNonNull(text(batch, row, "reason")),
                text(batch, row, "field"),
                Objects.requireNonNull(text(batch, row, "origin")),
                Instant.EPOCH.plus(number(batch, row, "received_at"), ChronoUnit.MICROS),
                mode(batch, row),
                key(batch, row),
                number(batch, row, "arrival"));
        return new DeadLetter.Numbered(id(batch, row), commit, isReleased ? ReleasedLetters.upgrade(letter) : letter);
    }

    private static ChangeMode mode(ColumnBatch batch, int row) {
        String operation = text(batch, row, "operation");
        return operation == null
                ? ChangeMode.DEFAULT
                : new ChangeMode(
                        named(ChangeMode.Operation.class, operation),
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
                                null)
                        .withCause(StoredCauses.of(text(batch, row, "key_schema_subject"), null));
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
