package dev.firn.maintenance;

import java.time.Duration;
import org.apache.iceberg.TableMetadata;

/**
 * What the scheduler knows of one table and one task at its periodic look.
 *
 * @param firstIntervalOver false for one interval after a commit has first brought the table to this process's notice
 * @param mayHaveWork whether the table has had a commit since the last look, the task's rest is over, or its last run failed
 * @param worthPlanning whether the table has changed lately, or the task's last run failed. Planning reads every
 *     manifest, so a table that has settled is planned once and then left until it changes
 * @param worthMerging whether, besides, enough time has passed or enough commits have come for a merge to be worth its own
 *     commit and reads
 * @param sinceLastDue how long ago a tick last found the task due, which is for ever if none has
 */
public record Tick(
        TableMetadata table,
        boolean firstIntervalOver,
        boolean mayHaveWork,
        boolean worthPlanning,
        boolean worthMerging,
        Duration sinceLastDue) {
    /** Whether work that nobody has asked for may begin. */
    public boolean allowsAutomaticWork() {
        return firstIntervalOver && MaintenancePolicy.isAutomatic(table);
    }
}
