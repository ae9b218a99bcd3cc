package dev.firn.record.format;

/** What the serializers of Confluent's schema registry put before a key or value: a zero byte and an id, or a one and a GUID. */
public final class SchemaIdPrefix {
    private static final int ID_BYTES = 1 + Integer.BYTES;
    private static final int GUID_BYTES = 1 + 2 * Long.BYTES;

    private SchemaIdPrefix() {}

    /** The length of the prefix that a payload starts with, or 0. No JSON starts like one. */
    public static int lengthIn(Payload payload) {
        int first = payload.length() == 0 ? -1 : payload.array()[payload.from()];
        int length = first == 0 ? ID_BYTES : first == 1 ? GUID_BYTES : 0;
        return length <= payload.length() ? length : 0;
    }

    /** The same, but 0 unless one of these characters follows it. */
    public static int lengthBefore(String characters, Payload payload) {
        int length = lengthIn(payload);
        return length > 0
                        && length < payload.length()
                        && characters.indexOf(payload.array()[payload.from() + length]) >= 0
                ? length
                : 0;
    }
}
