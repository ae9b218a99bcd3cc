package dev.firn.table.dedup;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.TableMetadata;

/**
 * How far the base of a route with {@code route-by} had its own records when it was rewound. The log is read from the base's
 * offsets, so these must go back if a routed table is to get records again. The base then leaves out what it has.
 */
public final class Refill {
    /** The stored form: the base's offset before it was rewound, and the leader epoch that it had there. */
    record End(int partition, long offset, int epoch) {}

    private final SourceId source;
    private final Map<Integer, End> ends = new TreeMap<>();

    private Refill(SourceId source) {
        this.source = source;
    }

    public static Refill of(TableMetadata base, SourceId source) {
        Refill refill = new Refill(source);
        StateProperties.list(base, refill.key(), End.class).forEach(end -> refill.ends.put(end.partition(), end));
        return refill;
    }

    /** Stages these offsets in the base, where it is past them, so that it does not store its own records again. */
    public static void rewind(CommitAttempt base, SourceId source, Map<Integer, Long> offsets) {
        Refill refill = of(base.base(), source);
        Map<Integer, Long> lower = new TreeMap<>();
        for (SourceOffsets.PartitionOffset at : new SourceOffsets(base.base(), source).list()) {
            long offset = offsets.getOrDefault(at.partition(), at.offset());
            if (offset < at.offset()) {
                lower.put(at.partition(), offset);
                End end = new End(at.partition(), at.offset(), at.metadata().leaderEpoch());
                // An earlier refill may still be on its way to a later offset.
                if (!refill.baseHas(end.partition(), end.offset(), end.epoch())) {
                    refill.ends.put(end.partition(), end);
                }
            }
        }
        if (!lower.isEmpty()) {
            SourceOffsets.reset(base, source, lower);
            refill.stage(base);
        }
    }

    /** Stages that the base is to store its own records in these partitions again, as an operator has set it back itself. */
    public static void cancel(CommitAttempt base, SourceId source, Iterable<Integer> partitions) {
        Refill refill = of(base.base(), source);
        if (!refill.isEmpty()) {
            partitions.forEach(refill.ends::remove);
            refill.stage(base);
        }
    }

    public boolean isEmpty() {
        return ends.isEmpty();
    }

    /** A log that has lost its end gives old offsets to new records, which their later leader epoch tells apart. */
    public boolean baseHas(int partition, long offset, int leaderEpoch) {
        End end = ends.get(partition);
        return end != null
                && offset < end.offset()
                && (end.epoch() == OffsetMetadata.NO_EPOCH || leaderEpoch <= end.epoch());
    }

    private void stage(CommitAttempt base) {
        base.setState(key(), List.copyOf(ends.values()));
    }

    private String key() {
        return "refill." + source.kind() + "." + source.id();
    }
}
