package dev.firn.record.format;

/** The records of one message, parsed onto a tape one at a time. */
public interface RecordReader {
    /**
     * Moves to the next record, which must then be parsed. Returns false if none is left.
     *
     * @throws MalformedInputException if the message cannot be split into records
     */
    boolean next();

    /**
     * Puts the record on the tape, with its fault if it has one, unless moving to it has done so.
     *
     * @throws MalformedInputException if the message cannot be split into records
     */
    default void parse() {}

    /** The number of bytes that {@link #raw} copies. */
    int rawLength();

    /** The last record alone, in a form that gives this one record again. */
    Payload raw();
}
