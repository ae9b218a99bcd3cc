package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import java.time.Duration;
import java.time.Instant;

/**
 * What waits in the journal for one table. Times are by the database's clock.
 *
 * @param age how long the oldest entry has waited
 */
public record Backlog(String tableUuid, TableName table, long records, long bytes, Instant oldest, Duration age) {}
