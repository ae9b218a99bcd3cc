package dev.firn.record.format;

/** Bytes break the rules of their format, so that nothing after them can be trusted. */
public final class MalformedInputException extends RuntimeException {
    private final String reason;

    public MalformedInputException(String reason) {
        super(reason, null, false, false);
        this.reason = reason;
    }

    public String reason() {
        return reason;
    }
}
