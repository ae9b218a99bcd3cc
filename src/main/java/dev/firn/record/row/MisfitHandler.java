package dev.firn.record.row;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.inference.SchemaInference;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.rescued.RescuedValues;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.tape.Tape;
import dev.firn.record.value.ConversionErrors;
import dev.firn.record.value.KeyColumns;
import dev.firn.record.value.Misfit;
import dev.firn.record.value.ValueConverter;
import dev.firn.record.value.Warnings;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Decides what becomes of a value that does not fit its column. Unless the table adapts, its record is bad. If it does,
 * the column is widened, or else the value is rescued, with no exception and no text made for it.
 */
final class MisfitHandler {
    /** Stands for a name token where the field was sent under its column's own name. */
    static final int OWN_NAME = -1;

    final RescuedValues rescued;

    private final TargetTable target;
    private final boolean adapts;
    private final CompiledField root;
    private final KeyColumns keys;
    private final Tape tape;
    private final ValueConverter converter;
    private final ConversionErrors errors;
    private final Warnings warnings;
    private final int rescuedPosition;
    // By field id: types that columns need, and that only a conversion can give them.
    private final Map<Integer, Type> wantedTypes = new HashMap<>();
    private final Map<Integer, Type> rowWants = new HashMap<>();
    private @Nullable CompiledField awaited;
    private @Nullable BitSet fixed;
    private boolean lacksRescuedColumn;
    // The last misfit. What is rescued for it may be a list or map around it.
    private Misfit misfit = Misfit.KIND;
    private @Nullable CompiledField misfitField;
    private int misfitToken;

    MisfitHandler(
            TargetTable target,
            CompiledSchema compiled,
            KeyColumns keys,
            Tape tape,
            ValueConverter converter,
            ConversionErrors errors,
            Warnings warnings,
            RescuedValues rescued) {
        this.target = target;
        this.adapts = target.adapts();
        this.root = compiled.root;
        this.keys = keys;
        this.tape = tape;
        this.converter = converter;
        this.errors = errors;
        this.warnings = warnings;
        this.rescued = rescued;
        this.rescuedPosition =
                adapts && root.path.isEmpty() ? root.findFolded(RescuedColumn.NAME) : CompiledField.UNKNOWN;
    }

    /** Whether values can be rescued: the table adapts, and has no {@code _rescued} column of another kind. */
    boolean rescues() {
        return adapts && (rescuedPosition == CompiledField.UNKNOWN || rescuedField() != null);
    }

    /** The column that only Firn fills, if the table adapts and has it. */
    @Nullable
    CompiledField rescuedField() {
        CompiledField field = rescuedPosition < 0 ? null : root.parts[rescuedPosition];
        return field != null && field.typeId == Type.TypeID.STRING && !field.needed ? field : null;
    }

    /**
     * Widens an inferred column for a writer whose type is wider, whether or not the table adapts. A promotion is free, and is
     * made at once. A conversion rewrites the table, and so waits for a value that needs it.
     *
     * @param cause is null if the value fits
     * @return whether the value is dealt with: it fits the promoted column, or {@link #checkConversions} refuses its row
     */
    boolean widens(
            @Nullable Misfit cause,
            CompiledField field,
            Type.PrimitiveType wider,
            @Nullable SchemaInference inference) {
        if (TypeUtil.isPromotionAllowed(field.type, wider)) {
            if (inference != null) {
                inference.promote(field, wider);
            }
            // A misfit in the version column is not left for the next pass: the row would be refused for lacking a
            // version.
            return inference != null && isNumber(cause) && !keys.holdsVersion(field);
        }
        if (!isNumber(cause) || isFixed(field)) {
            return false;
        }
        rowWants.put(field.definition.fieldId(), wider);
        awaited = field;
        return !adapts;
    }

    /** The error for a row of a table that does not adapt, if a value was left out of it until its column is converted. */
    @Nullable
    BadRecordException checkConversions() {
        if (adapts || rowWants.isEmpty()) {
            return null;
        }
        wantedTypes.putAll(rowWants);
        CompiledField field = Objects.requireNonNull(awaited);
        return errors.notWidened(field, Objects.requireNonNull(rowWants.get(field.definition.fieldId())));
    }

    private static boolean isNumber(@Nullable Misfit cause) {
        return cause == Misfit.RANGE || cause == Misfit.ROUNDED || cause == Misfit.FRACTION;
    }

    /**
     * Takes note of a misfit, and returns whether its column will be promoted so that it fits.
     *
     * @throws BadRecordException unless the table adapts
     */
    boolean found(Misfit cause, CompiledField field, int token, @Nullable SchemaInference inference) {
        misfit = cause;
        misfitField = field;
        misfitToken = token;
        if (cause == Misfit.MISSING && keys.holdsKeyOrVersion(field)) {
            throw ConversionErrors.lacks(keys.holdsKey(field) ? "key" : "version", field);
        }
        if (!adapts) {
            throw error(isFixed(field) ? "" : errors.adapt());
        }
        if (!isNumber(cause) || field.inKey || isFixed(field)) {
            return false;
        }
        int id = field.definition.fieldId();
        if (cause == Misfit.FRACTION) {
            if (!wantedTypes.containsKey(id) && converter.widerType(cause, field, token) != null) {
                rowWants.putIfAbsent(id, Types.DoubleType.get());
            }
            return false;
        }
        Type.PrimitiveType wider = inference == null ? null : converter.widerType(cause, field, token);
        if (inference != null && wider != null) {
            inference.promote(field, wider);
        }
        return wider != null;
    }

    /**
     * Rescues the value of a field, in or under which the last misfit lay. Returns false if it cannot be null, so that
     * the list or map around it must be rescued.
     *
     * @throws BadRecordException if the row cannot do without it
     */
    boolean rescue(CompiledField field, ColumnVector column, int slot, int name, int value) {
        if (isFixed(field)) {
            throw error(". A misfit in a %s column is never rescued"
                    .formatted(keys.holdsKeyOrVersion(field) ? "key or version" : "required or partition"));
        }
        if (!rescues()) {
            throw error(". To have such values rescued, rename the column " + RescuedColumn.NAME
                    + " or make it an optional string");
        }
        if (field.definition.isRequired()) {
            return false;
        }
        column.truncate(slot);
        CompiledField parent = Objects.requireNonNull(field.parent);
        if (name == OWN_NAME) {
            rescued.add(parent, field.name, 0, field.name.length, value);
        } else {
            rescued.add(parent, tape.bytes(name), tape.from(name), tape.to(name), value);
        }
        if (misfitField != null) {
            warnings.rescued(misfit, misfitField, misfitToken);
        }
        return true;
    }

    /**
     * Rescues a field that can have no column in this struct, and returns true. If {@code whole} is set, the field lies
     * in a list that the caller must rescue whole, and this only warns and returns false.
     */
    boolean rescueField(CompiledField struct, int name, boolean whole) {
        warnings.rescuedField(struct, name);
        if (whole) {
            misfitField = null;
        } else {
            rescued.add(struct, tape.bytes(name), tape.from(name), tape.to(name), name + 1);
        }
        return !whole;
    }

    void beginRow() {
        rescued.reset(0);
        if (!rowWants.isEmpty()) {
            rowWants.clear();
        }
    }

    /** Whether this row is the first to want a change of the table. */
    boolean rowWantsChange() {
        return !rowWants.isEmpty() || (!rescued.isEmpty() && rescuedPosition < 0 && !lacksRescuedColumn);
    }

    /** Stores what was rescued for the row. */
    void endRow(StructVector rows, int row) {
        if (!rowWants.isEmpty()) {
            wantedTypes.putAll(rowWants);
        }
        if (rescued.isEmpty()) {
            return;
        }
        if (rescuedPosition < 0) {
            lacksRescuedColumn = true;
        } else {
            rescued.moveTo((BytesVector) rows.field(rescuedPosition), row);
        }
    }

    boolean lacksRescuedColumn() {
        return lacksRescuedColumn;
    }

    Map<Integer, Type> wantedTypes() {
        return wantedTypes;
    }

    /** Whether the last row has a rescued value, in a table that has the column for them. */
    boolean hasRescued(StructVector rows, int row) {
        ColumnVector column = rows.filled(rescuedPosition);
        return column != null && column.lastSlot() == row;
    }

    int rescuedRows(StructVector rows) {
        ColumnVector column = rescuedField() == null ? null : rows.filled(rescuedPosition);
        return column == null ? 0 : column.size();
    }

    private BadRecordException error(String ending) {
        return misfitField != null
                ? errors.of(misfit, misfitField, tape, misfitToken, ending)
                : new BadRecordException(
                        null,
                        "Cannot store a list whose objects have a field that can have no column:"
                                + " rename the field, or make the list optional with " + errors.put() + ending);
    }

    /**
     * Whether this field must never be rescued or left out: it is required outside any list or map, or it holds a
     * partition source, the key or the version.
     */
    private boolean isFixed(CompiledField field) {
        if (fixed == null) {
            fixed = new BitSet();
            Set<Integer> sources = target.spec().fields().stream()
                    .filter(partition -> !partition.transform().isVoid())
                    .map(PartitionField::sourceId)
                    .collect(Collectors.toSet());
            markSources(root, sources, fixed);
        }
        return (field.definition.isRequired() && !field.repeated)
                || fixed.get(field.index)
                || keys.holdsKeyOrVersion(field);
    }

    private static boolean markSources(CompiledField field, Set<Integer> sources, BitSet marked) {
        boolean holds = sources.contains(field.definition.fieldId());
        for (CompiledField part : field.parts) {
            holds |= markSources(part, sources, marked);
        }
        marked.set(field.index, holds);
        return holds;
    }
}
