package dev.firn.record.decode;

/** A truncate has come from a source that cannot say which changes were before it. */
public final class UnorderedTruncateException extends RuntimeException {
    private final int index;

    UnorderedTruncateException(int index) {
        super("Cannot apply a truncate from a source that has no order", null, false, false);
        this.index = index;
    }

    /** The index of its message. */
    public int index() {
        return index;
    }
}
