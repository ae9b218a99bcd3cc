package dev.firn.record.tape;

/** What a token on a {@link Tape} is, and whether its number or its bytes hold the value. Dead letters store these names. */
public enum TokenType {
    NULL,
    /** The number is 0 or 1. */
    BOOLEAN,
    /** The number is the value. */
    INTEGER,
    /** The bytes are a JSON number of any size. */
    NUMBER,
    /** The bytes are valid UTF-8. The number of a value is 0 or {@link Tape#HASHED}. */
    TEXT,
    /** Text from a format without types, which may stand for a number, a boolean or null. The number is the ordinal of its {@link DecimalMark}. */
    CELL,
    /** The number is the bits of a double that was sent as a float. */
    FLOAT,
    /** The number is the bits of a double. */
    DOUBLE,
    /** The bytes are the value. The number is 0, {@link Tape#UNMARKED_TEXT} or {@link Tape#UNMARKED_BYTES}. */
    BINARY,
    /** The number is days since 1970. */
    DATE,
    /** The number is microseconds since 1970 in UTC. */
    INSTANT,
    /** The number is microseconds since 1970 in no zone. */
    LOCAL_TIMESTAMP,
    /** Followed by a name, which is {@link #TEXT}, and a value for each field. */
    OBJECT,
    /** Followed by its elements. */
    ARRAY;

    public boolean isContainer() {
        return this == OBJECT || this == ARRAY;
    }
}
