package dev.firn.commit;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;

/**
 * The one duplicate filter. It judges batches against the very metadata that the swap will replace, and stages their
 * keys and positions in that swap. So of two writers with the same records, the loser sees the winner's when it tries
 * again, and no coordinator, lease or clock is needed.
 */
public final class Fence {
    private final Draft draft;
    private final Receipts receipts;
    private final long snapshotId;
    private final Map<Key, Receipt> issued = new HashMap<>();
    private final Map<Source, Positions> positions = new HashMap<>();
    private final Set<Source> moved = new HashSet<>();
    private final Map<Basis, Boolean> bases = new HashMap<>();
    private @Nullable Function<Key, Optional<Receipt>> stored;

    public Fence(Draft draft, Receipts receipts) {
        this.draft = draft;
        this.receipts = receipts;
        this.snapshotId = draft.nextSnapshotId();
    }

    /** Judges a batch, as if those that were admitted before it were in the table. */
    public Verdict admit(Claim claim) {
        List<Receipt> earlier = claim.keys().stream()
                .flatMap(keyed -> receiptOf(keyed.key()).stream())
                .toList();
        if (!earlier.isEmpty()) {
            return new Verdict.Repeated(earlier);
        }
        if (!bases.computeIfAbsent(claim.basis(), basis -> basis.holdsFor(draft.base()))) {
            return new Verdict.Stale();
        }
        for (Advance advance : claim.advances()) {
            Positions at = positionsOf(advance.source());
            if (at.offset(advance.partition()) != advance.from()
                    || (at.isRolledBack(advance.partition()) && advance.source().stopsOnRollback())) {
                return new Verdict.Fenced(advance, at.offset(advance.partition()));
            }
        }
        for (Advance advance : claim.advances()) {
            positionsOf(advance.source()).move(advance.partition(), advance.to(), draft);
            moved.add(advance.source());
        }
        long millis = receipts.nowMillis();
        for (Claim.Keyed keyed : claim.keys()) {
            issued.put(
                    keyed.key().name(),
                    new Receipt(
                            keyed.key(), keyed.accepted(), keyed.rejected(), snapshotId, millis, draft.commitNumber()));
        }
        return new Verdict.Stored(snapshotId);
    }

    /** Stages the admitted batches: these files with their rows, and their keys and positions. */
    public void stage(List<DataFile> files) {
        draft.append(files);
        receipts.add(draft, issued.values());
        moved.forEach(source -> positionsOf(source).stage(draft));
    }

    /** The receipt that a key has, in the table or from a batch admitted here. */
    public Optional<Receipt> receiptOf(Key key) {
        Receipt receipt = issued.get(key.name());
        if (receipt != null) {
            return Optional.of(receipt);
        }
        if (stored == null) {
            stored = receipts.finder(draft);
        }
        return stored.apply(key);
    }

    private Positions positionsOf(Source source) {
        return positions.computeIfAbsent(source, key -> new Positions(draft.base(), source));
    }
}
