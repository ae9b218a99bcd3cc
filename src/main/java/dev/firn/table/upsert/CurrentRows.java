package dev.firn.table.upsert;

import java.util.BitSet;
import java.util.Objects;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** The live row of each of an attempt's keys. Where a key has several, as after another engine's append, the newest counts. */
final class CurrentRows {
    private final KeyIndex index;
    private final Digests keys;
    private final RowDeletes deletes;
    private final @Nullable LiveFile[] files;
    private final int[] positions;
    private final long[] versions;
    private final BitSet duplicated = new BitSet();

    CurrentRows(KeyIndex index, Digests keys, RowDeletes deletes) {
        this.index = index;
        this.keys = keys;
        this.deletes = deletes;
        this.files = new LiveFile[keys.size()];
        this.positions = new int[keys.size()];
        this.versions = new long[keys.size()];
        index.forEachRow(keys, this::found);
    }

    boolean has(int key) {
        return files[key] != null;
    }

    boolean hasSeveral(int key) {
        return duplicated.get(key);
    }

    LiveFile file(int key) {
        return Objects.requireNonNull(files[key]);
    }

    int position(int key) {
        return positions[key];
    }

    long version(int key) {
        return versions[key];
    }

    /** Deletes every live row of these keys. */
    void delete(IntPredicate chosen) {
        if (!duplicated.isEmpty()) {
            // Only each key's newest row is remembered, as a key may have any number of rows. So all of them are looked
            // up again.
            index.forEachRow(keys, (key, file, position, version) -> {
                if (chosen.test(key) && !deletes.isDeleted(file, position)) {
                    deletes.delete(file, position);
                }
            });
            return;
        }
        for (int key = 0; key < files.length; key++) {
            if (has(key) && chosen.test(key)) {
                deletes.delete(file(key), positions[key]);
            }
        }
    }

    private void found(int key, LiveFile file, int position, long version) {
        if (deletes.isDeleted(file, position)) {
            return;
        }
        if (has(key)) {
            duplicated.set(key);
            if (new StoredRow(file(key), positions[key], versions[key])
                    .outranks(new StoredRow(file, position, version))) {
                return;
            }
        }
        files[key] = file;
        positions[key] = position;
        versions[key] = version;
    }
}
