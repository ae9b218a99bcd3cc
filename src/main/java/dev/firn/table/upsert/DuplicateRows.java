package dev.firn.table.upsert;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Finds the live rows that share their key with a newer one. */
final class DuplicateRows {

    private record Digest(long high, long low) {}

    private final RowDeletes deletes;
    private final Consumer<StoredRow> older;

    // The newest row so far of each key that has the present prefix.
    private final Map<Digest, StoredRow> newest = new HashMap<>();
    private long prefix;

    private DuplicateRows(RowDeletes deletes, Consumer<StoredRow> older) {
        this.deletes = deletes;
        this.older = older;
    }

    /** Gives every live row but the newest of each key. */
    static void forEachOlder(KeyIndex index, RowDeletes deletes, Consumer<StoredRow> action) {
        index.forEachEntry(new DuplicateRows(deletes, action)::add);
    }

    private void add(long high, long low, StoredRow row) {
        if (deletes.isDeleted(row.file(), row.position())) {
            return;
        }
        if (Digests.prefix(high) != prefix) {
            prefix = Digests.prefix(high);
            newest.clear();
        }
        newest.merge(new Digest(high, low), row, (one, other) -> {
            boolean isNewer = other.outranks(one);
            older.accept(isNewer ? one : other);
            return isNewer ? other : one;
        });
    }
}
