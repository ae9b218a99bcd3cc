package dev.firn.source.routing;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.runtime.memory.Reservation;
import java.util.Set;
import java.util.SortedMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Picks the table of each record. A record must get the same table whenever it is read again. */
public interface RoutingRule {
    /**
     * Splits a batch into one part for each table that gets a record. The parts have no progress. They share the batch's
     * bytes, so {@code memory} must stay open until all have ended.
     *
     * @param base gives the batch's own table, whose transform comes first. It may read the catalog
     * @param fedTables the tables that earlier batches have gone to, or null if the source does not keep track of them
     * @param memory is charged for what the parts take
     * @throws BatchRejectedException if the batch cannot be split, and its error policy allows no dead letter
     */
    SortedMap<TableName, SourceBatch> split(
            SourceBatch batch,
            Supplier<TargetTable> base,
            @Nullable Set<TableName> fedTables,
            BatchDecoder decoder,
            Reservation memory);

    /**
     * Whether the message is the exception to that promise: it becomes a dead letter of the base now, but might go to
     * another table if it were read again.
     */
    default boolean isProvisional(MessageArena messages, int message) {
        return false;
    }
}
