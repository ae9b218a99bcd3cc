package dev.firn.source.routing;

import dev.firn.ingest.batch.Outcome;
import dev.firn.model.table.TableName;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/** Words the failure of a routed request of which some tables have their parts. The cause is why another has not. */
public final class PartlyStoredException extends RuntimeException {
    private static final int MAX_NAMED = 10;

    private final transient Set<TableName> stored;
    private final boolean isPermanent;

    public PartlyStoredException(TableName failed, Set<TableName> stored, Outcome.Failure failure) {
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
                failure.error(),
                false,
                false);
        this.stored = stored;
        this.isPermanent = failure instanceof Outcome.NotStored notStored
                && notStored.reason().isPermanent();
    }

    /** The tables that are known to have their records. */
    public Set<TableName> stored() {
        return stored;
    }

    /** Why the table that the message names lacks its part. */
    public Throwable failure() {
        return Objects.requireNonNull(getCause());
    }

    /** Whether that table has stored nothing, and would refuse the same records again. */
    public boolean isPermanent() {
        return isPermanent;
    }
}
