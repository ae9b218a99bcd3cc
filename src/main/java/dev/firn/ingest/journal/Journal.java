package dev.firn.ingest.journal;

import dev.firn.ingest.writer.PendingWrite;
import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTable;
import java.time.Instant;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/** Lets a busy table answer before it commits. A batch waits in the journal, and is committed with others in a round. */
public interface Journal {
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

    /** Returns once the table has all that any replica has acknowledged for it. */
    void flush(TableName table);

    /** Flushes before a read, if the table's budget for that allows it. After a failure, the reader gets the last commit. */
    void flushForRead(TableName table);

    /** Flushes before the table is changed. A failure does not stop the change, which may be what mends the table. */
    void flushForChange(TableName table);

    Status status(TableName name, TableMetadata table);

    /** Forgets the table with this UUID, which was dropped, and deletes whatever still waits for it. */
    void discard(String tableUuid);
}
