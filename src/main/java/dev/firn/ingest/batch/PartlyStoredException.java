package dev.firn.ingest.batch;

import dev.firn.model.table.TableName;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/** Some tables of a routed batch have its records, or may have, and the cause kept another from taking its own. */
public final class PartlyStoredException extends RuntimeException {
    private static final int MAX_NAMED = 10;

    private final transient Set<TableName> stored;

    public PartlyStoredException(TableName failed, Set<TableName> stored, Throwable cause) {
        super(
                "Cannot store the records for %s, while %d other tables have theirs (%s%s)"
                        .formatted(
                                failed,
                                stored.size(),
                                stored.stream()
                                        .limit(MAX_NAMED)
                                        .map(TableName::toString)
                                        .collect(Collectors.joining(", ")),
                                stored.size() > MAX_NAMED ? " and more" : ""),
                cause,
                false,
                false);
        this.stored = stored;
    }

    /** The tables that are known to have their records. */
    public Set<TableName> stored() {
        return stored;
    }

    /** Why that table has not. */
    public Throwable failure() {
        return Objects.requireNonNull(getCause());
    }

    /** Whether a table that failed in this way has stored nothing, and would refuse the same records again. */
    public static boolean isPermanent(Throwable failure) {
        return Outcome.of(failure) instanceof Outcome.NotStored notStored
                && notStored.reason().isPermanent();
    }
}
