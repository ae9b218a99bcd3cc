package dev.firn.table.status;

import java.time.Instant;

/** A kind of work on a table that fails and recovers on its own. Its label begins the reason of a failure. */
public record Activity(String label) {
    public static final Activity COMMITS = new Activity("Commits");
    /** Creating the table, changing it, and reading it for either. */
    public static final Activity CHANGES = new Activity("Table changes");

    public static final Activity DEAD_LETTERS = new Activity("Dead letters");
    public static final Activity MAINTENANCE = new Activity("Maintenance");

    /** One of this activity's tasks, which fails and recovers apart from the others. */
    public Activity task(String name) {
        return new Activity("%s (%s)".formatted(label, name));
    }

    public TableStatus failing(String reason, Instant since) {
        return new TableStatus(TableStatus.State.FAILING, label + ": " + reason, since);
    }
}
