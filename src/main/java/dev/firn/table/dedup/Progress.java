package dev.firn.table.dedup;

import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/**
 * How far one batch takes a table in its source: from the position at which the batch begins to that after it. The position is
 * committed with the rows, so a batch that is read twice is stored once. What a position is, such as an offset in a log or a
 * set of files, is up to the source.
 */
public interface Progress {
    /** Whether the table needs no earlier batch of the source, so that it may be created for this one. */
    boolean isFromStart();

    /** Why the table cannot take the batch where it stands, worded for people. Empty if it can. */
    Optional<String> mismatch(StoredPositions positions);

    /**
     * What the journal must check in place of this progress, if it can take the batch at all. It cannot move a position.
     *
     * @param table any recent state of the table
     */
    default Optional<List<StateCondition>> forJournal(TableMetadata table) {
        return Optional.empty();
    }

    /**
     * The same progress as records of plain data, which the table's holder can check on another replica. If this is empty, this
     * replica commits the batch itself. It may wait for I/O.
     *
     * @param table has just been read
     */
    default Optional<List<Progress>> forHolder(TableMetadata table) {
        return Optional.empty();
    }

    /** Moves the table's position past the batch, which the commit has accepted. */
    void advance(StoredPositions positions);
}
