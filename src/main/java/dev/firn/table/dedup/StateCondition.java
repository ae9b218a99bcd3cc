package dev.firn.table.dedup;

import dev.firn.model.table.FirnTableProperties;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/**
 * Requires that one value of a table's state is unchanged.
 *
 * @param key as for {@link CommitAttempt#setState}
 * @param value as it is stored, or empty if there is none
 */
public record StateCondition(String key, String value) implements Progress {
    /** Requires the value that this table has. */
    public static StateCondition of(TableMetadata table, String key) {
        return new StateCondition(key, table.property(FirnTableProperties.STATE_PREFIX + key, ""));
    }

    public boolean holdsFor(TableMetadata table) {
        return equals(of(table, key));
    }

    @Override
    public boolean isFromStart() {
        return false;
    }

    @Override
    public Optional<String> mismatch(StoredPositions positions) {
        return holdsFor(positions.attempt().base())
                ? Optional.empty()
                : Optional.of("Cannot commit these records, as the table's %s has changed".formatted(key));
    }

    @Override
    public void advance(StoredPositions positions) {}
}
