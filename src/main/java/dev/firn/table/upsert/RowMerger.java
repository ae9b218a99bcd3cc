package dev.firn.table.upsert;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntConsumer;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Makes one row of patches and the row that they apply to. Structs merge field by field, and all else is replaced whole. */
final class RowMerger {
    /**
     * One struct of a row or of a patch.
     *
     * @param index its place in the vector
     * @param given the ids of the fields that a patch gives, or null for a whole row
     */
    record Source(StructVector struct, int index, @Nullable Set<Integer> given) {
        boolean gives(Types.NestedField field) {
            return given == null || given.contains(field.fieldId());
        }

        /** Whether the field at this position is not null. */
        boolean hasValue(int position) {
            ColumnVector values = struct.filled(position);
            return values != null && values.indexOf(index) >= 0;
        }

        /** The field at this position, if it is a struct and not null. */
        @Nullable
        Source part(int position) {
            return struct.filled(position) instanceof StructVector values && values.indexOf(index) >= 0
                    ? new Source(values, values.indexOf(index), given)
                    : null;
        }

        /** Gives the id of each field that it replaces with all that is in it: all that it gives, but for structs that are not null. */
        void forEachReplaced(Types.StructType type, IntConsumer action) {
            for (int position = 0; position < type.fields().size(); position++) {
                Types.NestedField field = type.fields().get(position);
                if (gives(field)) {
                    Source part = part(position);
                    if (part == null) {
                        action.accept(field.fieldId());
                    } else {
                        part.forEachReplaced(field.type().asStructType(), action);
                    }
                }
            }
        }
    }

    private RowMerger() {}

    /**
     * Adds a row to a batch, and returns its index.
     *
     * @param sources have its schema, and are the patches from last to first, then the whole row
     */
    static int add(ColumnBatch target, List<Source> sources, Reservation memory) {
        int slot = target.root().add(target.rows());
        List<Types.NestedField> fields = target.schema().columns();
        for (int position = 0; position < fields.size(); position++) {
            if (isRescuedColumn(fields.get(position))) {
                RescuedMerger.add(
                        target.schema(),
                        position,
                        sources,
                        (BytesVector) target.root().field(position),
                        slot,
                        memory);
            } else {
                addField(fields.get(position), position, sources, target.root(), slot);
            }
        }
        return slot;
    }

    static boolean isRescuedColumn(Types.NestedField column) {
        return column.name().equals(RescuedColumn.NAME) && column.type().typeId() == Type.TypeID.STRING;
    }

    private static void addField(
            Types.NestedField field, int position, List<Source> sources, StructVector target, int slot) {
        if (field.type().isStructType()) {
            addStruct(field, position, sources, target, slot);
            return;
        }
        for (Source source : sources) {
            if (source.gives(field)) {
                ColumnVector values = source.struct().filled(position);
                if (values != null) {
                    target.field(position).copySlots(values, source.index(), source.index() + 1, slot);
                }
                return;
            }
        }
    }

    private static void addStruct(
            Types.NestedField field, int position, List<Source> sources, StructVector target, int slot) {
        List<Source> parts = new ArrayList<>();
        for (Source source : sources) {
            if (source.gives(field)) {
                Source part = source.part(position);
                if (part == null) {
                    // A null ends all that came before it.
                    break;
                }
                parts.add(part);
            }
        }
        if (!parts.isEmpty()) {
            StructVector struct = (StructVector) target.field(position);
            int inner = struct.add(slot);
            List<Types.NestedField> fields = field.type().asStructType().fields();
            for (int part = 0; part < fields.size(); part++) {
                addField(fields.get(part), part, parts, struct, inner);
            }
        }
    }
}
