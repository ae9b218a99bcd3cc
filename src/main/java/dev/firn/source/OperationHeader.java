package dev.firn.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.ChangeMode;
import org.jspecify.annotations.Nullable;

/** The header by which a message names its own operation, in place of its route's. */
public final class OperationHeader {
    public static final String NAME = "firn-op";

    /** No operation has a longer name, so the rest of a value is dropped. */
    private static final int MAX_BYTES = 32;

    /** The header names no operation. */
    public static final class InvalidException extends RuntimeException {
        InvalidException(String message) {
            super(message, null, false, false);
        }
    }

    private OperationHeader() {}

    /**
     * The mode of a message whose header has this value, or is missing. A route with an envelope ignores the header.
     *
     * @throws InvalidException if the value is no operation
     */
    public static ChangeMode modeOf(@Nullable String value, ChangeMode route) {
        if (value == null || route.envelope() != ChangeMode.Envelope.NONE) {
            return route;
        }
        try {
            return ChangeMode.of(ChangeMode.Operation.parse(value));
        } catch (IllegalArgumentException e) {
            throw new InvalidException(e.getMessage() + " in the header " + NAME + ", and send the message again");
        }
    }

    /** A header's value as text, cut off where it can no longer name an operation. */
    public static String text(byte[] value) {
        return new String(value, 0, Math.min(value.length, MAX_BYTES), UTF_8);
    }
}
