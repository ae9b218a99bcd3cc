package dev.firn.record.row;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.schema.EvolutionMode;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.inference.SchemaInference;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.rescued.RescuedValues;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.record.tape.TapeValues;
import dev.firn.record.tape.TokenType;
import dev.firn.record.value.ConversionErrors;
import dev.firn.record.value.KeyColumns;
import dev.firn.record.value.Misfit;
import dev.firn.record.value.ValueConverter;
import dev.firn.record.value.Warnings;
import dev.firn.record.value.WriterTypes;
import dev.firn.runtime.memory.Reservation;
import java.util.Objects;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * Stores a value from the tape in its column, walking nested values and columns together. A method that returns false
 * has met a misfit in a table that adapts. Its caller must then rescue the value, or return false in turn.
 */
final class FieldWriter {
    final MisfitHandler misfits;
    final Warnings warnings;

    private final Tape tape;
    private final Reservation memory;
    private final KeyColumns keys;
    private final ConversionErrors errors;
    private final WriterTypes writerTypes;
    private final ValueConverter converter;
    private final EvolutionMode evolution;
    private final @Nullable SchemaInference inference;
    private final @Nullable CompiledField rescuedField;
    // For each field, the number of the last object that named it, and that name's token. They reveal duplicate names.
    private final long[] namedIn;
    private final int[] namedBy;
    private long objects;
    private boolean valueAlone;
    private @Nullable PartialRecord partial;
    // How many arrays lie around the value. An array is rescued whole.
    private int arrays;

    FieldWriter(
            TargetTable target,
            CompiledSchema compiled,
            KeyColumns keys,
            Tape tape,
            @Nullable SchemaInference inference,
            RescuedValues rescued,
            Reservation memory) {
        this.tape = tape;
        this.memory = memory;
        this.keys = keys;
        this.errors = new ConversionErrors(target);
        this.warnings = new Warnings(tape, errors);
        this.writerTypes = new WriterTypes(target, compiled);
        this.converter = new ValueConverter(target, keys, writerTypes, tape, warnings, memory);
        this.misfits = new MisfitHandler(target, compiled, keys, tape, converter, errors, warnings, rescued);
        this.rescuedField = misfits.rescuedField();
        this.evolution = EvolutionMode.of(target.properties());
        this.inference = inference;
        this.namedIn = new long[compiled.size()];
        this.namedBy = new int[compiled.size()];
    }

    /**
     * Stores the object that is the whole tape.
     *
     * @param part is null for a whole row
     * @throws BadRecordException if it cannot be stored
     */
    void writeRecord(CompiledField root, StructVector rows, int row, @Nullable PartialRecord part) {
        partial = part;
        arrays = 0;
        struct(root, rows, row, 0);
    }

    /**
     * Stores or rescues the value of one field of a struct.
     *
     * @throws BadRecordException if it can do neither
     */
    void writeField(CompiledField field, ColumnVector column, int slot, int token) {
        partial = null;
        arrays = 0;
        writerTypes.set(field, null);
        field(field, column, slot, MisfitHandler.OWN_NAME, token);
    }

    /** The same for a field whose record is not on the tape. Returns false if it is bad, or would change the schema. */
    boolean tryField(CompiledField field, ColumnVector column, int slot, int token) {
        valueAlone = true;
        try {
            writeField(field, column, slot, token);
            return true;
        } catch (BadRecordException badRecord) {
            return false;
        } finally {
            valueAlone = false;
        }
    }

    private boolean field(CompiledField field, ColumnVector column, int slot, int name, int token) {
        return value(field, column, slot, token) || (arrays == 0 && misfits.rescue(field, column, slot, name, token));
    }

    private boolean value(CompiledField field, ColumnVector column, int slot, int token) {
        if (converter.isNull(field, token)) {
            return field.definition.isOptional() || misfit(Misfit.MISSING, field, token);
        }
        if (column instanceof LongVector || column instanceof BytesVector) {
            Misfit misfit = converter.store(field, column, slot, token);
            Type.PrimitiveType wider = writerTypes.widerType(field);
            return (wider != null && misfits.widens(misfit, field, wider, inference))
                    || misfit == null
                    || misfit(misfit, field, token);
        }
        // PHP and Lua write an empty object as an empty array. It says nothing of any field, as in inference.
        if (field.typeId == Type.TypeID.STRUCT && field.definition.isOptional() && tape.isEmptyArray(token)) {
            return true;
        }
        int mark = misfits.rescued.mark();
        boolean stored = nested(field, column, slot, token);
        if (!stored) {
            misfits.rescued.reset(mark);
        }
        return stored;
    }

    private boolean misfit(Misfit misfit, CompiledField field, int token) {
        boolean promoted = misfits.found(misfit, field, token, inference);
        if (promoted && valueAlone) {
            Objects.requireNonNull(inference).forgetRecord();
            throw needsRecord();
        }
        return promoted;
    }

    private boolean nested(CompiledField field, ColumnVector column, int slot, int token) {
        TokenType kind = tape.kind(token);
        if (field.type.isStructType() && (kind == TokenType.OBJECT || tape.isEmptyArray(token))) {
            return struct(field, (StructVector) column, slot, token);
        }
        if (field.type.isMapType() && kind == TokenType.OBJECT) {
            return map(field, (RepeatedVector) column, slot, token);
        }
        if (field.type.isStructType() || kind != TokenType.ARRAY) {
            return misfit(Misfit.KIND, field, token);
        }
        arrays++;
        boolean stored = field.type.isListType()
                ? list(field, (RepeatedVector) column, slot, token)
                : pairs(field, (RepeatedVector) column, slot, token);
        arrays--;
        return stored;
    }

    @SuppressWarnings("ReferenceEquality") // A schema has one object for each field.
    private boolean struct(CompiledField field, StructVector column, int slot, int token) {
        int inner = column.add(slot);
        long object = ++objects;
        int needed = 0;
        int guess = 0;
        int end = tape.after(token);
        boolean stored = true;
        for (int name = token + 1; name < end; name = tape.after(name + 1)) {
            int position = field.find(tape, name, guess);
            if (partial != null && !partial.takes(field, position, name)) {
                continue;
            }
            if (position < 0) {
                stored &= unmatched(field, position, name);
                continue;
            }
            CompiledField part = field.parts[position];
            if (part == rescuedField) {
                stored &= tape.isBlank(name + 1) || misfits.rescueField(field, name, false);
            } else if (namedIn[part.index] == object) {
                stored &= repeated(field, part, name);
            } else {
                namedIn[part.index] = object;
                namedBy[part.index] = name;
                needed += part.needed ? 1 : 0;
                if (partial != null) {
                    partial.give(part, name + 1);
                }
                writerTypes.set(part, tape.writerType(name));
                stored &= field(part, column.field(position), inner, name, name + 1);
                guess = position + 1;
            }
        }
        return stored && (needed == field.neededParts || fillAbsent(field, column, inner, object, token));
    }

    private boolean repeated(CompiledField struct, CompiledField part, int name) {
        if (TapeValues.areSame(tape, namedBy[part.index] + 1, tape, name + 1)) {
            return true;
        }
        if (misfits.rescues() && !keys.holdsKeyOrVersion(part)) {
            return misfits.rescueField(struct, name, arrays > 0);
        }
        throw new BadRecordException(
                part.path,
                "Cannot store two fields in column " + part.path
                        + ": send it once (case and surrounding spaces do not tell names apart)"
                        + (keys.holdsKeyOrVersion(part) ? "" : errors.adapt()));
    }

    private boolean fillAbsent(CompiledField field, StructVector column, int slot, long object, int token) {
        for (int position = 0; position < field.parts.length; position++) {
            CompiledField part = field.parts[position];
            if (part.needed && namedIn[part.index] != object && (partial == null || !partial.mayLack(part))) {
                boolean takesDefault = !keys.holdsKeyOrVersion(part) && (partial == null || part.repeated);
                if (part.definition.writeDefault() == null || !takesDefault) {
                    return misfit(Misfit.MISSING, part, token)
                            || misfits.rescue(part, column.field(position), slot, MisfitHandler.OWN_NAME, token);
                }
                converter.storeDefault(part, column.field(position), slot);
            }
        }
        return true;
    }

    private boolean unmatched(CompiledField struct, int position, int name) {
        if (valueAlone) {
            throw needsRecord();
        }
        boolean ambiguous = position == CompiledField.AMBIGUOUS;
        boolean mayAdd = evolution == EvolutionMode.ADD && !ambiguous && !struct.inKey;
        if (mayAdd && inference != null && inference.observe(struct, tape, name)) {
            return true;
        }
        if (!ambiguous && (evolution == EvolutionMode.IGNORE || tape.isBlank(name + 1))) {
            return true;
        }
        if (misfits.rescues() && (ambiguous || evolution == EvolutionMode.ADD)) {
            return misfits.rescueField(struct, name, arrays > 0);
        }
        String hint;
        if (ambiguous) {
            hint = "it matches several columns when case is ignored, so spell it exactly as one of them";
        } else if (struct.inKey) {
            hint = "Iceberg cannot add a column to the key of a map, so leave it out";
        } else if (mayAdd) {
            hint = "it can have no column, so rename it, or make " + RescuedColumn.NAME + " an optional string";
        } else {
            hint = "it has no column, so declare one or set " + FirnTableProperties.SCHEMA_EVOLUTION + " to add with "
                    + errors.put();
        }
        String path = ColumnNames.join(struct.path, tape.nameExcerpt(name));
        throw new BadRecordException(
                path, "Cannot store " + TapeJsonWriter.excerpt(tape, name + 1) + " in field " + path + ": " + hint);
    }

    private static BadRecordException needsRecord() {
        return new BadRecordException(null, "Inference needs the whole record");
    }

    private boolean list(CompiledField field, RepeatedVector column, int slot, int token) {
        column.add(slot);
        ColumnVector elements = column.part(0);
        int end = tape.after(token);
        boolean stored = true;
        for (int element = token + 1; element < end; element = tape.after(element)) {
            stored &= value(field.parts[0], elements, column.addElement(), element);
        }
        return stored;
    }

    private boolean map(CompiledField field, RepeatedVector column, int slot, int token) {
        column.add(slot);
        boolean textKeys = field.parts[0].typeId == Type.TypeID.STRING;
        try (MapKeys keys = new MapKeys(tape, memory)) {
            for (int key = token + 1; key < tape.after(token); key = tape.after(key + 1)) {
                int first = keys.firstNamed(key);
                if (first != key) {
                    if (TapeValues.areSame(tape, first + 1, tape, key + 1)) {
                        continue;
                    }
                    return misfit(Misfit.REPEATED_KEY, field.parts[0], key);
                }
                int entry = column.addElement();
                misfits.rescued.setKey(field, key);
                if (!key(field, column, entry, key, textKeys ? null : keys)
                        || !field(field.parts[1], column.part(1), entry, key, key + 1)) {
                    return false;
                }
            }
        }
        return true;
    }

    /** A map that is sent as an array of objects with a key and a value. */
    private boolean pairs(CompiledField field, RepeatedVector column, int slot, int token) {
        column.add(slot);
        try (MapKeys keys = new MapKeys(tape, memory)) {
            for (int pair = token + 1; pair < tape.after(token); pair = tape.after(pair)) {
                int key = pairPart(field, pair, 0);
                int value = pairPart(field, pair, 1);
                if (key < 0 || value < 0) {
                    return misfit(Misfit.KIND, field, token);
                }
                int entry = column.addElement();
                if (!key(field, column, entry, key, keys) || !value(field.parts[1], column.part(1), entry, value)) {
                    return false;
                }
            }
        }
        return true;
    }

    private boolean key(CompiledField map, RepeatedVector column, int entry, int token, @Nullable MapKeys keys) {
        return value(map.parts[0], column.part(0), entry, token)
                && (keys == null
                        || keys.addStored(column.part(0), token)
                        || misfit(Misfit.REPEATED_KEY, map.parts[0], token));
    }

    /** The key or the value of an object that has just these two fields, or -1. */
    private int pairPart(CompiledField map, int pair, int position) {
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
        return -1;
    }
}
