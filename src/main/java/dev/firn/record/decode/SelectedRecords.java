package dev.firn.record.decode;

import dev.firn.record.format.Payload;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Some of a message's records, each in bytes of its own, with their places in the message. */
public final class SelectedRecords {
    /** The heap that a {@code SelectedRecords} takes apart from its records. */
    public static final int OVERHEAD_BYTES = 200;

    // A payload, its array's header, and its places in the lists.
    static final int RECORD_BYTES = 64;

    private final List<Payload> records = new ArrayList<>();
    private int[] numbers = new int[4];
    private long payloadBytes;
    private boolean holdsTransformed;

    /** The length of all records together. */
    public long payloadBytes() {
        return payloadBytes;
    }

    /** What they take of the heap. */
    public long heldBytes() {
        return OVERHEAD_BYTES + (long) RECORD_BYTES * records.size() + payloadBytes;
    }

    void add(Payload record, int number) {
        if (records.size() == numbers.length) {
            numbers = Arrays.copyOf(numbers, 2 * numbers.length);
        }
        numbers[records.size()] = number;
        records.add(record);
        payloadBytes += record.length();
        holdsTransformed |= record.format().isTransformed();
    }

    /** As {@link Messages#holdsTransformed}. */
    public boolean holdsTransformed() {
        return holdsTransformed;
    }

    public int size() {
        return records.size();
    }

    public Payload get(int index) {
        return records.get(index);
    }

    /** A record's place in its message, counted from 1. */
    public int number(int index) {
        return numbers[index];
    }
}
