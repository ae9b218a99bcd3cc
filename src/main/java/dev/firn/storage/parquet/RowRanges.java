package dev.firn.storage.parquet;

import dev.firn.model.vector.StructVector;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** Some rows of a list of batches, in order, as runs of neighbours. */
final class RowRanges {
    // Each run is a batch's place in the list, its first row, and the row after its last.
    private static final int FIELDS = 3;

    private final List<StructVector> batches;
    private int[] runs = new int[FIELDS];
    private int used;
    private long count;

    RowRanges(List<StructVector> batches) {
        this.batches = batches;
    }

    static RowRanges all(List<StructVector> batches) {
        RowRanges rows = new RowRanges(batches);
        for (int batch = 0; batch < batches.size(); batch++) {
            rows.add(batch, 0, batches.get(batch).size());
        }
        return rows;
    }

    void add(int batch, BitSet rows) {
        for (int from = rows.nextSetBit(0); from >= 0; ) {
            int to = rows.nextClearBit(from);
            add(batch, from, to);
            from = rows.nextSetBit(to);
        }
    }

    void add(int batch, int from, int to) {
        count += to - from;
        if (used > 0 && runs[used - FIELDS] == batch && runs[used - 1] == from) {
            runs[used - 1] = to;
            return;
        }
        if (used == runs.length) {
            runs = Arrays.copyOf(runs, 2 * used);
        }
        runs[used++] = batch;
        runs[used++] = from;
        runs[used++] = to;
    }

    long count() {
        return count;
    }

    int runs() {
        return used / FIELDS;
    }

    int batch(int run) {
        return runs[run * FIELDS];
    }

    StructVector root(int run) {
        return batches.get(batch(run));
    }

    int from(int run) {
        return runs[run * FIELDS + 1];
    }

    int to(int run) {
        return runs[run * FIELDS + 2];
    }
}
