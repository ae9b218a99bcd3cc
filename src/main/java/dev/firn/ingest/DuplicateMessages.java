package dev.firn.ingest;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Receipt;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Which messages of a batch are still to be stored: not those whose idempotency key was seen before. */
final class DuplicateMessages {
    private final SourceBatch source;
    private final BitSet included = new BitSet();
    private final Map<IdempotencyKey, Integer> copies = new HashMap<>();
    private final Map<IdempotencyKey, Receipt> receipts = new LinkedHashMap<>();

    DuplicateMessages(SourceBatch source) {
        this.source = source;
        included.set(0, source.size());
        source.idempotencyKeys().forEach((message, key) -> {
            if (key.mayRepeat()) {
                included.set(message, copies.merge(key, 1, Integer::sum) == 1);
            }
        });
    }

    BitSet included() {
        return included;
    }

    /** The keys that are not known to have a receipt. */
    List<IdempotencyKey> openKeys() {
        return copies.keySet().stream()
                .filter(key -> !receipts.containsKey(key))
                .toList();
    }

    /**
     * Leaves out the messages that these receipts are for.
     *
     * @throws BatchRejectedException if a receipt has the key of a message, but another body
     */
    void exclude(List<Receipt> found) {
        for (Receipt receipt : found) {
            if (!copies.containsKey(receipt.key())) {
                throw new BatchRejectedException(
                        BatchRejectedException.Cause.KEY_REUSED,
                        "Cannot use this Idempotency-Key, which %s has seen with another body, op or envelope: give each batch its own key"
                                .formatted(source.table()));
            }
            receipts.put(receipt.key(), receipt);
        }
        source.idempotencyKeys()
                .forEach((message, key) -> included.set(message, included.get(message) && !receipts.containsKey(key)));
    }

    /** Whether every message has a receipt. */
    boolean areAllStored() {
        return !receipts.isEmpty() && included.isEmpty();
    }

    /** The answer to a batch whose messages all have receipts. */
    IngestResult firstResult() {
        int accepted = receipts.values().stream().mapToInt(Receipt::accepted).sum();
        int rejected = receipts.values().stream().mapToInt(Receipt::rejected).sum();
        // The journal answers a repeat with a receipt that names no snapshot.
        long snapshotId = receipts.values().iterator().next().snapshotId();
        boolean committed = snapshotId != 0;
        return new IngestResult(
                accepted,
                rejected,
                true,
                accepted > 0 && committed ? snapshotId : null,
                List.of(),
                0,
                0,
                0,
                0,
                List.of(),
                List.of(),
                committed);
    }

    /** How many records the duplicates hold. */
    long records(@Nullable DecodedBatch decoded) {
        long records = 0;
        for (Map.Entry<Integer, IdempotencyKey> keyed : source.idempotencyKeys().entrySet()) {
            Receipt receipt = receipts.get(keyed.getValue());
            int times = copies.getOrDefault(keyed.getValue(), 1);
            if (receipt != null) {
                records += receipt.accepted() + receipt.rejected();
            } else if (times > 1 && decoded != null && included.get(keyed.getKey())) {
                records += (times - 1) * decoded.recordsIn(keyed.getKey());
            }
        }
        return records;
    }
}
