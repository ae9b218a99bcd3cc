package dev.firn.record.debezium;

import dev.firn.record.tape.Tape;

/** The key of a change event's Kafka message, as an object on a tape. It is valid until the next key is read. */
public record MessageKey(Tape tape, int object) {
    /**
     * The token of the key's value if its only field is {@code id}, as in every key from MongoDB. Otherwise
     * {@link Tokens#ABSENT}.
     */
    int onlyId() {
        return Tokens.fieldCount(tape, object) == 1 ? Tokens.field(tape, object, "id") : Tokens.ABSENT;
    }
}
