package dev.firn.record.decode;

import dev.firn.model.vector.RowChanges;
import dev.firn.runtime.memory.Reservation;
import java.util.Arrays;

/** The rows of a batch for an upsert table: what each does, and which record it is. */
public final class DecodedChanges {
    private final RowChanges changes;
    private final Reservation memory;
    // For each row, its message's index in the high half and its record's number in the low half, in ascending order.
    private long[] places = {};
    private int rows;

    DecodedChanges(Reservation memory) {
        this.changes = new RowChanges(memory);
        this.memory = memory;
    }

    public RowChanges changes() {
        return changes;
    }

    public RecordPlace placeOf(int row) {
        return new RecordPlace((int) (places[row] >>> Integer.SIZE), (int) places[row]);
    }

    /** The row of a record. For a message that was rejected whole, and so has none, it is the row that came next. */
    public int rowOf(int message, int record) {
        int row = Arrays.binarySearch(places, 0, rows, place(message, record));
        return row >= 0 ? row : -row - 1;
    }

    /** Says which record the next row is. */
    void add(int message, int record, long arrival) {
        if (rows == places.length) {
            int longer = rows + rows / 2 + 1;
            memory.grow((long) Long.BYTES * (longer - rows));
            places = Arrays.copyOf(places, longer);
        }
        if (arrival != RowChanges.NOT_REPLAYED) {
            changes.setReplayed(rows, arrival);
        }
        places[rows++] = place(message, record);
    }

    /** Forgets this row and all later ones. */
    void truncate(int row) {
        rows = row;
        changes.truncate(row);
    }

    private static long place(int message, int record) {
        return ((long) message << Integer.SIZE) | record;
    }
}
