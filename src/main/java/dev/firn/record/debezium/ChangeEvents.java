package dev.firn.record.debezium;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.column.TargetTable;
import dev.firn.record.format.RecordAction;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeValues;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Reservation;
import java.util.Set;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Reads Debezium's change events, in their envelope or as ExtractNewRecordState and ExtractNewDocumentState leave them. */
public final class ChangeEvents implements AutoCloseable {
    private static final String DELETED = "__deleted";
    private static final String BEFORE = "before";
    private static final String AFTER = "after";

    private final ConnectRecord event;
    private final Tape in;
    private final Tape row;
    private final Mirror mirror;
    private final ConnectValues values;
    private final RowLayouts layouts;
    private final MongoDocuments documents;
    private final KeyNames keyNames = new KeyNames();

    // The next four fields describe the event that was read last.
    private SourcePosition position = SourcePosition.UNKNOWN;
    private SourceSchema schema = SourceSchema.UNKNOWN;
    private boolean partial;
    private boolean isDocument;

    /** Each event's row is put on the tape {@code row}. */
    public ChangeEvents(ConnectRecord event, Tape row, TargetTable target, int maxDepth, Reservation memory) {
        this.event = event;
        this.in = event.tape;
        this.row = row;
        this.mirror = new Mirror(target);
        this.values = new ConnectValues(in, row);
        this.layouts = new RowLayouts(event, mirror, memory);
        this.documents = new MongoDocuments(in, row, maxDepth, memory);
    }

    /** Whether the event that was loaded last is null, as a tombstone is when it is written out. */
    public boolean isNull() {
        return in.rejection() == null && in.kind(event.payload()) == TokenType.NULL;
    }

    /** Reads a tombstone in place of an event. It is a delete, or is skipped if it precedes the mirror's restart. */
    public RecordAction readTombstone(SourcePosition ofMessage) {
        begin(ofMessage);
        return isReplaced() ? RecordAction.SKIP : RecordAction.DELETE_ANY_VERSION;
    }

    /**
     * Puts the row of the event that was loaded last on the row tape, and returns what to do with it. If the event is
     * invalid, the row is marked as a bad record.
     */
    public RecordAction read(@Nullable MessageKey key, SourcePosition ofMessage) {
        begin(ofMessage);
        event.begin(row);
        int payload = event.payload();
        String rejection = in.rejection();
        if (rejection != null) {
            return reject(rejection);
        }
        if (in.kind(payload) != TokenType.OBJECT) {
            return reject("Cannot read %s as a Debezium event: send a JSON object".formatted(in.excerpt(payload)));
        }
        int deleted = Tokens.field(in, payload, DELETED);
        if (deleted == Tokens.ABSENT) {
            int op = Tokens.field(in, payload, "op");
            if (Tokens.is(in, op, TokenType.TEXT) && isEnvelope(payload)) {
                position = ofMessage.with(in, Tokens.field(in, payload, "source"), SourcePosition.Fields.OF_SOURCE);
                return isReplaced() ? RecordAction.SKIP : readEnvelope(payload, op);
            }
            if (isNotice(payload)) {
                return RecordAction.SKIP;
            }
        }
        position = ofMessage.with(in, payload, SourcePosition.Fields.UNWRAPPED);
        return isReplaced() ? RecordAction.SKIP : readUnwrapped(payload, deleted, key);
    }

    /** Adds what the last event or tombstone says of its source table. */
    public void reportTo(SchemaRuns runs, @Nullable MessageKey key) {
        Set<String> names = key == null
                ? Set.of()
                : key.onlyId() != Tokens.ABSENT && (isDocument || mirror.isKeyedByDocumentId())
                        ? Set.of(MongoDocuments.ID)
                        : keyNames.of(key);
        runs.add(schema, names, position, () -> in.toJson(event.payload()));
    }

    /** Gives the row on the tape its {@code _id}, and returns true, if the message key names a MongoDB document. */
    public boolean addDocumentId(MessageKey key) {
        if (namesDocument(key)) {
            documents.addId(key);
        }
        return namesDocument(key);
    }

    /** Makes the {@code _id} alone the row on the tape, and returns true, if the message key names a MongoDB document. */
    public boolean readDocumentId(MessageKey key) {
        if (namesDocument(key)) {
            event.begin(row);
        }
        return addDocumentId(key);
    }

    /** Whether the last event is an update whose rows before and after differ in a column of the table's key. */
    public boolean changesKey() {
        int payload = event.payload();
        int before = Tokens.field(in, payload, BEFORE);
        int after = Tokens.field(in, payload, AFTER);
        if (!Tokens.is(in, before, TokenType.OBJECT) || !Tokens.isText(in, Tokens.field(in, payload, "op"), "u")) {
            return false;
        }
        boolean differs = false;
        for (String column : mirror.key()) {
            int old = keyValue(before, column);
            int next = keyValue(after, column);
            if (old == Tokens.ABSENT || next == Tokens.ABSENT) {
                return false;
            }
            differs |= !TapeValues.areSame(in, old, in, next);
        }
        return differs;
    }

    /** Puts the row as it was before the last event on the tape. */
    public void readBefore() {
        event.begin(row);
        copy(Tokens.field(in, event.payload(), BEFORE), BEFORE, name -> true);
    }

    @Override
    public void close() {
        layouts.close();
        documents.close();
    }

    private void begin(SourcePosition ofMessage) {
        position = ofMessage;
        schema = SourceSchema.UNKNOWN;
        partial = false;
        isDocument = false;
    }

    private boolean namesDocument(MessageKey key) {
        return key.onlyId() != Tokens.ABSENT
                && (mirror.isKeyedByDocumentId() || (isDocument && mirror.key().isEmpty()));
    }

    /** Whether the table has been started again from a snapshot that is newer than the event. */
    private boolean isReplaced() {
        return position.precedes(mirror.source().start());
    }

    private boolean isEnvelope(int payload) {
        return isObject(payload, AFTER) || isObject(payload, BEFORE) || isObject(payload, "source");
    }

    /** Whether it is a heartbeat, the start or end of a transaction, or a change of a schema. */
    private boolean isNotice(int payload) {
        int status = Tokens.field(in, payload, "status");
        return (has(payload, "ts_ms") && Tokens.fieldCount(in, payload) == 1)
                || ((Tokens.isText(in, status, "BEGIN") || Tokens.isText(in, status, "END"))
                        && has(payload, "event_count")
                        && has(payload, "data_collections"))
                || (has(payload, "tableChanges") && isObject(payload, "source"));
    }

    private RecordAction readEnvelope(int payload, int op) {
        isDocument = Tokens.isText(in, Tokens.field(in, Tokens.field(in, payload, "source"), "connector"), "mongodb");
        return switch (in.name(op)) {
            case "r", "c", "u" -> readAfter(payload, op);
            case "d" -> {
                int before = Tokens.field(in, payload, BEFORE);
                if (Tokens.is(in, before, TokenType.OBJECT)) {
                    noteSchemaOfDelete(copy(before, BEFORE, name -> true));
                } else if (Tokens.is(in, before, TokenType.TEXT)) {
                    documents.add(before);
                }
                // Under PostgreSQL's default replica identity, "before" has zeros in place of all but the key.
                yield RecordAction.DELETE_ANY_VERSION;
            }
            case "t" -> RecordAction.TRUNCATE;
            case "m" -> RecordAction.SKIP;
            default -> reject("Invalid op %s in a Debezium event: send r, c, u, d or t".formatted(in.excerpt(op)));
        };
    }

    private RecordAction readAfter(int payload, int op) {
        int after = Tokens.field(in, payload, AFTER);
        if (Tokens.is(in, after, TokenType.OBJECT)) {
            // A snapshot reads whole rows.
            boolean isSnapshot = Tokens.isText(in, op, "r");
            SourceSchema sent = copy(after, AFTER, name -> isSnapshot || isAvailable(name));
            schema = isDocument ? SourceSchema.UNKNOWN : sent;
        } else if (Tokens.is(in, after, TokenType.TEXT)) {
            isDocument = true;
            documents.add(after);
        } else if (isObject(payload, "updateDescription")) {
            return documents.addUpdate(Tokens.field(in, payload, "updateDescription"));
        } else {
            return reject("Cannot store a Debezium event that has no row in \"after\": send the row there");
        }
        return partial ? RecordAction.PATCH : Tokens.isText(in, op, "u") ? RecordAction.UPSERT : RecordAction.INSERT;
    }

    private RecordAction readUnwrapped(int payload, int deleted, @Nullable MessageKey key) {
        boolean isBoolean = Tokens.is(in, deleted, TokenType.BOOLEAN);
        boolean isDelete = isBoolean ? in.number(deleted) != 0 : Tokens.isText(in, deleted, "true");
        if (deleted != Tokens.ABSENT
                && !isBoolean
                && !isDelete
                && !Tokens.isText(in, deleted, "false")
                && in.kind(deleted) != TokenType.NULL) {
            return reject("Invalid %s %s: send true or false".formatted(DELETED, in.excerpt(deleted)));
        }
        isDocument = has(payload, MongoDocuments.ID)
                && (key == null ? mirror.isKeyedByDocumentId() : namesDocument(key) || documents.hasId(payload, key));
        SourceSchema sent = copy(payload, null, name -> name + 1 != deleted && isAvailable(name));
        if (isDelete || Tokens.isText(in, Tokens.field(in, payload, "__op"), "d")) {
            noteSchemaOfDelete(sent);
            return RecordAction.DELETE_ANY_VERSION;
        }
        if (isDocument) {
            return documents.isPartial(payload) ? documents.asPatch() : RecordAction.INSERT;
        }
        schema = sent;
        return partial ? RecordAction.PATCH : RecordAction.INSERT;
    }

    /**
     * Keeps the schema of a delete event only if it lacks a key column of the mirror. A delete may list just some of
     * the source's columns, so the absence of any other column proves nothing.
     */
    private void noteSchemaOfDelete(SourceSchema sent) {
        if (event.schema() != null
                && !sent.hasSameColumnsAs(mirror.source().schema())
                && !mirror.isKeyedByDocumentId()
                && !SchemaChange.byName(sent).keySet().containsAll(mirror.key())) {
            schema = sent;
        }
    }

    /** Copies the wanted fields of an object in the event to the row, and returns the schema that they were sent in. */
    private SourceSchema copy(int object, @Nullable String within, IntPredicate wanted) {
        RowLayout layout = layouts.of(object, within, position);
        layout.copy(in, object, wanted, values, row);
        return layout.schema;
    }

    /**
     * The token of a key column's value in this object. It is {@link Tokens#ABSENT} if the value is missing, null, or
     * Debezium's placeholder for a value that it did not send.
     */
    private int keyValue(int object, String column) {
        int value = Tokens.field(in, object, column);
        boolean search = value == Tokens.ABSENT && Tokens.is(in, object, TokenType.OBJECT);
        for (int name = object + 1; search && name < in.after(object); name = in.after(name + 1)) {
            if (ColumnNames.fold(in.name(name)).equals(column)) {
                value = name + 1;
                break;
            }
        }
        return value == Tokens.ABSENT || in.kind(value) == TokenType.NULL || UnavailableValues.isPlaceholder(in, value)
                ? Tokens.ABSENT
                : value;
    }

    private boolean isAvailable(int name) {
        boolean available = !UnavailableValues.isPlaceholder(in, name + 1);
        partial |= !available;
        return available;
    }

    private boolean has(int object, String name) {
        return Tokens.field(in, object, name) != Tokens.ABSENT;
    }

    private boolean isObject(int object, String name) {
        return Tokens.is(in, Tokens.field(in, object, name), TokenType.OBJECT);
    }

    private RecordAction reject(String reason) {
        row.reject(reason);
        return RecordAction.INSERT;
    }
}
