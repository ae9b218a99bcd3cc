package dev.firn.ingest.journal;

import dev.firn.ingest.writer.PendingWrite;
import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.journal.JournaledRecords;
import java.time.Instant;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;

/** Lets a busy table answer before it commits. A batch waits in the journal, and is committed with others in a round. */
public interface Journal extends JournaledRecords {
    /** Who sent a batch, and when. A record that becomes a dead letter only at its commit says this as its origin. */
    record Sender(String name, Instant receivedAt) {}

    /**
     * What the journal has of one table.
     *
     * @param oldest when the oldest waiting record was acknowledged
     * @param holder the replica that commits the table's rounds
     */
    record Status(
            long records,
            @Nullable Instant oldest,
            @Nullable String holder) {
        static final Status EMPTY = new Status(0, null, null);
    }

    /**
     * Hands the batch to the writer if its table is quiet, and otherwise to the journal. The write's result is then {@link
     * ValidationResult.Journaled} once it is durable. This does not wait for I/O.
     *
     * @throws JournalFullException if it would go to the journal, and that is full. A batch that may linger waits for a
     *     commit then
     */
    void submit(OpenTable table, PendingWrite write, Sender sender);

    /** Whether a batch that is submitted now would most likely go to the journal. */
    boolean takesBatches(TableName table);

    /**
     * Flushes before a read, if the table's budget for that allows it. For a table of dead letters it flushes their source, and
     * delivers them. After a failure, the reader gets the last commit.
     */
    void flushForRead(TableName table);

    Status status(TableName name, TableMetadata table);

    /** As {@link #status}, but empty while the journal's database does not answer. */
    Optional<Status> statusForRead(TableName name, TableMetadata table);

    /**
     * Deletes the entries of a table that another engine has dropped, and returns how many records they held.
     *
     * @throws NoSuchTableException if no entries wait for this UUID
     * @throws ValidationException if the catalog has the table, under any name
     */
    long discardAbandoned(String tableUuid);
}
