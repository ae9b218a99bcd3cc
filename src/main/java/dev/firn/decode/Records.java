package dev.firn.decode;

import dev.firn.batch.Message;

/** The records of one message, parsed onto a tape one at a time. */
interface Records {
    /**
     * Puts the next record on the tape, with its fault if it has one. Returns false if none is left.
     *
     * @throws BrokenInput if the message cannot be split into records
     */
    boolean next();

    /** The number of bytes that {@link #raw} copies. */
    int rawLength();

    /** The last record alone, in a form that gives this one record again. */
    Message raw();
}
