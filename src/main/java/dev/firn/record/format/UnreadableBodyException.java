package dev.firn.record.format;

/** The body is not what its headers say, or they name something that Firn does not read. Nothing was stored. */
public final class UnreadableBodyException extends RuntimeException {
    private final boolean unsupported;

    UnreadableBodyException(String message, boolean unsupported) {
        super(message);
        this.unsupported = unsupported;
    }

    /** Whether the fault is an unknown content type, encoding or charset, and not in the body's bytes. */
    public boolean unsupported() {
        return unsupported;
    }
}
