package dev.firn.runtime.memory;

/** The input is past a size limit. Nothing was stored, and sending it again cannot succeed. */
public final class TooLargeException extends RuntimeException {
    public TooLargeException(String message) {
        super(message);
    }
}
