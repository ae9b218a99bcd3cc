package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What waits in the journal for one table. Times are by the database's clock.
 *
 * @param age how long the oldest entry has waited
 * @param holder the replica whose lease has not ended
 * @param leaseLeft how long that lease still lasts
 */
public record Backlog(
        String tableUuid,
        TableName table,
        long records,
        long bytes,
        Instant oldest,
        Duration age,
        @Nullable String holder,
        Duration leaseLeft) {}
