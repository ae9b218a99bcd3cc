package dev.firn.record.decode;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.firn.model.schema.FieldRules;
import dev.firn.record.column.TargetTable;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.SingleRecordReader;
import dev.firn.record.format.avro.AvroContainerReader;
import dev.firn.record.format.avro.AvroInput;
import dev.firn.record.format.avro.CompiledAvroSchema;
import dev.firn.record.format.csv.CsvRecordReader;
import dev.firn.record.format.json.JsonReader;
import dev.firn.record.format.json.JsonScanner;
import dev.firn.record.format.json.NdjsonReader;
import dev.firn.record.format.json.Quoting;
import dev.firn.record.format.otlp.OtlpReader;
import dev.firn.record.format.otlp.OtlpSignal;
import dev.firn.record.format.parquet.ParquetRecordReader;
import dev.firn.record.format.postgres.CopyColumns;
import dev.firn.record.format.postgres.CopyTextReader;
import dev.firn.record.format.protobuf.CompiledProtobufSchema;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Picks the parser for each message. Thread-safe. */
final class RecordReaders {
    // How much deeper than its record a memo may nest.
    private static final int MEMO_DEPTH = 2;
    private static final Schema NO_COLUMNS = new Schema();
    private static final int CACHED_SCHEMA_BYTES = 16 << 20;
    private static final int CACHED_CONTEXT_CHARS = 1 << 20;

    private final Limits limits;
    private final LoadingCache<String, CompiledAvroSchema> avroSchemas;
    private final LoadingCache<String, CompiledProtobufSchema> protobufSchemas;
    private final LoadingCache<String, List<Type>> writerTypes;
    private final LoadingCache<String, CopyColumns> copyColumns = Caffeine.newBuilder()
            .maximumWeight(CACHED_CONTEXT_CHARS)
            .<String, CopyColumns>weigher((context, columns) -> context.length())
            .executor(Runnable::run)
            .build(CopyColumns::parse);

    RecordReaders(Limits limits) {
        this.limits = limits;
        this.avroSchemas = Caffeine.newBuilder()
                .maximumWeight(CACHED_SCHEMA_BYTES)
                .<String, CompiledAvroSchema>weigher((text, schema) -> schema.weight())
                .executor(Runnable::run)
                .build(text -> new CompiledAvroSchema(text, limits));
        this.protobufSchemas = Caffeine.newBuilder()
                .maximumWeight(CACHED_SCHEMA_BYTES)
                .<String, CompiledProtobufSchema>weigher((text, schema) -> schema.weight())
                .executor(Runnable::run)
                .build(text -> new CompiledProtobufSchema(text, limits));
        this.writerTypes = Caffeine.newBuilder()
                .maximumWeight(CACHED_CONTEXT_CHARS)
                .<String, List<Type>>weigher((context, types) -> context.length())
                .executor(Runnable::run)
                .build(TypedJson::writerTypes);
    }

    /** Opens a message for a table with these rules. The memory is for the parser's own buffers, until the last record. */
    RecordReader open(Payload message, TargetTable table, FieldRules rules, Tape tape, ScopedReservation memory) {
        if (!rules.masksAny()) {
            return open(message, table.schema(), tape, memory);
        }
        RecordReader reader = open(message, table.schema(), rules::masks, Quoting.NOTHING, tape, memory);
        if (reader instanceof CsvRecordReader csv
                && rules.hashesAny()
                && !table.schema().columns().isEmpty()) {
            // Values that were taken for names would be stored as they are, and so would those below them.
            csv.requireKnownName(name -> rules.masks(name)
                    || table.schema().asStruct().caseInsensitiveField(rules.columnNameOf(name.strip())) != null);
        }
        return reader;
    }

    /** The same for a message of which only the key is wanted. */
    RecordReader open(Payload message, Schema table, Tape tape, ScopedReservation memory) {
        return open(message, table, name -> false, Quoting.CHARACTER, tape, memory);
    }

    /** The same for a message whose tables are not known yet, any of which may mask a field. */
    RecordReader openForRouting(Payload message, Tape tape, ScopedReservation memory) {
        return open(message, NO_COLUMNS, name -> false, Quoting.NOTHING, tape, memory);
    }

    private RecordReader open(
            Payload message,
            Schema table,
            Predicate<String> isIgnored,
            Quoting quoting,
            Tape tape,
            ScopedReservation memory) {
        return switch (message.format()) {
            case JSON -> new JsonReader(message, tape, limits.depth(), quoting);
            case NDJSON ->
                NdjsonReader.isIndentedJson(message)
                        ? new JsonReader(message, tape, limits.depth(), quoting)
                        : new NdjsonReader(message, tape, limits.depth(), quoting);
            case UNREADABLE ->
                new SingleRecordReader(
                        message,
                        () -> tape.reject(Objects.requireNonNullElse(message.context(), "Cannot read this message")));
            case CSV, TSV ->
                new CsvRecordReader(
                        detached(message, memory), CsvRecordReader.senderColumns(table), isIgnored, tape, memory);
            case AVRO -> new AvroContainerReader(detached(message, memory), tape, avroSchemas::get, limits, memory);
            case PARQUET -> new ParquetRecordReader(detached(message, memory), tape, avroSchemas::get, limits, memory);
            case OTLP_LOGS -> new OtlpReader(OtlpSignal.LOGS, message, tape, limits, memory);
            case OTLP_TRACES -> new OtlpReader(OtlpSignal.TRACES, message, tape, limits, memory);
            case OTLP_METRICS -> new OtlpReader(OtlpSignal.METRICS, message, tape, limits, memory);
            case PROTOBUF ->
                new SingleRecordReader(
                        message,
                        () -> protobufSchemas
                                .get(Objects.requireNonNullElse(message.context(), ""))
                                .read(message, tape, memory));
            case TYPED_JSON, TRANSFORM_MEMO, TRANSFORMED_ROW ->
                new SingleRecordReader(
                        message,
                        () -> TypedJson.read(
                                message,
                                writerTypes.get(Objects.requireNonNullElse(message.context(), "")),
                                tape,
                                limits.depth() + (message.format() == InputFormat.TRANSFORM_MEMO ? MEMO_DEPTH : 0),
                                memory));
            case AVRO_RECORD -> new SingleRecordReader(message, () -> readAvro(message, tape));
            case POSTGRES_COPY ->
                new CopyTextReader(message, copyColumns.get(Objects.requireNonNullElse(message.context(), "")), tape);
        };
    }

    /** The schema of a single record that is Avro, or was before it became a dead letter. */
    static @Nullable String avroSchemaOf(Payload record) {
        return switch (record.format()) {
            case AVRO_RECORD -> record.context();
            case TYPED_JSON -> TypedJson.avroSchema(record);
            default -> null;
        };
    }

    private static Payload detached(Payload message, ScopedReservation memory) {
        memory.grow(message.length() == message.array().length ? 0 : message.length());
        return message.detached();
    }

    private void readAvro(Payload message, Tape tape) {
        CompiledAvroSchema schema = avroSchemas.get(Objects.requireNonNullElse(message.context(), ""));
        AvroInput in = new AvroInput(message.array(), message.from(), message.to());
        try {
            schema.read(in, tape);
            if (in.remaining() > 0) {
                throw new MalformedInputException(in.remaining() + " bytes are left after it");
            }
        } catch (MalformedInputException e) {
            tape.reject("Invalid Avro record: " + e.reason() + ". Send it with the schema that wrote it");
        }
    }

    /** Adds the fields of a JSON object to the record on the tape. */
    void addFields(byte[] object, Tape tape) {
        try {
            if (tape.isValidObject()) {
                new JsonScanner(tape, Payload.of(InputFormat.JSON, object), limits.depth(), false, Quoting.CHARACTER)
                        .moreFields();
            }
        } catch (MalformedInputException e) {
            tape.reject("Invalid JSON in the fields that are added to each record: " + e.reason());
        }
    }
}
