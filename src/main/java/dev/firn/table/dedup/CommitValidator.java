package dev.firn.table.dedup;

import dev.firn.table.commit.CommitAttempt;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The one duplicate filter. It validates batches against the very metadata that the swap will replace, and stages their
 * keys and positions in that swap. So of two writers with the same records, the loser sees the winner's when it tries
 * again, and no coordinator, lease or clock is needed.
 */
public final class CommitValidator {
    private final CommitAttempt attempt;
    private final ReceiptStore receipts;
    private final long snapshotId;
    private final Map<IdempotencyKey, Receipt> issued = new HashMap<>();
    private final StoredPositions positions;
    private final Map<SchemaRequirement, Boolean> schemasChecked = new HashMap<>();
    private @Nullable Function<IdempotencyKey, Optional<Receipt>> stored;

    public CommitValidator(CommitAttempt attempt, ReceiptStore receipts) {
        this.attempt = attempt;
        this.receipts = receipts;
        this.positions = new StoredPositions(attempt);
        this.snapshotId = attempt.nextSnapshotId();
    }

    /**
     * Validates a batch, as if those that were accepted before it were in the table.
     *
     * @param inTurn false if the batch must follow another, and that one is not in the table
     * @param applyRows has the last word on a batch that meets its requirements
     */
    public ValidationResult validate(
            CommitRequirements requirements, boolean inTurn, Supplier<ValidationResult> applyRows) {
        List<Receipt> earlier = receiptsOf(
                requirements.keys().stream().map(CommitRequirements.Keyed::key).toList());
        if (!earlier.isEmpty()) {
            return new ValidationResult.Duplicate(earlier);
        }
        if (!schemasChecked.computeIfAbsent(
                requirements.schemaRequirement(), schemaRequirement -> schemaRequirement.holdsFor(attempt.base()))) {
            return new ValidationResult.StaleSchema();
        }
        if (!inTurn) {
            return new ValidationResult.OutOfTurn();
        }
        for (Progress progress : requirements.progress()) {
            Optional<String> mismatch = progress.mismatch(positions);
            if (mismatch.isPresent()) {
                return new ValidationResult.Misplaced(mismatch.get());
            }
        }
        ValidationResult result = applyRows.get();
        if (result instanceof ValidationResult.Accepted) {
            accept(requirements);
        }
        return result;
    }

    private void accept(CommitRequirements requirements) {
        requirements.progress().forEach(progress -> progress.advance(positions));
        long millis = receipts.issueMillis(attempt.base());
        for (CommitRequirements.Keyed keyed : requirements.keys()) {
            issued.put(
                    keyed.key().name(),
                    new Receipt(
                            keyed.key(),
                            keyed.accepted(),
                            keyed.rejected(),
                            snapshotId,
                            millis,
                            attempt.commitNumber()));
        }
    }

    /** Stages the keys and positions of the accepted batches. */
    public void stage() {
        receipts.add(attempt, issued.values());
        positions.stage();
    }

    /** The receipts that these keys have, in the table or from a batch that was accepted here. */
    public List<Receipt> receiptsOf(List<IdempotencyKey> keys) {
        return keys.stream()
                .filter(IdempotencyKey::mayRepeat)
                .flatMap(key -> receiptOf(key).stream())
                .toList();
    }

    private Optional<Receipt> receiptOf(IdempotencyKey key) {
        Receipt receipt = issued.get(key.name());
        if (receipt != null) {
            return Optional.of(receipt);
        }
        if (stored == null) {
            stored = receipts.finder(attempt);
        }
        return stored.apply(key);
    }
}
