package dev.firn.table.upsert;

import java.nio.ByteBuffer;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.PartitionData;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;

/**
 * The manifest entry of a live file. A partition value may take kilobytes, and a table may have a file for each of many
 * partitions. So the long values lie in scratch pages until the whole entry is needed.
 *
 * @param <F> a data file or a delete file
 */
final class ListedFile<F extends ContentFile<F>> {

    private static final int MAX_HELD_LENGTH = 64;

    private final F entry;
    private final KeyRun values;
    // For each long value, this range holds its place in the partition, its length, and its bytes.
    private final long from;
    private final long to;

    /** Takes over an entry that nothing else refers to, and adds its long values to a run of single longs. */
    ListedFile(F entry, KeyRun values) {
        this.entry = entry;
        this.values = values;
        this.from = values.size();
        for (int place = 0; place < entry.partition().size(); place++) {
            Object value = entry.partition().get(place, Object.class);
            if ((value instanceof CharSequence text && text.length() > MAX_HELD_LENGTH)
                    || (value instanceof ByteBuffer bytes && bytes.remaining() > MAX_HELD_LENGTH)) {
                moveOut(place, Conversions.toByteBuffer(typeAt(place), value));
            }
        }
        this.to = values.size();
    }

    /** The entry, whose partition may lack its long values. */
    F outline() {
        return entry;
    }

    /** What {@link #whole} takes of the heap beyond the outline. */
    long movedBytes() {
        return (to - from) * Long.BYTES;
    }

    F whole() {
        if (from == to) {
            return entry;
        }
        F whole = entry.copy();
        for (long at = from; at < to; ) {
            int place = (int) values.get(at++, 0);
            int length = (int) values.get(at++, 0);
            ByteBuffer bytes = padded(length);
            while (bytes.hasRemaining()) {
                bytes.putLong(values.get(at++, 0));
            }
            Object value =
                    Conversions.fromByteBuffer(typeAt(place), bytes.flip().limit(length));
            whole.partition().set(place, value instanceof CharSequence text ? text.toString() : value);
        }
        return whole;
    }

    private void moveOut(int place, ByteBuffer value) {
        values.add(place);
        values.add(value.remaining());
        for (ByteBuffer bytes = padded(value.remaining()).put(value.duplicate()).clear(); bytes.hasRemaining(); ) {
            values.add(bytes.getLong());
        }
        entry.partition().set(place, null);
    }

    private Type typeAt(int place) {
        return ((PartitionData) entry.partition()).getType(place);
    }

    private static ByteBuffer padded(int length) {
        return ByteBuffer.allocate((length + Long.BYTES - 1) / Long.BYTES * Long.BYTES);
    }
}
