package dev.firn.table.dedup;

import java.util.Optional;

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

    /** False if a table of plain appends has nothing to check or to note for the batch, so that the journal may take it. */
    default boolean mattersToAppends() {
        return true;
    }

    /** Moves the table's position past the batch, which the commit has accepted. */
    void advance(StoredPositions positions);
}
