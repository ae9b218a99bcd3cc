package dev.firn.maintenance;

import org.apache.iceberg.DataFile;

/** Why a task runs. */
public sealed interface Trigger {

    /** The task was due. It does only the work that is worth its cost. */
    record Schedule() implements Trigger {}

    /** A user has asked, and so also wants work that is not yet worth its cost. */
    record Request() implements Trigger {}

    /**
     * A user has asked that every deleted row and dropped column leave the table's files and history, whatever that
     * costs.
     *
     * @param lastSequence the table's sequence number when the task began
     */
    record Erasure(long lastSequence) implements Trigger {}

    /** True for an erasure too. */
    default boolean requested() {
        return !(this instanceof Schedule);
    }

    default boolean erases() {
        return this instanceof Erasure;
    }

    /**
     * An erasure leaves out the files that came after it began, or it would never end on a table that takes upserts.
     */
    default boolean erasesFrom(DataFile file) {
        return this instanceof Erasure erasure
                && (file.fileSequenceNumber() == null || file.fileSequenceNumber() <= erasure.lastSequence());
    }
}
