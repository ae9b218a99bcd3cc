package dev.firn.record.value;

import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.tape.BadRecordException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The key and the version column of an upsert table, as fields of a compiled schema. */
public final class KeyColumns {
    /** Those of a table that is not in upsert mode. */
    public static final KeyColumns NONE = new KeyColumns();

    // By a field's index: the columns themselves, and the structs around them.
    private final BitSet key = new BitSet();
    private final BitSet version = new BitSet();
    // From the top level down to the version column.
    private final List<Step> toVersion = new ArrayList<>();

    private record Step(int position, CompiledField field) {}

    private KeyColumns() {}

    public static KeyColumns of(TargetTable target, CompiledSchema compiled) {
        KeyColumns columns = new KeyColumns();
        target.key().ifPresent(ids -> columns.mark(compiled.root, ids));
        return columns;
    }

    public boolean holdsKey(CompiledField field) {
        return key.get(field.index);
    }

    public boolean holdsVersion(CompiledField field) {
        return version.get(field.index);
    }

    public boolean holdsKeyOrVersion(CompiledField field) {
        return key.get(field.index) || version.get(field.index);
    }

    /**
     * The error for a row that would be left without a version, or null.
     *
     * @param given the fields of a patch, or null for a whole row
     */
    @Nullable
    public BadRecordException checkVersion(StructVector rows, int row, @Nullable Set<Integer> given) {
        ColumnVector column = rows;
        int slot = row;
        for (int level = 0; level < toVersion.size(); level++) {
            Step step = toVersion.get(level);
            column = ((StructVector) column).filled(step.position);
            if (column == null || column.lastSlot() != slot) {
                return given == null || given.contains(step.field.definition.fieldId())
                        ? ConversionErrors.lacks("version", toVersion.get(toVersion.size() - 1).field)
                        : null;
            }
            slot = column.size() - 1;
        }
        return null;
    }

    private void mark(CompiledField field, UpsertKey ids) {
        Integer id = field.definition.fieldId();
        key.set(field.index, ids.fieldIds().contains(id));
        version.set(field.index, id.equals(ids.versionId()));
        for (int position = 0; position < field.parts.length; position++) {
            CompiledField part = field.parts[position];
            mark(part, ids);
            if (key.get(part.index)) {
                key.set(field.index);
            }
            if (version.get(part.index)) {
                version.set(field.index);
                toVersion.add(0, new Step(position, part));
            }
        }
    }
}
