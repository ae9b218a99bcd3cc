package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.FieldRules;
import dev.firn.model.vector.RowChanges;
import dev.firn.record.column.TargetTable;
import dev.firn.record.debezium.ChangeEvents;
import dev.firn.record.debezium.ConnectRecord;
import dev.firn.record.debezium.MessageKey;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.debezium.SchemaRuns;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordAction;
import dev.firn.record.format.RecordReader;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads a message as its {@link ChangeMode} says: it finds each record's action, and leaves the row on the tape. */
final class ChangeReader implements AutoCloseable {
    private final RecordReaders readers;
    private final TargetTable target;
    private final Messages messages;
    private final Tape tape;
    private final Limits limits;
    private final Reservation memory;
    private final Map<ChangeMode.Envelope, MessageKeyReader> keys = new EnumMap<>(ChangeMode.Envelope.class);
    private final SchemaRuns sourceSchemas;
    private @Nullable Debezium debezium;

    // The fields below describe the message that was opened last.
    private int index;
    private ChangeMode mode = ChangeMode.DEFAULT;
    private boolean isKeyParsed;
    private @Nullable MessageKey keyFields;
    private boolean isAvro;
    private @Nullable String avroSchema;

    /** The state for reading Debezium events. It is created on first use, because most batches have none. */
    private record Debezium(Tape parsed, ConnectRecord event, ChangeEvents events, Set<ByteBuffer> keyNames) {}

    ChangeReader(
            RecordReaders readers,
            TargetTable target,
            Messages messages,
            Tape tape,
            Limits limits,
            Reservation memory) {
        this.readers = readers;
        this.target = target;
        this.messages = messages;
        this.tape = tape;
        this.limits = limits;
        this.memory = memory;
        this.sourceSchemas = new SchemaRuns(memory);
    }

    /** Begins a message, and returns the tape onto which its records are to be parsed. */
    Tape begin(int message, Payload payload) {
        index = message;
        isKeyParsed = false;
        mode = messages.mode(message);
        isAvro = payload.format() == InputFormat.AVRO || payload.format() == InputFormat.AVRO_RECORD;
        avroSchema = RecordReaders.avroSchemaOf(payload);
        return hasEnvelope() ? debezium().parsed : tape;
    }

    /** What the record that has just been parsed does. */
    RecordAction actionOf(RecordReader records) {
        return switch (mode.operation()) {
            case APPEND -> hasEnvelope() ? unwrap(records, debezium()) : RecordAction.INSERT;
            case UPSERT -> RecordAction.UPSERT;
            case PATCH -> RecordAction.PATCH;
            case MOVE -> RecordAction.MOVE;
            case DELETE -> RecordAction.DELETE;
            case TRUNCATE -> RecordAction.TRUNCATE;
            case TOMBSTONE -> hasEnvelope() ? readTombstone(debezium()) : RecordAction.DELETE;
        };
    }

    /** Makes the key of the message that was opened last the record on the tape, or rejects that. */
    void readKey() {
        Payload key = messages.messageKey(index);
        if (key == null) {
            tape.reject("Cannot delete by a tombstone that has no message key: give it the key of its row");
        } else if (!readDocumentId()) {
            keys().read(key, tape);
        }
    }

    /** Whether the record on the tape is an update that gives its row another key. */
    boolean changesKey(RecordAction action) {
        return (action == RecordAction.UPSERT || action == RecordAction.PATCH)
                && hasEnvelope()
                && debezium().events.changesKey();
    }

    /** For an update that changes its row's key: puts the row before it on the tape. */
    void readFormerRow() {
        debezium().events.readBefore();
    }

    /** Puts the row after it back. */
    void readNewRow() {
        readEvent(debezium());
    }

    /** What the change events so far say of their source table. */
    List<SchemaRun> sourceSchemas() {
        return sourceSchemas.all();
    }

    @Override
    public void close() {
        keys.values().forEach(MessageKeyReader::close);
        if (debezium != null) {
            debezium.events.close();
            debezium.event.close();
            debezium.parsed.close();
        }
    }

    private boolean hasEnvelope() {
        return mode.envelope() != ChangeMode.Envelope.NONE;
    }

    private RecordAction unwrap(RecordReader records, Debezium reader) {
        if (isAvro && avroSchema == null) {
            // An Avro container's schema is not in the payload's context, so take it from the record just read.
            avroSchema = records.raw().context();
        }
        reader.event.load(avroSchema);
        if (reader.events.isNull()) {
            boolean namesRow = messages.messageKey(index) != null && !reader.keyNames.isEmpty();
            RecordAction action = namesRow ? readTombstone(reader) : RecordAction.SKIP;
            readKey();
            return action;
        }
        return readEvent(reader);
    }

    private RecordAction readEvent(Debezium reader) {
        Payload key = messages.messageKey(index);
        MessageKey fields = keyFields();
        RecordAction action = reader.events.read(fields, messages.position(index));
        if (action == RecordAction.TRUNCATE) {
            // A truncate has no message key, so it can arrive before the event that gives the table its columns and
            // key. There is nothing to truncate then.
            return target.schema().columns().isEmpty() ? RecordAction.SKIP : action;
        }
        if (action == RecordAction.SKIP || tape.rejection() != null) {
            return action;
        }
        report(reader, fields);
        if (key != null && !hasAll(reader.keyNames) && (fields == null || !reader.events.addDocumentId(fields))) {
            keys().addMissing(key, tape);
        }
        return action;
    }

    private RecordAction readTombstone(Debezium reader) {
        RecordAction action = reader.events.readTombstone(messages.position(index));
        if (action != RecordAction.SKIP) {
            report(reader, keyFields());
        }
        return action;
    }

    /**
     * Records what the event says of its source table. A replayed dead letter is left out, because it is old and may
     * describe a schema that has since changed.
     */
    private void report(Debezium reader, @Nullable MessageKey key) {
        if (messages.arrival(index) == RowChanges.NOT_REPLAYED) {
            reader.events.reportTo(sourceSchemas, key);
        }
    }

    /** Returns false unless the key is that of a MongoDB document. */
    private boolean readDocumentId() {
        MessageKey fields = hasEnvelope() ? keyFields() : null;
        return fields != null && debezium().events.readDocumentId(fields);
    }

    /** The fields of the message's key, if that is an object. */
    private @Nullable MessageKey keyFields() {
        if (!isKeyParsed) {
            Payload key = messages.messageKey(index);
            keyFields = key == null ? null : keys().fieldsOf(key);
            isKeyParsed = true;
        }
        return keyFields;
    }

    private boolean hasAll(Set<ByteBuffer> names) {
        int found = 0;
        for (int name = 1; found < names.size() && name < tape.after(0); name = tape.after(name + 1)) {
            found += names.contains(ByteBuffer.wrap(tape.bytes(name), tape.from(name), tape.length(name))) ? 1 : 0;
        }
        return found == names.size();
    }

    private MessageKeyReader keys() {
        return keys.computeIfAbsent(
                mode.envelope(),
                envelope -> new MessageKeyReader(readers, target, hasEnvelope() ? target : null, limits, memory));
    }

    private Debezium debezium() {
        if (debezium == null) {
            Tape parsed = new Tape(memory).keepingRepeatedStarts();
            ConnectRecord event = new ConnectRecord(parsed, target, limits.depth(), memory);
            FieldRules rules = new FieldRules(target.properties());
            Set<ByteBuffer> keyNames = target.key().stream()
                    .flatMap(key -> key.fieldIds().stream())
                    .map(id -> Objects.requireNonNull(target.schema().findColumnName(id)))
                    .map(column -> ByteBuffer.wrap(rules.sentSpellingOf(column).getBytes(UTF_8)))
                    .collect(Collectors.toSet());
            debezium = new Debezium(
                    parsed, event, new ChangeEvents(event, tape, target, limits.depth(), memory), keyNames);
        }
        return debezium;
    }
}
