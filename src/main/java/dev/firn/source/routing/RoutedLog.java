package dev.firn.source.routing;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.table.dedup.Progress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * How the tables that one log feeds keep their positions in it. Each kind of {@link Progress} has its own.
 *
 * <p>A table has all of its records before its position, so those are left out when the log is read again. An instance serves
 * one router, from one seek to the next.
 */
public interface RoutedLog {
    /** The tables beside the base that are known to hold records of the log. */
    Set<TableName> fedTables();

    /**
     * Notes that a batch with this progress is next.
     *
     * @throws BatchRejectedException if it does not begin where the last one ends
     */
    void advance(List<? extends Progress> read);

    /** Reads the position of a table beside the base from the catalog. Called once for each table, on any thread. */
    void load(TableName table);

    /** Reads the base's position from the catalog. Called on any thread after some tables are loaded, and before their parts. */
    void loadBase();

    /**
     * Notes a table's part of the batch that is next. The parts come in the log's order, perhaps before their table is loaded.
     *
     * @return to be called on any thread once the table is loaded. It gives the messages that the table lacks, with the
     *     progress that takes the table from its last part to the end of {@code read}, or nothing if the table has them all
     */
    Supplier<Optional<SourceBatch>> remainder(SourceBatch part, List<? extends Progress> read);

    /** The base's part without the messages that it has, and with the same progress. This may wait for the catalog. */
    SourceBatch remainderOfBase(SourceBatch part);

    /** Notes that a table beside the base has stored a part. */
    void fed(TableName table);

    /** Whether a table has been fed that the base may not list yet. */
    boolean hasUnlistedTables();

    /** Commits the list of fed tables to the base. */
    void listFedTables();
}
