package dev.firn.table.scan;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.row.VectorConverter;
import dev.firn.runtime.memory.MemoryBudget;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Converts columns while a file is read, if an engine wrote it with the schema from before their conversion. The file
 * is read with a wider schema that also has the old fields. They are added at the end of their structs, so that all
 * other fields keep their positions.
 */
final class LateConversion {
    // Below the ids that Iceberg reserves, and those that Firn gives its temporary columns.
    private static final Types.NestedField NEXT_RESCUED =
            Types.NestedField.optional(Integer.MAX_VALUE - 202, temporaryName(0), Types.StringType.get());

    private final TableMetadata table;
    private final Schema schema;
    private final SchemaChanges changes;
    private final @Nullable Integer rescuedId;
    private final Map<Integer, Integer> newIds = new HashMap<>();
    private final Schema wide;
    private final VectorConverter converter;

    /** The schema is the one that the rows are wanted in, and {@code rescuedId} that of the table's rescued values. */
    LateConversion(
            String name, TableMetadata table, Schema schema, @Nullable Integer rescuedId, SchemaChanges changes) {
        this.table = table;
        this.schema = schema;
        this.changes = changes;
        this.rescuedId = rescuedId;
        List<Types.NestedField> columns = widened(schema.columns());
        if (!columns.contains(NEXT_RESCUED)) {
            columns.add(NEXT_RESCUED);
        }
        Integer storedId = rescuedId == null ? null : changes.unconverted().getOrDefault(rescuedId, rescuedId);
        if (storedId != null) {
            columns.add(Types.NestedField.optional(storedId, RescuedColumn.NAME, Types.StringType.get()));
        }
        this.wide = new Schema(columns);
        this.converter = new VectorConverter(name, table.properties(), wide, newIds, storedId, NEXT_RESCUED.fieldId());
    }

    /** What to read the file as. */
    Schema wideSchema() {
        return wide;
    }

    /**
     * The rows of a batch of the wide schema, in the wanted one.
     *
     * @throws NoPlaceForValueException if that would lose a value
     */
    ReservedBatch apply(String location, ReservedBatch stored, MemoryBudget budget) {
        if (converter.apply(stored.batch(), stored.memory()) > 0 && rescuedId == null) {
            throw new NoPlaceForValueException(location, null);
        }
        requireValues(location, schema.asStruct(), stored.batch().root());
        ReservedBatch converted = ReservedBatch.empty(schema, budget);
        try {
            converted.batch().addRows(stored.batch(), 0, stored.rows());
            return converted;
        } catch (RuntimeException e) {
            converted.close();
            throw e;
        }
    }

    private List<Types.NestedField> widened(List<Types.NestedField> fields) {
        List<Types.NestedField> kept = new ArrayList<>();
        List<Types.NestedField> old = new ArrayList<>();
        for (Types.NestedField field : fields) {
            Integer oldId = changes.unconverted().get(field.fieldId());
            if (Objects.equals(field.fieldId(), rescuedId)) {
                kept.add(NEXT_RESCUED);
            } else if (oldId != null) {
                newIds.put(oldId, field.fieldId());
                kept.add(Types.NestedField.optional(field.fieldId(), temporaryName(field.fieldId()), field.type()));
                old.add(Types.NestedField.optional(oldId, field.name(), changes.storedType(oldId)));
            } else if (field.type().isStructType()) {
                kept.add(Types.NestedField.from(field)
                        .ofType(Types.StructType.of(
                                widened(field.type().asStructType().fields())))
                        .build());
            } else {
                kept.add(field);
            }
        }
        kept.addAll(old);
        return kept;
    }

    private void requireValues(String location, Types.StructType type, StructVector struct) {
        for (int position = 0; position < type.fields().size(); position++) {
            Types.NestedField field = type.fields().get(position);
            ColumnVector values = struct.filled(position);
            if (field.isRequired() && (values == null ? 0 : values.size()) < struct.size()) {
                throw new NoPlaceForValueException(location, table.schema().findColumnName(field.fieldId()));
            }
            if (values instanceof StructVector inner && field.type().isStructType()) {
                requireValues(location, field.type().asStructType(), inner);
            }
        }
    }

    private static String temporaryName(int id) {
        return "_firn_late_" + id;
    }
}
