package dev.firn.maintenance;

import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The pace of maintenance. What a table keeps is set in its own properties.
 *
 * @param interval how often each table is considered
 * @param readerGrace how long a query that has begun can still read its files
 * @param orphanAge how old a file that nothing refers to must be before it is deleted
 * @param cpuShare the part of all processors that automatic compaction may take, and never more than one of them
 * @param convertInCommit how much of a table a conversion may rewrite while ingestion waits
 */
@ConfigurationProperties("firn.maintenance")
public record MaintenanceSettings(
        @DefaultValue("1m") Duration interval,
        @DefaultValue("1h") Duration readerGrace,
        @DefaultValue("3d") Duration orphanAge,
        @DefaultValue("0.25") double cpuShare,
        @DefaultValue("16MB") DataSize convertInCommit) {

    public MaintenanceSettings {
        if (interval.toMillis() <= 0) {
            throw new IllegalArgumentException("Invalid firn.maintenance.interval " + interval + ": use 1ms or more");
        }
        if (readerGrace.isNegative()) {
            throw new IllegalArgumentException(
                    "Invalid firn.maintenance.reader-grace " + readerGrace + ": use 0 or more");
        }
        if (orphanAge.compareTo(Duration.ofDays(1)) < 0) {
            throw new IllegalArgumentException("Invalid firn.maintenance.orphan-age " + orphanAge
                    + ": use 1d or more, as a commit's outcome can stay unknown for half a day");
        }
        if (convertInCommit.isNegative()) {
            throw new IllegalArgumentException(
                    "Invalid firn.maintenance.convert-in-commit " + convertInCommit + ": use 0 or more");
        }
        if (!(cpuShare > 0 && cpuShare <= 1)) {
            throw new IllegalArgumentException(
                    "Invalid firn.maintenance.cpu-share " + cpuShare + ": use more than 0 and at most 1");
        }
    }

    /** A partition or table that has had no new file for this long has settled, and is merged more eagerly. */
    public long settlingMillis() {
        return 10 * interval.toMillis();
    }
}
