package dev.firn.dedup;

import dev.firn.commit.CommitAttempt;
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
public final class CommitValidator {
    private final CommitAttempt draft;
    private final ReceiptStore receipts;
    private final long snapshotId;
    private final Map<IdempotencyKey, Receipt> issued = new HashMap<>();
    private final Map<SourceId, SourceOffsets> positions = new HashMap<>();
    private final Set<SourceId> moved = new HashSet<>();
    private final Map<SchemaRequirement, Boolean> bases = new HashMap<>();
    private @Nullable Function<IdempotencyKey, Optional<Receipt>> stored;

    public CommitValidator(CommitAttempt draft, ReceiptStore receipts) {
        this.draft = draft;
        this.receipts = receipts;
        this.snapshotId = draft.nextSnapshotId();
    }

    /** Judges a batch, as if those that were admitted before it were in the table. */
    public ValidationResult admit(CommitRequirements claim) {
        List<Receipt> earlier = claim.keys().stream()
                .flatMap(keyed -> receiptOf(keyed.key()).stream())
                .toList();
        if (!earlier.isEmpty()) {
            return new ValidationResult.Repeated(earlier);
        }
        if (!bases.computeIfAbsent(claim.basis(), basis -> basis.holdsFor(draft.base()))) {
            return new ValidationResult.Stale();
        }
        for (OffsetRange advance : claim.advances()) {
            SourceOffsets at = positionsOf(advance.source());
            if (at.offset(advance.partition()) != advance.from()
                    || (at.isRolledBack(advance.partition()) && advance.source().stopsOnRollback())) {
                return new ValidationResult.Fenced(advance, at.offset(advance.partition()));
            }
        }
        for (OffsetRange advance : claim.advances()) {
            positionsOf(advance.source()).move(advance.partition(), advance.to(), draft);
            moved.add(advance.source());
        }
        long millis = receipts.nowMillis();
        for (CommitRequirements.Keyed keyed : claim.keys()) {
            issued.put(
                    keyed.key().name(),
                    new Receipt(
                            keyed.key(), keyed.accepted(), keyed.rejected(), snapshotId, millis, draft.commitNumber()));
        }
        return new ValidationResult.Stored(snapshotId);
    }

    /** Stages the admitted batches: these files with their rows, and their keys and positions. */
    public void stage(List<DataFile> files) {
        draft.append(files);
        receipts.add(draft, issued.values());
        moved.forEach(source -> positionsOf(source).stage(draft));
    }

    /** The receipt that a key has, in the table or from a batch admitted here. */
    public Optional<Receipt> receiptOf(IdempotencyKey key) {
        Receipt receipt = issued.get(key.name());
        if (receipt != null) {
            return Optional.of(receipt);
        }
        if (stored == null) {
            stored = receipts.finder(draft);
        }
        return stored.apply(key);
    }

    private SourceOffsets positionsOf(SourceId source) {
        return positions.computeIfAbsent(source, key -> new SourceOffsets(draft.base(), source));
    }
}
