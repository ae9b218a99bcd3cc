package dev.firn.table.upsert;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.FieldAccessor;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.row.PartitionValueLimit;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.value.TruncateLowerBounds;
import dev.firn.runtime.memory.Limits;
import java.math.BigInteger;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Checks a patched row against the partition rules that the values of new records must pass. Its stored values may be
 * from before the table's present partitioning, and then have never been checked. One thread at a time may use it.
 */
final class PartitionCheck {

    private record Floor(String column, FieldAccessor field, BigInteger least) {}

    private final PartitionValueLimit lengths;
    private final List<Floor> floors;

    PartitionCheck(Schema schema, PartitionSpec spec, Limits limits) {
        this.lengths = new PartitionValueLimit(spec, new CompiledSchema(schema), limits);
        this.floors = TruncateLowerBounds.of(spec).entrySet().stream()
                .map(floor -> new Floor(
                        schema.findColumnName(floor.getKey()),
                        Objects.requireNonNull(FieldAccessor.of(schema, floor.getKey())),
                        floor.getValue()))
                .toList();
    }

    /** Why the row that was added last can have no partition, or null. All earlier rows have passed. */
    @Nullable
    String faultOfLast(StructVector rows) {
        BadRecordException tooLong = lengths.check(rows);
        if (tooLong != null) {
            return tooLong.reason();
        }
        for (Floor floor : floors) {
            int index = floor.field.locate(rows, rows.size() - 1);
            if (index >= 0 && unscaled(floor.field, index).compareTo(floor.least) < 0) {
                return "Cannot store the value of column %s, whose truncate partition lies below its type's range: send a greater value"
                        .formatted(floor.column);
            }
        }
        return null;
    }

    private static BigInteger unscaled(FieldAccessor field, int index) {
        return field.vector() instanceof BytesVector bytes
                ? new BigInteger(bytes.data(), bytes.start(index), bytes.end(index) - bytes.start(index))
                : BigInteger.valueOf(((LongVector) field.vector()).values()[index]);
    }
}
