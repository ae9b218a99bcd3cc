package dev.firn.decode;

import dev.firn.batch.Message;
import dev.firn.schema.JsonShortcut;

/** The records of one message, parsed onto a tape one at a time. */
interface Records {
    /**
     * Moves to the next record, which must then be stored or parsed. Returns false if none is left.
     *
     * @throws BrokenInput if the message cannot be split into records
     */
    boolean next();

    /** Stores the record without the tape, or returns false. */
    default boolean store(JsonShortcut shortcut) {
        return false;
    }

    /**
     * Puts the record on the tape, with its fault if it has one, unless moving to it has done so.
     *
     * @throws BrokenInput if the message cannot be split into records
     */
    default void parse() {}

    /** The number of bytes that {@link #raw} copies. */
    int rawLength();

    /** The last record alone, in a form that gives this one record again. */
    Message raw();
}
