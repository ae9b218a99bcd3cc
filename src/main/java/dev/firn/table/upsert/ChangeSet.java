package dev.firn.table.upsert;

import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.SelectedRows;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The changes of batches that share a commit, with their keys digested and sorted once for all attempts. A change's number
 * is its place among the rows of all batches, and a key's number is its place in {@link #keys}.
 */
public final class ChangeSet {
    /** The key of a change that has none. */
    static final int NO_KEY = -1;

    private final List<ChangeBatch> batches;
    private final Map<ChangeBatch, Integer> firstChanges = new HashMap<>();
    private final UpsertKey key;
    private final Digests keys;
    private final int[] batchOfChange;
    private final int[] firstChangeOfBatch;
    private final int[] keyOfChange;
    private final long[] versions;
    private final Map<Integer, String> refusals = new HashMap<>();

    /** The batches all have one schema, of a table with this key. */
    public ChangeSet(List<ChangeBatch> batches, UpsertKey key) {
        int size = batches.stream().mapToInt(batch -> batch.rows().rows()).sum();
        this.batches = batches;
        this.key = key;
        this.keys = new Digests(size);
        this.batchOfChange = new int[size];
        this.firstChangeOfBatch = new int[batches.size()];
        this.keyOfChange = new int[size];
        this.versions = new long[key.versionId() == null ? 0 : size];
        numberKeys(digestAll());
    }

    public boolean isOf(List<ChangeBatch> others, UpsertKey otherKey) {
        return batches.equals(others) && key.equals(otherKey);
    }

    /** The whole rows that the commit writes if all batches are accepted and no version says otherwise. */
    public List<SelectedRows> likelyRows() {
        int[] lastChanges = new int[keys.size()];
        Arrays.fill(lastChanges, -1);
        for (int change = 0; change < size(); change++) {
            if (keyOfChange[change] != NO_KEY && kind(change) != RowChanges.Kind.REJECTED) {
                lastChanges[keyOfChange[change]] = change;
            }
        }
        return upsertsAmong(Arrays.stream(lastChanges).filter(change -> change >= 0));
    }

    /** The rows of those of these changes that are upserts, in the order sent. */
    List<SelectedRows> upsertsAmong(IntStream changes) {
        List<SelectedRows> selected = batches.stream()
                .map(batch -> new SelectedRows(batch.rows(), new BitSet()))
                .toList();
        changes.filter(change -> kind(change) == RowChanges.Kind.UPSERT)
                .forEach(change -> selected.get(batchOfChange[change]).rows().set(row(change)));
        return selected.stream().filter(rows -> !rows.rows().isEmpty()).toList();
    }

    /** The same changes, with the keys and versions that they would have under another key. */
    ChangeSet under(UpsertKey otherKey) {
        return new ChangeSet(batches, otherKey);
    }

    UpsertKey key() {
        return key;
    }

    /** Each key once, sorted by prefix. */
    Digests keys() {
        return keys;
    }

    int size() {
        return keyOfChange.length;
    }

    int firstChange(ChangeBatch batch) {
        return Objects.requireNonNull(firstChanges.get(batch));
    }

    ChangeBatch batch(int change) {
        return batches.get(batchOfChange[change]);
    }

    /** A change's row in its batch. */
    int row(int change) {
        return change - firstChangeOfBatch[batchOfChange[change]];
    }

    RowChanges.Kind kind(int change) {
        return batch(change).changes().kind(row(change));
    }

    long arrival(int change) {
        return batch(change).changes().arrival(row(change));
    }

    boolean isReplayed(int change) {
        return arrival(change) != RowChanges.NOT_REPLAYED;
    }

    /** Why the row that this patch makes cannot be stored, if an earlier attempt has found that. */
    @Nullable
    String refusal(int change) {
        return refusals.isEmpty() ? null : refusals.get(change);
    }

    void refuse(int change, String reason) {
        refusals.put(change, reason);
    }

    int keyOf(int change) {
        return keyOfChange[change];
    }

    /** The value in the version column. A change with {@link KeyHasher#NO_VERSION} takes the version that its key has. */
    long version(int change) {
        return versions.length == 0 ? KeyHasher.NO_VERSION : versions[change];
    }

    /** The values of an upsert or a patch, as they were sent. */
    RowMerger.Source source(int change) {
        ChangeBatch batch = batch(change);
        return new RowMerger.Source(
                batch.rows().root(),
                row(change),
                kind(change) == RowChanges.Kind.PATCH ? batch.changes().given(row(change)) : null);
    }

    /** Gives each change a digest. A change that has no key gets that of the change before it, which is never used. */
    private Digests digestAll() {
        Digests digests = new Digests(size());
        KeyHasher hasher = null;
        for (int batch = 0; batch < batches.size(); batch++) {
            ColumnBatch rows = batches.get(batch).rows();
            hasher = hasher != null ? hasher : new KeyHasher(rows.schema(), key);
            firstChanges.put(batches.get(batch), digests.size());
            firstChangeOfBatch[batch] = digests.size();
            for (int row = 0; row < rows.rows(); row++) {
                boolean hasKey = hasher.hash(rows.root(), row);
                int change = digests.add(hasher.high(), hasher.low());
                batchOfChange[change] = batch;
                keyOfChange[change] = hasKey ? 0 : NO_KEY;
                if (versions.length > 0) {
                    versions[change] = hasher.version(rows.root(), row);
                }
            }
        }
        return digests;
    }

    private void numberKeys(Digests digests) {
        for (int change : digests.order()) {
            if (keyOfChange[change] != NO_KEY) {
                keyOfChange[change] = numberOf(digests.high(change), digests.low(change));
            }
        }
    }

    /**
     * The number of a key, which is added if it is new. Keys come in the order of their prefixes, so a known one is
     * among the last.
     */
    private int numberOf(long high, long low) {
        for (int known = keys.size() - 1;
                known >= 0 && Digests.prefix(keys.high(known)) == Digests.prefix(high);
                known--) {
            if (keys.high(known) == high && keys.low(known) == low) {
                return known;
            }
        }
        return keys.add(high, low);
    }
}
