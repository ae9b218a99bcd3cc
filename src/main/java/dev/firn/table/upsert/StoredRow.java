package dev.firn.table.upsert;

import java.util.Comparator;

/** Where a row lies, and its version. */
record StoredRow(LiveFile file, int position, long version) {

    private static final Comparator<StoredRow> AGE = Comparator.comparingLong(StoredRow::version)
            .thenComparingLong(row -> row.file.dataSequenceNumber())
            .thenComparing(row -> row.file.location())
            .thenComparingInt(StoredRow::position);

    /** Of the rows of one key, the one with the highest version is the newest, and then the one that was written last. */
    boolean outranks(StoredRow other) {
        return AGE.compare(this, other) > 0;
    }
}
