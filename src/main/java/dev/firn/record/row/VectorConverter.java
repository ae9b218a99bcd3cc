package dev.firn.record.row;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Fills columns from the ones that they replace, by the conversions that records go through. An old value that fits
 * moves over. One that does not is rescued under the old column's pointer, and rescued values at or below that pointer
 * move in if they now fit. Immutable and thread-safe.
 *
 * <p>Records' lists are rescued whole, so their values come back only if the outermost list is what is replaced.
 */
public final class VectorConverter {
    private final TargetTable target;
    private final List<Replacement> replacements;
    private final int rescuedPosition;
    private final int nextRescuedPosition;

    /**
     * An old field and the one that replaces it.
     *
     * @param route the positions that lead from the row to the struct that has both
     * @param compiled a struct of the new field alone, which is optional there and has the old one's name
     */
    record Replacement(
            List<Integer> route,
            Types.NestedField old,
            int oldPosition,
            int newPosition,
            boolean required,
            CompiledSchema compiled) {}

    /**
     * Prepares the conversion of batches of one schema.
     *
     * @param table its name, for messages
     * @param properties the table's. A replacement reads text as an inferred column if they list its field id as one
     * @param schema holds each old field and its replacement in one struct, and both columns of rescued values
     * @param newIds the field id of each replacement, by that of the old field. No old field lies in another
     * @param rescuedId the field id of the present {@link RescuedColumn}, if the table has one
     * @param nextRescuedId that of a top-level string column, to hold what stays or becomes rescued
     */
    public VectorConverter(
            String table,
            Map<String, String> properties,
            Schema schema,
            Map<Integer, Integer> newIds,
            @Nullable Integer rescuedId,
            int nextRescuedId) {
        Map<String, String> adapting = new HashMap<>(properties);
        adapting.put(FirnTableProperties.ON_MISMATCH, "adapt");
        adapting.remove(FirnTableProperties.SCHEMA_EVOLUTION);
        // TargetTable.absent starts without columns, so it cannot have the key that upsert mode needs.
        adapting.remove(FirnTableProperties.WRITE_MODE);
        this.target = TargetTable.absent(table, adapting).withSchema(schema);
        Map<Integer, Integer> parents = TypeUtil.indexParents(schema.asStruct());
        this.replacements = new TreeMap<>(newIds)
                .entrySet().stream()
                        .map(ids -> replacement(schema, parents, ids.getKey(), ids.getValue()))
                        .toList();
        this.rescuedPosition = rescuedId == null ? -1 : position(schema.asStruct(), rescuedId);
        this.nextRescuedPosition = position(schema.asStruct(), nextRescuedId);
    }

    /**
     * Fills the replacements and the next rescued column, which must be empty, and leaves all other columns as they are.
     *
     * @param memory is charged for the work, while that lasts
     * @return how many old values were rescued, whole or in part
     * @throws BadRecordException if a required replacement cannot hold a value
     */
    public long apply(ColumnBatch batch, Reservation memory) {
        try (RowConverter rows = new RowConverter(target, replacements, batch, memory)) {
            BytesVector rescued =
                    rescuedPosition < 0 ? null : (BytesVector) batch.root().filled(rescuedPosition);
            BytesVector next = (BytesVector) batch.root().field(nextRescuedPosition);
            for (int row = 0; row < batch.rows(); row++) {
                rows.convert(row, rescued, next);
            }
            return rows.rescuedOldValues();
        }
    }

    private static Replacement replacement(Schema schema, Map<Integer, Integer> parents, int oldId, int newId) {
        List<Integer> route = new ArrayList<>();
        for (Integer id = parents.get(oldId); id != null; id = parents.get(id)) {
            route.add(0, position(typeOf(schema, parents.get(id)), id));
        }
        Integer parent = parents.get(oldId);
        Type.NestedType struct = typeOf(schema, parent);
        Types.NestedField old = schema.findField(oldId);
        Types.NestedField next = schema.findField(newId);
        CompiledSchema compiled = new CompiledSchema(
                Types.StructType.of(Types.NestedField.optional(newId, old.name(), next.type())),
                parent == null ? "" : schema.findColumnName(parent));
        return new Replacement(
                List.copyOf(route), old, position(struct, oldId), position(struct, newId), next.isRequired(), compiled);
    }

    private static Type.NestedType typeOf(Schema schema, @Nullable Integer id) {
        return id == null ? schema.asStruct() : schema.findType(id).asNestedType();
    }

    private static int position(Type.NestedType parent, int id) {
        int position = parent.fields().stream()
                .map(Types.NestedField::fieldId)
                .toList()
                .indexOf(id);
        if (position < 0) {
            throw new IllegalArgumentException("Cannot find field id %d in %s".formatted(id, parent));
        }
        return position;
    }
}
