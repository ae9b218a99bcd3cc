package dev.firn.record.format.avro;

import dev.firn.record.format.MalformedInputException;
import dev.firn.record.tape.Tape;

/** Reads one value of one Avro type onto a tape. Immutable. */
interface AvroValueReader {
    /**
     * Adds exactly one value, or a null in its place after refusing the record.
     *
     * @throws MalformedInputException if the bytes are not of this type
     */
    void read(AvroInput in, Tape tape);
}
