package dev.firn.convert;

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
final class TruncateLowerBounds {
    private static final String TRUNCATE = "truncate[";

    private TruncateLowerBounds() {}

    /** The least unscaled value that has a partition, by the id of each column that has such a bound. */
    static Map<Integer, BigInteger> of(PartitionSpec spec) {
        Map<Integer, BigInteger> floors = new HashMap<>();
        for (PartitionField field : spec.fields()) {
            String transform = field.transform().toString();
            BigInteger least =
                    transform.startsWith(TRUNCATE) ? least(spec.schema().findType(field.sourceId())) : null;
            if (least != null) {
                BigInteger width = new BigInteger(transform.substring(TRUNCATE.length(), transform.length() - 1));
                floors.merge(field.sourceId(), least.divide(width).multiply(width), BigInteger::max);
            }
        }
        return floors;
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
