package dev.firn.table.dedup;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import java.time.Duration;
import java.util.Map;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.util.PropertyUtil;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.convert.DurationStyle;

/**
 * How long tables keep idempotency keys, unless a table's properties of the same names say otherwise.
 *
 * @param window how long a key is kept
 * @param maxKeys how many of a table's newest keys are kept
 */
@ConfigurationProperties("firn.idempotency")
public record IdempotencySettings(
        @DefaultValue("1h") Duration window,
        @DefaultValue("200000") int maxKeys) {

    public IdempotencySettings {
        if (window.isNegative() || window.isZero()) {
            throw new IllegalArgumentException(
                    "Invalid " + FirnTableProperties.IDEMPOTENCY_WINDOW + " " + window + ": use more than 0");
        }
        if (maxKeys <= 0) {
            throw new IllegalArgumentException(
                    "Invalid " + FirnTableProperties.IDEMPOTENCY_MAX_KEYS + " " + maxKeys + ": use more than 0");
        }
    }

    IdempotencySettings overriddenBy(Map<String, String> tableProperties) {
        String ownWindow = tableProperties.get(FirnTableProperties.IDEMPOTENCY_WINDOW);
        try {
            return new IdempotencySettings(
                    ownWindow == null ? window : DurationStyle.detectAndParse(ownWindow), (int) Math.min(
                            PropertyUtil.propertyAsInt(
                                    tableProperties, FirnTableProperties.IDEMPOTENCY_MAX_KEYS, maxKeys),
                            OfHeap.RECEIPTS_OF_TABLE.bytes() / ReceiptFile.RECEIPT_BYTES));
        } catch (IllegalArgumentException e) {
            throw new ValidationException(
                    "Invalid table property %s or %s: set a duration and a count above 0 (%s)",
                    FirnTableProperties.IDEMPOTENCY_WINDOW, FirnTableProperties.IDEMPOTENCY_MAX_KEYS, e.getMessage());
        }
    }
}
