package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.TaskContext;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.FieldAccessor;
import dev.firn.model.vector.IcebergValues;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.row.VectorConverter;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.scan.DataFileReader;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.types.Types;

/**
 * Fills the new columns of a pending conversion as rows are rewritten, and counts the values that did not move over.
 */
final class ConvertingTarget implements RewriteTarget {
    // A batch is read into a third of its room, as its new columns need the rest.
    private static final int PARTS_OF_ROOM = 3;

    private final Schema schema;
    private final LocationProvider locations;
    private final VectorConverter converter;
    private final Map<Integer, Integer> newIds = new HashMap<>();
    private final Map<Types.NestedField, Object> filled = new HashMap<>();
    private long rescuedValues;
    private boolean nulls;

    ConvertingTarget(TaskContext context, PendingConversion conversion) {
        TableMetadata table = context.metadata();
        Types.NestedField rescued = table.schema().asStruct().field(RescuedColumn.NAME);
        conversion.newFields(table.schema()).forEach((oldId, field) -> newIds.put(oldId, field.fieldId()));
        this.schema = conversion.sideBySide(RewriteTarget.schemaOf(table));
        conversion
                .filledColumns(table.schema())
                .forEach(column -> filled.put(schema.findField(column.newField().fieldId()), column.parsedValue()));
        this.locations = new NamedLocations(context.view().locationProvider(), conversion::marked);
        this.converter = new VectorConverter(
                context.name().toString(),
                conversion.propertiesFor(table),
                schema,
                newIds,
                rescued == null ? null : rescued.fieldId(),
                conversion.rescuedId());
    }

    @Override
    public Schema schema() {
        return schema;
    }

    @Override
    public LocationProvider locations() {
        return locations;
    }

    @Override
    public Optional<ReservedBatch> next(DataFileReader.LiveRows rows, long maxBytes) {
        long position = rows.position();
        ReservedBatch batch = rows.next(maxBytes / PARTS_OF_ROOM);
        if (batch == null) {
            return Optional.empty();
        }
        try {
            rescuedValues += converter.apply(batch.batch(), batch.memory());
            filled.forEach((field, value) -> fill(batch.batch(), field, value));
            newIds.forEach((oldId, newId) -> nulls |= hasNewNull(batch.batch(), oldId, newId));
            return Optional.of(batch);
        } catch (RuntimeException e) {
            batch.close();
            rows.seek(position);
            if (e instanceof TooLargeException && batch.rows() > 1) {
                return next(rows, maxBytes / 4);
            }
            throw e;
        }
    }

    @Override
    public RewriteResult.Misfits misfits() {
        return new RewriteResult.Misfits(rescuedValues, nulls);
    }

    private void fill(ColumnBatch batch, Types.NestedField field, Object value) {
        ColumnVector column = batch.root().field(schema.columns().indexOf(field));
        for (int row = 0; row < batch.rows(); row++) {
            IcebergValues.add(field.type(), column, row, value);
        }
    }

    private boolean hasNewNull(ColumnBatch batch, int oldId, int newId) {
        if (schema.findField(oldId).isOptional()) {
            return false;
        }
        FieldAccessor old = Objects.requireNonNull(FieldAccessor.of(schema, oldId));
        FieldAccessor next = Objects.requireNonNull(FieldAccessor.of(schema, newId));
        return IntStream.range(0, batch.rows())
                .anyMatch(row -> next.locate(batch.root(), row) < 0 && old.locate(batch.root(), row) >= 0);
    }
}
