package dev.firn.record.format;

/** A body at the start of an array. Whatever follows it there belongs to no one. */
@SuppressWarnings(
        "ArrayRecordComponent") // Bodies are too large to copy, and are equal only if their array is the same.
public record BodyBytes(byte[] array, int length) {
    public static BodyBytes of(byte[] bytes) {
        return new BodyBytes(bytes, bytes.length);
    }
}
