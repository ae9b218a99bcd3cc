package dev.firn.record.debezium;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.column.TargetTable;
import dev.firn.record.tape.RepeatedStart;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeValues;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A Kafka Connect key or value that has been parsed onto a tape. This class finds its payload and its types. It caches
 * the last schema, because the next record nearly always has the same. One thread at a time may use it.
 */
public final class ConnectRecord implements AutoCloseable {
    private static final int MAX_SCHEMA_BYTES = 1 << 20;
    // What a compiled schema takes for each byte of its text.
    private static final int BYTES_PER_SCHEMA_BYTE = 16;

    final Tape tape;

    private final ConnectType declared;
    private final int maxDepth;
    private final ScopedReservation schemaMemory;
    private final Tape lastJson;
    private boolean hasJson;
    private long lastIdentity = -1;
    private @Nullable String lastAvro;
    private ConnectSchema last = ConnectSchema.NONE;

    private @Nullable ConnectSchema schema;
    private int payload;

    /** @param declared the table whose columns say how a record without a schema is written, if they do */
    public ConnectRecord(Tape tape, @Nullable TargetTable declared, int maxDepth, Reservation memory) {
        this.tape = tape;
        this.declared = declared == null ? ConnectType.UNKNOWN : DeclaredTypes.of(declared);
        this.maxDepth = maxDepth;
        this.lastJson = new Tape(memory);
        this.schemaMemory = new ScopedReservation(memory);
    }

    /**
     * Finds the schema and the payload of the record that is now on the tape. A JSON schema that is too large makes it
     * a bad record.
     *
     * @param avroSchema the schema by which it was read, if it is Avro
     */
    public void load(@Nullable String avroSchema) {
        schema = null;
        payload = 0;
        if (tape.rejection() != null) {
            return;
        }
        if (avroSchema != null) {
            loadAvro(avroSchema);
            return;
        }
        int json = Tokens.field(tape, 0, "schema");
        int wrapped = json == Tokens.ABSENT ? Tokens.ABSENT : Tokens.field(tape, 0, "payload");
        if (wrapped != Tokens.ABSENT && Tokens.fieldCount(tape, 0) == 2) {
            if (Tokens.field(tape, json, "type") != Tokens.ABSENT) {
                loadJson(json);
                payload = wrapped;
            } else if (tape.kind(json) == TokenType.NULL) {
                payload = wrapped;
            }
        }
    }

    /** The token of the record without its schema. */
    public int payload() {
        return payload;
    }

    /** Begins a record on another tape, which then knows the types of this one's fields. */
    public void begin(Tape row) {
        row.begin(schema == null ? List.of() : schema.writerTypes);
        row.add(TokenType.OBJECT, 0);
        row.end(0);
    }

    /**
     * Adds to {@code row} the fields that it lacks. They come from the payload or, if {@code within} is given, from the
     * payload's field of that name.
     *
     * @param typed whether {@link #begin} began the record
     */
    public void addFieldsTo(Tape row, @Nullable String within, boolean typed) {
        int object = within == null ? payload : Tokens.field(tape, payload, within);
        int end = row.after(0);
        new ConnectValues(tape, row).copyFields(object, rowType(within), name -> !hasName(row, end, name), typed);
        row.end(0);
    }

    /** Adds the payload, or its field of this name, as the value of a column that the table has. */
    public void addValueTo(Tape row, @Nullable String within, String column) {
        row.add(TokenType.TEXT, column);
        int value = within == null ? payload : Tokens.field(tape, payload, within);
        ConnectType type = schema == null ? declared.typeOf(ColumnNames.fold(column)) : rowType(within);
        new ConnectValues(tape, row).copy(value, type, false);
        row.end(0);
    }

    @Override
    public void close() {
        lastJson.close();
        schemaMemory.close();
    }

    /** Null if the record has come without one. */
    @Nullable
    ConnectSchema schema() {
        return schema;
    }

    /** The type of a row that is the payload, or else the payload's field of this name. */
    ConnectType rowType(@Nullable String within) {
        if (schema == null) {
            return declared;
        }
        return within == null ? schema.root() : schema.root().typeOf(within);
    }

    private boolean hasName(Tape row, int end, int name) {
        for (int other = 1; other < end; other = row.after(other + 1)) {
            if (TapeValues.areSame(row, other, tape, name)) {
                return true;
            }
        }
        return false;
    }

    private void loadAvro(String text) {
        if (!text.equals(lastAvro)) {
            forgetSchema(text.length());
            last = ConnectSchema.ofAvro(text);
            lastAvro = text;
        }
        schema = last;
    }

    private void loadJson(int token) {
        RepeatedStart repeated = tape.repeatedStart();
        long identity = repeated == null ? -1 : repeated.identityOf(token);
        boolean isKnown = hasJson
                && ((identity >= 0 && identity == lastIdentity) || TapeValues.areSame(tape, token, lastJson, 0));
        if (!isKnown) {
            int length = tape.jsonLength(token);
            if (length > MAX_SCHEMA_BYTES) {
                tape.reject("Cannot read a Connect schema of more than 1 MB: leave some columns out of the capture");
                return;
            }
            forgetSchema(length);
            Tokens.parseObject(tape.toJson(token), 0, length, lastJson, maxDepth);
            last = ConnectSchema.ofJson(lastJson);
            hasJson = true;
        }
        lastIdentity = identity;
        schema = last;
    }

    private void forgetSchema(int nextLength) {
        hasJson = false;
        lastAvro = null;
        schemaMemory.close();

        schemaMemory.grow((long) BYTES_PER_SCHEMA_BYTE * nextLength);
    }
}
