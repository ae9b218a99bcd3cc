package dev.firn.storage.parquet;

import java.util.List;
import org.apache.iceberg.MetricsModes;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.schema.PrimitiveType;

/**
 * One Parquet column, and the way to its values in a batch.
 *
 * @param name the field's full name
 * @param path from a top-level field down to this one
 * @param metrics what the manifest entry says about it
 */
record Leaf(
        ColumnDescriptor descriptor,
        int fieldId,
        String name,
        Type type,
        List<Step> path,
        MetricsModes.MetricsMode metrics) {

    /**
     * One field on the path from a top-level field down to the leaf.
     *
     * @param position its place in its parent
     * @param nullLevel the definition level of a slot that it leaves null
     * @param repetitionLevel the repetition level of each of its slots, except the first in a list, map or row
     */
    record Step(int position, boolean optional, int nullLevel, int repetitionLevel) {}

    PrimitiveType parquetType() {
        return descriptor.getPrimitiveType();
    }

    /** The type of its values. Each of a variant's two columns is binary. */
    Type storedType() {
        return type.isVariantType() ? Types.BinaryType.get() : type;
    }

    boolean repeated() {
        return descriptor.getMaxRepetitionLevel() > 0;
    }

    /** What PLAIN encoding takes for a value, apart from the content of a byte array. A boolean counts as 1. */
    int bytesPerValue() {
        return switch (parquetType().getPrimitiveTypeName()) {
            case FIXED_LEN_BYTE_ARRAY -> 0;
            case BOOLEAN -> 1;
            case INT32, FLOAT, BINARY -> Integer.BYTES;
            default -> Long.BYTES;
        };
    }
}
