package dev.firn.convert;

import dev.firn.memory.Reservation;
import dev.firn.memory.ScopedReservation;
import dev.firn.schema.ColumnNames;
import dev.firn.schema.EvolutionMode;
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

    private final CompiledSchema layout;
    private final Tape tape;
    private final StructVector rows;
    private final Reservation memory;
    private final ConversionErrors remedies;
    private final ValueConverter converter;
    private final EvolutionMode evolution;
    private final @Nullable SchemaInference inference;
    // For each node, the object in which it was last named.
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
            CompiledSchema layout,
            Tape tape,
            StructVector rows,
            @Nullable SchemaInference inference,
            Reservation memory) {
        this.layout = layout;
        this.tape = tape;
        this.rows = rows;
        this.memory = memory;
        this.remedies = new ConversionErrors(target.table());
        this.converter = new ValueConverter(target, tape, remedies, memory);
        this.evolution = EvolutionMode.of(target.properties());
        this.inference = evolution == EvolutionMode.ADD ? inference : null;
        this.namedIn = new long[layout.size()];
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
            struct(layout.root, rows, row, 0);
        } catch (BadRecordException refusal) {
            rows.truncate(row);
            if (inference != null) {
                inference.forgetRecord();
            }
            throw refusal;
        }
        if (inference != null) {
            inference.keepRecord();
        }
    }

    /** A quicker way to the same rows for JSON that nests no deeper than this. */
    public JsonFastPath shortcut(int deepest) {
        return new JsonFastPath(layout, tape, rows, this, deepest);
    }

    /** Stores the one value that is on the tape. Returns false if it is bad, or has a field without a column. */
    boolean writeValue(CompiledField node, ColumnVector column, int slot) {
        if (tape.hasFault()) {
            return false;
        }
        valueAlone = true;
        try {
            value(node, column, slot, 0);
            return true;
        } catch (BadRecordException refusal) {
            return false;
        } finally {
            valueAlone = false;
        }
    }

    private void value(CompiledField node, ColumnVector column, int slot, int token) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.NULL || (kind == TokenType.CELL && converter.isBlankCell(node, token))) {
            if (node.field.isRequired()) {
                throw remedies.missing(node);
            }
        } else if (column instanceof LongVector || column instanceof BytesVector) {
            converter.store(node, column, slot, token);
        } else {
            nested(node, column, slot, token);
        }
    }

    private void nested(CompiledField node, ColumnVector column, int slot, int token) {
        TokenType kind = tape.kind(token);
        if (node.type.isStructType() && kind == TokenType.OBJECT) {
            struct(node, (StructVector) column, slot, token);
        } else if (node.type.isListType() && kind == TokenType.ARRAY) {
            list(node, (RepeatedVector) column, slot, token);
        } else if (node.type.isMapType() && kind.isContainer()) {
            map(node, (RepeatedVector) column, slot, token);
        } else {
            throw remedies.mismatch(node, tape, token);
        }
    }

    private void struct(CompiledField node, StructVector column, int slot, int token) {
        int inner = column.add(slot);
        long object = ++objects;
        int needed = 0;
        int guess = 0;
        int end = tape.after(token);
        for (int name = token + 1; name < end; name = tape.after(name + 1)) {
            int position = node.find(tape, name, guess);
            if (position < 0) {
                unmatched(node, position, token, name);
                continue;
            }
            CompiledField part = node.parts[position];
            if (namedIn[part.index] == object) {
                throw BadRecordException.sentTwice(part.path);
            }
            namedIn[part.index] = object;
            needed += part.needed ? 1 : 0;
            value(part, column.field(position), inner, name + 1);
            guess = position + 1;
        }
        if (needed < node.neededParts) {
            fillAbsent(node, column, inner, object);
        }
    }

    private void fillAbsent(CompiledField node, StructVector column, int slot, long object) {
        for (int position = 0; position < node.parts.length; position++) {
            CompiledField part = node.parts[position];
            if (part.needed && namedIn[part.index] != object) {
                if (part.field.writeDefault() == null) {
                    throw remedies.missing(part);
                }
                converter.storeDefault(part, column.field(position), slot);
            }
        }
    }

    private void unmatched(CompiledField struct, int position, int object, int name) {
        if (valueAlone) {
            throw new BadRecordException(null, "Inference needs the whole record");
        }
        String remedy;
        if (position == CompiledField.AMBIGUOUS) {
            remedy = "it matches several columns when case is ignored, so spell it exactly as one of them";
        } else if (inference != null && !struct.inKey) {
            inference.observe(struct, tape, object, name);
            return;
        } else if (evolution == EvolutionMode.IGNORE || tape.isBlank(name + 1)) {
            return;
        } else if (struct.inKey) {
            remedy = "Iceberg cannot add a column to the key of a map, so leave it out";
        } else {
            remedy = "it has no column, so declare one or set " + EvolutionMode.PROPERTY + " to add with "
                    + remedies.put();
        }
        String path = ColumnNames.join(struct.path, tape.nameExcerpt(name));
        throw new BadRecordException(
                path, "Cannot store " + TapeJsonWriter.excerpt(tape, name + 1) + " in field " + path + ": " + remedy);
    }

    private void list(CompiledField node, RepeatedVector column, int slot, int token) {
        column.add(slot);
        ColumnVector elements = column.part(0);
        int end = tape.after(token);
        for (int element = token + 1; element < end; element = tape.after(element)) {
            value(node.parts[0], elements, column.addElement(), element);
        }
    }

    private void map(CompiledField node, RepeatedVector column, int slot, int token) {
        column.add(slot);
        boolean pairs = tape.kind(token) == TokenType.ARRAY;
        Set<Object> keys = new HashSet<>();
        try (ScopedReservation loan = new ScopedReservation(memory)) {
            for (int entry = token + 1; entry < tape.after(token); entry = tape.after(pairs ? entry : entry + 1)) {
                int key = pairs ? pairPart(node, token, entry, 0) : entry;
                int inner = column.addElement();
                value(node.parts[0], column.part(0), inner, key);
                if (!keys.add(lastKey(column.part(0), key, loan))) {
                    throw remedies.refuse(node.parts[0], tape, key, "the map has this key already, so send it once");
                }
                value(node.parts[1], column.part(1), inner, pairs ? pairPart(node, token, entry, 1) : entry + 1);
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
        throw remedies.mismatch(map, tape, array);
    }

    /** The key that was stored last, as an object that equals those of equal keys. */
    private Object lastKey(ColumnVector keys, int token, ScopedReservation loan) {
        int last = keys.size() - 1;
        if (keys instanceof LongVector longs) {
            loan.grow(SET_ENTRY_BYTES);
            return longs.values()[last];
        }
        if (keys instanceof BytesVector bytes) {
            int length = bytes.end(last) - bytes.start(last);
            loan.grow((long) SET_ENTRY_BYTES + length);
            return new String(bytes.data(), bytes.start(last), length, StandardCharsets.ISO_8859_1);
        }
        int length = TapeJsonWriter.length(tape, token);
        loan.grow(SET_ENTRY_BYTES + 2L * length);
        return new String(TapeJsonWriter.of(tape, token, length), StandardCharsets.ISO_8859_1);
    }
}
