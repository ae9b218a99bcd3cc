package dev.firn.convert;

import dev.firn.memory.Reservation;
import dev.firn.memory.ScopedReservation;
import dev.firn.schema.ColumnNames;
import dev.firn.schema.EvolutionMode;
import dev.firn.table.FirnTableProperties;
import dev.firn.vector.BytesVector;
import dev.firn.vector.ColumnVector;
import dev.firn.vector.LongVector;
import dev.firn.vector.RepeatedVector;
import dev.firn.vector.StructVector;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Stores records as rows, each whole or not at all. */
public final class RowWriter {
    private static final int SET_ENTRY_BYTES = 96;

    private final CompiledSchema compiled;
    private final Tape tape;
    private final StructVector rows;
    private final Reservation memory;
    private final ConversionErrors errors;
    private final ValueConverter converter;
    private final EvolutionMode evolution;
    private final @Nullable SchemaInference inference;
    // For each field, the object in which it was last named.
    private final long[] namedIn;
    private long objects;
    private boolean valueAlone;

    /**
     * Writes what is on this tape to these rows.
     *
     * @param inference is told of the fields that have no column, if the table lets them become columns. The rows lack
     *     those fields, and so are of no use once it has grown. Without it, such fields are refused
     */
    public RowWriter(
            TargetTable target,
            CompiledSchema compiled,
            Tape tape,
            StructVector rows,
            @Nullable SchemaInference inference,
            Reservation memory) {
        this.compiled = compiled;
        this.tape = tape;
        this.rows = rows;
        this.memory = memory;
        this.errors = new ConversionErrors(target.table());
        this.converter = new ValueConverter(target, tape, errors, memory);
        this.evolution = EvolutionMode.of(target.properties());
        this.inference = evolution == EvolutionMode.ADD ? inference : null;
        this.namedIn = new long[compiled.size()];
    }

    /**
     * Adds the record on the tape as a row.
     *
     * @throws BadRecordException if it cannot be stored exactly
     */
    public void write() {
        tape.requireRecord();
        int row = rows.size();
        try {
            struct(compiled.root, rows, row, 0);
        } catch (BadRecordException badRecord) {
            rows.truncate(row);
            if (inference != null) {
                inference.forgetRecord();
            }
            throw badRecord;
        }
        if (inference != null) {
            inference.keepRecord();
        }
    }

    /** A quicker way to the same rows for JSON that nests no deeper than this. */
    public JsonFastPath fastPath(int maxDepth) {
        return new JsonFastPath(compiled, tape, rows, this, maxDepth);
    }

    /** Stores one value of the tape. Returns false if it is bad, or has a field without a column. */
    boolean writeValue(CompiledField field, ColumnVector column, int slot, int token) {
        if (tape.hasFault()) {
            return false;
        }
        valueAlone = true;
        try {
            value(field, column, slot, token);
            return true;
        } catch (BadRecordException badRecord) {
            return false;
        } finally {
            valueAlone = false;
        }
    }

    private void value(CompiledField field, ColumnVector column, int slot, int token) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.NULL || (kind == TokenType.CELL && converter.isBlankCell(field, token))) {
            if (field.definition.isRequired()) {
                throw errors.missing(field);
            }
        } else if (column instanceof LongVector || column instanceof BytesVector) {
            converter.store(field, column, slot, token);
        } else {
            nested(field, column, slot, token);
        }
    }

    private void nested(CompiledField field, ColumnVector column, int slot, int token) {
        TokenType kind = tape.kind(token);
        if (field.type.isStructType() && kind == TokenType.OBJECT) {
            struct(field, (StructVector) column, slot, token);
        } else if (field.type.isListType() && kind == TokenType.ARRAY) {
            list(field, (RepeatedVector) column, slot, token);
        } else if (field.type.isMapType() && kind.isContainer()) {
            map(field, (RepeatedVector) column, slot, token);
        } else {
            throw errors.mismatch(field, tape, token);
        }
    }

    private void struct(CompiledField field, StructVector column, int slot, int token) {
        int inner = column.add(slot);
        long object = ++objects;
        int needed = 0;
        int guess = 0;
        int end = tape.after(token);
        for (int name = token + 1; name < end; name = tape.after(name + 1)) {
            int position = field.find(tape, name, guess);
            if (position < 0) {
                unmatched(field, position, token, name);
                continue;
            }
            CompiledField part = field.parts[position];
            if (namedIn[part.index] == object) {
                throw BadRecordException.sentTwice(part.path);
            }
            namedIn[part.index] = object;
            needed += part.needed ? 1 : 0;
            value(part, column.field(position), inner, name + 1);
            guess = position + 1;
        }
        if (needed < field.neededParts) {
            fillAbsent(field, column, inner, object);
        }
    }

    private void fillAbsent(CompiledField field, StructVector column, int slot, long object) {
        for (int position = 0; position < field.parts.length; position++) {
            CompiledField part = field.parts[position];
            if (part.needed && namedIn[part.index] != object) {
                if (part.definition.writeDefault() == null) {
                    throw errors.missing(part);
                }
                converter.storeDefault(part, column.field(position), slot);
            }
        }
    }

    private void unmatched(CompiledField struct, int position, int object, int name) {
        if (valueAlone) {
            throw new BadRecordException(null, "Inference needs the whole record");
        }
        String hint;
        if (position == CompiledField.AMBIGUOUS) {
            hint = "it matches several columns when case is ignored, so spell it exactly as one of them";
        } else if (inference != null && !struct.inKey) {
            inference.observe(struct, tape, object, name);
            return;
        } else if (evolution == EvolutionMode.IGNORE || tape.isBlank(name + 1)) {
            return;
        } else if (struct.inKey) {
            hint = "Iceberg cannot add a column to the key of a map, so leave it out";
        } else {
            hint = "it has no column, so declare one or set " + FirnTableProperties.SCHEMA_EVOLUTION + " to add with "
                    + errors.put();
        }
        String path = ColumnNames.join(struct.path, tape.nameExcerpt(name));
        throw new BadRecordException(
                path, "Cannot store " + TapeJsonWriter.excerpt(tape, name + 1) + " in field " + path + ": " + hint);
    }

    private void list(CompiledField field, RepeatedVector column, int slot, int token) {
        column.add(slot);
        ColumnVector elements = column.part(0);
        int end = tape.after(token);
        for (int element = token + 1; element < end; element = tape.after(element)) {
            value(field.parts[0], elements, column.addElement(), element);
        }
    }

    private void map(CompiledField field, RepeatedVector column, int slot, int token) {
        column.add(slot);
        boolean pairs = tape.kind(token) == TokenType.ARRAY;
        Set<Object> keys = new HashSet<>();
        try (ScopedReservation scoped = new ScopedReservation(memory)) {
            for (int entry = token + 1; entry < tape.after(token); entry = tape.after(pairs ? entry : entry + 1)) {
                int key = pairs ? pairPart(field, token, entry, 0) : entry;
                int inner = column.addElement();
                value(field.parts[0], column.part(0), inner, key);
                if (!keys.add(lastKey(column.part(0), key, scoped))) {
                    throw errors.reject(field.parts[0], tape, key, "the map has this key already, so send it once");
                }
                value(field.parts[1], column.part(1), inner, pairs ? pairPart(field, token, entry, 1) : entry + 1);
            }
        }
    }

    /** The key or the value of an object that has just these two fields. */
    private int pairPart(CompiledField map, int array, int pair, int position) {
        if (tape.kind(pair) == TokenType.OBJECT && pair + 1 < tape.after(pair)) {
            int first = pair + 1;
            int second = tape.after(first + 1);
            if (second < tape.after(pair) && tape.after(second + 1) == tape.after(pair)) {
                if (map.find(tape, first, position) == position) {
                    return first + 1;
                }
                if (map.find(tape, second, position) == position) {
                    return second + 1;
                }
            }
        }
        throw errors.mismatch(map, tape, array);
    }

    /** The key that was stored last, as an object that equals those of equal keys. */
    private Object lastKey(ColumnVector keys, int token, ScopedReservation scoped) {
        int last = keys.size() - 1;
        if (keys instanceof LongVector longs) {
            scoped.grow(SET_ENTRY_BYTES);
            return longs.values()[last];
        }
        if (keys instanceof BytesVector bytes) {
            int length = bytes.end(last) - bytes.start(last);
            scoped.grow((long) SET_ENTRY_BYTES + length);
            return new String(bytes.data(), bytes.start(last), length, StandardCharsets.ISO_8859_1);
        }
        int length = TapeJsonWriter.length(tape, token);
        scoped.grow(SET_ENTRY_BYTES + 2L * length);
        return new String(TapeJsonWriter.of(tape, token, length), StandardCharsets.ISO_8859_1);
    }
}
