package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.io.FileIO;

/** Records that are acknowledged and wait in the journal, as whoever changes, cleans or drops a table must heed them. */
public interface JournaledRecords {
    /** Returns once the table has all that any replica has acknowledged for it. */
    void flush(TableName table);

    /**
     * Flushes before the table is changed, and delivers the dead letters of that flush. A failure does not stop the change, which
     * may be what mends the table.
     */
    void flushForChange(TableName table);

    /**
     * Deletes whatever still waits for a table that was dropped. If the table was also registered under another name, and the
     * journal serves that name, nothing is deleted.
     */
    void discard(TableName table, String tableUuid);

    /** Removes what is left of deleted entries from the files of a SQLite database. PostgreSQL leaves that to its operator. */
    void scrub();

    /**
     * Gives each file that an entry names, whichever table the entry is for. Call it before reading what the tables refer to,
     * as a round may move a file from the journal into its table at any time.
     *
     * @param mayOpen whether {@code io} is fit for a staged file, which may name further files in its table's folders
     */
    void forEachStagedFile(FileIO io, Predicate<String> mayOpen, Consumer<String> action);
}
