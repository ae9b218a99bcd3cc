package dev.firn.maintenance;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.UpsertKey;
import java.math.BigInteger;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.transforms.UnknownTransform;

/** What a table's properties let maintenance do. */
public final class MaintenancePolicy {

    private MaintenancePolicy() {}

    public static boolean isAutomatic(TableMetadata table) {
        return Boolean.parseBoolean(
                table.property(FirnTableProperties.MAINTENANCE_ENABLED, "false").strip());
    }

    /**
     * Whether this is an upsert table. Rows are then deleted all the time, and maintenance may write delete files too.
     */
    public static boolean hasUpserts(TableMetadata table) {
        return UpsertKey.isUpsertMode(table.properties()) && table.formatVersion() >= 2;
    }

    /** Whether Firn has ever written to the table, and so may have left receipts or dead letters in it. */
    public static boolean hasState(TableMetadata table) {
        return table.properties().keySet().stream().anyMatch(key -> key.startsWith(FirnTableProperties.STATE_PREFIX));
    }

    public static boolean isManaged(TableMetadata table) {
        return isAutomatic(table) || hasState(table);
    }

    /** Why no task at all may run on this table, if none may. */
    static Optional<String> reasonNotToTouch(TableMetadata table) {
        return table.properties().containsKey(TableProperties.ENCRYPTION_TABLE_KEY)
                ? Optional.of("Nothing is rewritten, expired or deleted, as the table is encrypted")
                : Optional.empty();
    }

    /** Why this table's data files may not be rewritten, if they may not. */
    public static Optional<String> reasonNotToRewrite(TableMetadata table) {
        return reasonNotToTouch(table).or(() -> reasonInSchema(table));
    }

    /** Why this table's snapshots may not be expired nor its files deleted, if they may not. */
    public static Optional<String> reasonNotToDelete(TableMetadata table) {
        return reasonNotToTouch(table).or(() -> reasonInProperties(table));
    }

    /** Reads a property that must be a whole number above zero. */
    public static long positive(TableMetadata table, String property, long fallback) {
        String text = table.property(property, Long.toString(fallback)).strip();
        ValidationException.check(
                text.matches("\\+?\\d{1,19}") && new BigInteger(text).signum() > 0,
                "Invalid table property %s '%s': use a whole number above 0",
                property,
                text);
        // Capped far above any real size or count, so that callers can multiply it without overflow.
        return new BigInteger(text).min(BigInteger.ONE.shiftLeft(50)).longValue();
    }

    private static Optional<String> reasonInSchema(TableMetadata table) {
        if (table.sortOrder().fields().stream().anyMatch(field -> field.transform() instanceof UnknownTransform)) {
            return Optional.of(
                    "Nothing is compacted, as the table's sort order has a transform that Firn does not know");
        }
        if (table.schema().columns().isEmpty()) {
            return Optional.of("Nothing is compacted, as the table has no columns");
        }
        return Optional.empty();
    }

    private static Optional<String> reasonInProperties(TableMetadata table) {
        if (!isAutomatic(table)) {
            return Optional.of(
                    "Nothing is expired or deleted, as " + FirnTableProperties.MAINTENANCE_ENABLED + " is not true");
        }
        if (!table.propertyAsBoolean(TableProperties.GC_ENABLED, TableProperties.GC_ENABLED_DEFAULT)) {
            return Optional.of("Nothing is expired or deleted, as gc.enabled is false");
        }
        return Optional.empty();
    }
}
