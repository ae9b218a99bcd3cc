package dev.firn.decode;

/** Bytes break the rules of their format, so that nothing after them can be trusted. */
final class BrokenInput extends RuntimeException {
    private final String reason;

    BrokenInput(String reason) {
        super(reason, null, false, false);
        this.reason = reason;
    }

    String reason() {
        return reason;
    }
}
