package dev.firn.dedup;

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
    private static final String WINDOW = "firn.idempotency.window";
    private static final String MAX_KEYS = "firn.idempotency.max-keys";

    public IdempotencySettings {
        if (window.isNegative() || window.isZero()) {
            throw new IllegalArgumentException("Invalid " + WINDOW + " " + window + ": use more than 0");
        }
        if (maxKeys <= 0) {
            throw new IllegalArgumentException("Invalid " + MAX_KEYS + " " + maxKeys + ": use more than 0");
        }
    }

    IdempotencySettings overriddenBy(Map<String, String> tableProperties) {
        String ownWindow = tableProperties.get(WINDOW);
        try {
            return new IdempotencySettings(
                    ownWindow == null ? window : DurationStyle.detectAndParse(ownWindow),
                    PropertyUtil.propertyAsInt(tableProperties, MAX_KEYS, maxKeys));
        } catch (IllegalArgumentException e) {
            throw new ValidationException(
                    "Invalid table property %s or %s: set a duration and a count above 0 (%s)",
                    WINDOW, MAX_KEYS, e.getMessage());
        }
    }
}
