package dev.firn.decode;

import dev.firn.schema.Tape;

/** Reads one value of one Avro type onto a tape. Immutable. */
interface AvroValue {
    /**
     * Adds exactly one value, or a null in its place after refusing the record.
     *
     * @throws BrokenInput if the bytes are not of this type
     */
    void read(AvroInput in, Tape tape);
}
