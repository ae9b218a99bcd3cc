package dev.firn.record.decode;

import dev.firn.model.table.UpsertKey;
import dev.firn.record.column.TargetTable;
import dev.firn.record.debezium.ConnectRecord;
import dev.firn.record.debezium.MessageKey;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.SchemaIdPrefix;
import dev.firn.record.format.Utf8;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Reads the key of a Kafka message as fields of a record: those of an object, or the value of a key of one column. */
final class MessageKeyReader implements AutoCloseable {
    // An Avro key may be a bare value. Avro encodes that exactly like a record with one field, so each key is read as
    // the only field of such a record.
    private static final String AVRO_FIELD = "key";
    private static final String AVRO_RECORD =
            "{\"type\":\"record\",\"name\":\"firn.MessageKey\",\"fields\":[{\"name\":\"key\",\"type\":%s}]}";

    private final RecordReaders readers;
    private final Schema table;
    private final Types.@Nullable NestedField onlyColumn;
    private final Reservation memory;
    private final Tape parsed;
    private final ConnectRecord record;
    private @Nullable String avroSchema;
    private String avroRecord = "";

    /** The declared table, if any, says how a key without a schema is written. */
    MessageKeyReader(
            RecordReaders readers,
            TargetTable target,
            @Nullable TargetTable declared,
            Limits limits,
            Reservation memory) {
        List<Integer> ids = target.key().map(UpsertKey::fieldIds).orElse(List.of());
        this.readers = readers;
        this.table = target.schema();
        this.onlyColumn = ids.size() == 1 ? table.asStruct().field(ids.get(0)) : null;
        this.memory = memory;
        this.parsed = new Tape(memory).keepingRepeatedStarts();
        this.record = new ConnectRecord(parsed, declared, limits.depth(), memory);
    }

    /** Makes the key the record on the tape, or rejects that. */
    void read(Payload key, Tape row) {
        String problem = parse(key);
        record.begin(row);
        problem = problem == null ? addTo(row, key, true) : problem;
        if (problem != null) {
            row.reject("Cannot read the message's key: " + problem);
        }
    }

    /** The key's fields, if it is an object. They are valid until another key is read. */
    @Nullable
    MessageKey fieldsOf(Payload key) {
        return parse(key) == null && parsed.kind(valueOf(key)) == TokenType.OBJECT
                ? new MessageKey(parsed, valueOf(key))
                : null;
    }

    /** Adds those of the key's fields that the record on the tape lacks, if they can be read. */
    void addMissing(Payload key, Tape row) {
        if (parse(key) == null && (parsed.kind(valueOf(key)) == TokenType.OBJECT || row.after(0) == 1)) {
            addTo(row, key, false);
        }
    }

    @Override
    public void close() {
        record.close();
        parsed.close();
    }

    /** Returns what is wrong, or null. */
    private @Nullable String addTo(Tape row, Payload key, boolean typed) {
        String within = key.format() == InputFormat.AVRO_RECORD ? AVRO_FIELD : null;
        if (parsed.kind(valueOf(key)) == TokenType.OBJECT) {
            record.addFieldsTo(row, within, typed);
        } else if (onlyColumn != null) {
            record.addValueTo(row, within, onlyColumn.name());
        } else {
            return "it is %s, so send an object with the fields of the table's key"
                    .formatted(parsed.excerpt(valueOf(key)));
        }
        return null;
    }

    private int valueOf(Payload key) {
        return key.format() == InputFormat.AVRO_RECORD ? 2 : record.payload();
    }

    /** Returns what is wrong, or null. */
    private @Nullable String parse(Payload key) {
        boolean isFramed = SchemaIdPrefix.lengthIn(key) > 0 || (key.length() > 0 && key.array()[key.from()] == 0);
        boolean isAvro = key.format() == InputFormat.AVRO_RECORD;
        if (isAvro) {
            parseRecord(new Payload(key.format(), key.array(), key.from(), key.to(), avroRecord(key.context()), null));
            if (parsed.rejection() == null && parsed.after(0) == 1) {
                parsed.reject("it is null");
            }
        } else if (key.format() == InputFormat.JSON
                || (key.format() == InputFormat.UNREADABLE && key.length() > 0 && !isFramed)) {
            // A route's format describes only its values. Keys are often plain text, whatever that format is.
            parsePlain(new Payload(InputFormat.JSON, key.array(), key.from(), key.to(), null, null), isFramed);
        } else {
            parseRecord(key);
        }
        record.load(isAvro ? avroRecord : null);
        return parsed.rejection();
    }

    private void parsePlain(Payload key, boolean isFramed) {
        int first = key.length() == 0 ? 0 : key.array()[key.from()];
        boolean wantsBytes = onlyColumn != null
                && (onlyColumn.type().typeId() == Type.TypeID.BINARY
                        || onlyColumn.type().typeId() == Type.TypeID.FIXED);
        if ((first == '{' || (first == '"' && !wantsBytes)) && parseRecord(key)) {
            return;
        }
        int prefixBytes = wantsBytes ? 0 : SchemaIdPrefix.lengthBefore("{\"", key);
        if (prefixBytes > 0
                && parseRecord(
                        new Payload(InputFormat.JSON, key.array(), key.from() + prefixBytes, key.to(), null, null))) {
            return;
        }
        parsed.begin();
        if (wantsBytes) {
            parsed.add(TokenType.BINARY, key.array(), key.from(), key.to());
        } else if (isFramed || Utf8.firstInvalid(key.array(), key.from(), key.to()) >= 0) {
            parsed.reject("it is neither JSON nor text, so check the producer's serializer and the route's format");
        } else {
            parsed.add(TokenType.TEXT, key.array(), key.from(), key.to());
        }
    }

    /** Returns whether the bytes are one record. */
    private boolean parseRecord(Payload key) {
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            RecordReader records = readers.open(key, table, parsed, buffers);
            if (records.next()) {
                records.parse();
                if (!records.next()) {
                    return true;
                }
            }
            parsed.reject("it is not one record");
        } catch (MalformedInputException e) {
            parsed.reject(e.reason());
        }
        return false;
    }

    private String avroRecord(@Nullable String schema) {
        if (!Objects.equals(schema, avroSchema)) {
            avroSchema = schema;
            avroRecord = AVRO_RECORD.formatted(schema);
        }
        return avroRecord;
    }
}
