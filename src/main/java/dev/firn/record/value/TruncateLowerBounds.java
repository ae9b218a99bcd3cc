package dev.firn.record.value;

import java.math.BigInteger;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * The truncate transform rounds down, so the lowest numbers of a type have a partition value that the type cannot hold.
 * An integer would wrap around and be missed by queries, and a decimal would fail the whole commit.
 */
public final class TruncateLowerBounds {
    private static final String TRUNCATE = "truncate[";

    private TruncateLowerBounds() {}

    /** The least unscaled value that has a partition, by the id of each column that has such a bound. */
    public static Map<Integer, BigInteger> of(PartitionSpec spec) {
        Map<Integer, BigInteger> floors = new HashMap<>();
        for (PartitionField field : spec.fields()) {
            BigInteger width = BigInteger.valueOf(width(field));
            BigInteger least = width.signum() > 0 ? least(spec.schema().findType(field.sourceId())) : null;
            if (least != null) {
                floors.merge(field.sourceId(), least.divide(width).multiply(width), BigInteger::max);
            }
        }
        return floors;
    }

    /** The width of a truncate transform, which Iceberg tells only in its name, or 0 for any other. */
    public static int width(PartitionField field) {
        String transform = field.transform().toString();
        return transform.startsWith(TRUNCATE)
                ? Integer.parseInt(transform, TRUNCATE.length(), transform.length() - 1, 10)
                : 0;
    }

    private static @Nullable BigInteger least(Type type) {
        return switch (type.typeId()) {
            case INTEGER -> BigInteger.valueOf(Integer.MIN_VALUE);
            case LONG -> BigInteger.valueOf(Long.MIN_VALUE);
            case DECIMAL -> BigInteger.ONE.subtract(BigInteger.TEN.pow(((Types.DecimalType) type).precision()));
            default -> null;
        };
    }
}
