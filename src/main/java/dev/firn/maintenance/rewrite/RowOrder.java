package dev.firn.maintenance.rewrite;

import java.util.BitSet;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.LongConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.io.FileIO;

/**
 * Where a rewrite has put the rows of one group. A row's number counts the live rows that were read before it, and its
 * place counts the rows that were written before it, across all the group's files.
 *
 * @param leftOut the numbers of the rows that were not written
 * @param sortLog the temporary files in which {@link SortLog} has recorded a sort, or none if the rows kept their order
 */
record RowOrder(BitSet leftOut, List<DataFile> sortLog) {
    RowOrder {
        leftOut = (BitSet) leftOut.clone();
        sortLog = List.copyOf(sortLog);
    }

    @Override
    public BitSet leftOut() {
        return (BitSet) leftOut.clone();
    }

    /** Gives the places of those rows with these numbers that were written, in ascending order. */
    void forEachPlace(BitSet rows, FileIO io, LongConsumer action) {
        BitSet kept = leftOut.isEmpty() ? rows : withoutLeftOut(rows);
        if (sortLog.isEmpty()) {
            kept.stream().forEach(action::accept);
        } else {
            SortLog.forEachPlace(sortLog, kept, io, action);
        }
    }

    /** Gives the number that each of these rows has once the skipped ones are taken out, unless it is one of those. */
    static void renumber(BitSet rows, BitSet skipped, IntConsumer action) {
        int nextSkipped = skipped.nextSetBit(0);
        int skippedBefore = 0;
        for (int row = rows.nextSetBit(0); row >= 0; row = rows.nextSetBit(row + 1)) {
            for (; nextSkipped >= 0 && nextSkipped < row; nextSkipped = skipped.nextSetBit(nextSkipped + 1)) {
                skippedBefore++;
            }
            if (row != nextSkipped) {
                action.accept(row - skippedBefore);
            }
        }
    }

    private BitSet withoutLeftOut(BitSet rows) {
        BitSet kept = new BitSet();
        renumber(rows, leftOut, kept::set);
        return kept;
    }
}
