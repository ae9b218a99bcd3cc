package dev.firn.source.kafka;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.jspecify.annotations.Nullable;

/**
 * The gaps that reading a topic has met since the last seek. Each holds for as long as the table is at its offset, also
 * if the log no longer shows it: one that was cut may grow past the offset again, with other records.
 */
final class KnownGaps {
    private final Map<Integer, Gap> gaps = new HashMap<>();
    private final Map<Integer, Long> outOfRange = new HashMap<>();

    void add(int partition, Gap gap) {
        gaps.put(partition, gap);
    }

    /** The broker has refused this offset. It may have said from which one on its log has other records. */
    void addOutOfRange(int partition, long offset, @Nullable OffsetAndMetadata divergent) {
        if (divergent == null) {
            outOfRange.put(partition, offset);
        } else {
            add(partition, Gap.diverged(offset, divergent.offset()));
        }
    }

    /** The gap at the table's offset, which is not before the log's start. */
    Optional<Gap> at(int partition, long offset, long logEnd) {
        Gap known = gaps.get(partition);
        if (known != null && known.offset() == offset) {
            return Optional.of(known);
        }
        // The end alone proves nothing: the partition's last owner may have committed since it was read.
        if (Long.valueOf(offset).equals(outOfRange.get(partition)) || (!outOfRange.isEmpty() && offset > logEnd)) {
            Gap cut = Gap.cut(offset, logEnd);
            add(partition, cut);
            return Optional.of(cut);
        }
        return Optional.empty();
    }

    void clear() {
        gaps.clear();
        outOfRange.clear();
    }
}
