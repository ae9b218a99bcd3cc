package dev.firn.table.dedup;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/** How far a table has read each partition of its sources: one property a source, committed with the rows. */
public final class SourceOffsets implements StoredPositions.Position {
    static final String KEY_PREFIX = "position.";

    /**
     * Where one partition stands.
     *
     * @param offset the next offset to read
     * @param rolledBack whether a rollback has removed rows from before that offset
     */
    public record PartitionOffset(
            SourceId source, int partition, long offset, boolean rolledBack, OffsetMetadata metadata) {
        public PartitionOffset(SourceId source, int partition, long offset, boolean rolledBack) {
            this(source, partition, offset, rolledBack, OffsetMetadata.NONE);
        }
    }

    /** The stored form. {@code commit} is the commit that set the offset, or {@link #ROLLED_BACK}. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Stored(
            String name,
            int partition,
            long offset,
            long commit,
            @Nullable Integer epoch,
            @Nullable Long caughtUpMillis,
            OffsetMetadata.@Nullable Routing routing) {
        OffsetMetadata toMetadata() {
            return new OffsetMetadata(
                    Objects.requireNonNullElse(epoch, OffsetMetadata.NO_EPOCH),
                    Objects.requireNonNullElse(caughtUpMillis, OffsetMetadata.UNKNOWN_TIME),
                    routing);
        }

        Stored rolledBack() {
            return new Stored(name, partition, offset, ROLLED_BACK, epoch, caughtUpMillis, routing);
        }
    }

    private static final long ROLLED_BACK = -1;

    private final SourceId source;
    private final Map<Integer, Stored> partitions = new TreeMap<>();
    private final long standingCommit;

    /** The offsets of one source in this metadata. */
    public SourceOffsets(TableMetadata table, SourceId source) {
        this.source = source;
        StateProperties.list(table, source.key(), Stored.class)
                .forEach(stored -> partitions.put(stored.partition(), stored));
        this.standingCommit = StateProperties.standingCommit(table);
    }

    /** The offsets of all sources in this metadata. */
    public static List<PartitionOffset> all(TableMetadata table) {
        List<PartitionOffset> all = new ArrayList<>();
        for (String key : StateProperties.under(table, KEY_PREFIX).keySet()) {
            String[] kindAndId = key.substring(KEY_PREFIX.length()).split("\\.", 2);
            String name = StateProperties.list(table, key, Stored.class).get(0).name();
            all.addAll(new SourceOffsets(table, new SourceId(kindAndId[0], kindAndId[1], name)).list());
        }
        return all;
    }

    /** The partitions that have an offset, in order. */
    public List<PartitionOffset> list() {
        return partitions.values().stream()
                .map(stored -> new PartitionOffset(
                        source,
                        stored.partition(),
                        stored.offset(),
                        stored.commit() == ROLLED_BACK || stored.commit() > standingCommit,
                        stored.toMetadata()))
                .toList();
    }

    /** The next offset to read from a partition, or {@link OffsetRange#START}. */
    public long offset(int partition) {
        Stored stored = partitions.get(partition);
        return stored == null ? OffsetRange.START : stored.offset();
    }

    /** Stages these offsets, whatever the offsets were. This is how an operator lets a stopped source go on. */
    public static void reset(CommitAttempt attempt, SourceId source, Map<Integer, Long> offsets) {
        SourceOffsets current = new SourceOffsets(attempt.base(), source);
        offsets.forEach((partition, offset) -> current.put(
                partition,
                offset,
                OffsetMetadata.NONE.withRouting(current.metadata(partition).routing()),
                attempt));
        current.stage(attempt);
    }

    boolean isRolledBack(int partition) {
        Stored stored = partitions.get(partition);
        return stored != null && stored.commit() == ROLLED_BACK;
    }

    /** The time at which the table was last caught up stays, unless the metadata knows one. */
    void move(int partition, long offset, OffsetMetadata metadata, CommitAttempt attempt) {
        long caughtUpMillis =
                Math.max(metadata.caughtUpMillis(), metadata(partition).caughtUpMillis());
        put(partition, offset, metadata.withCaughtUp(caughtUpMillis), attempt);
    }

    private OffsetMetadata metadata(int partition) {
        Stored stored = partitions.get(partition);
        return stored == null ? OffsetMetadata.NONE : stored.toMetadata();
    }

    private void put(int partition, long offset, OffsetMetadata metadata, CommitAttempt attempt) {
        partitions.put(
                partition,
                new Stored(
                        source.name(),
                        partition,
                        offset,
                        attempt.commitNumber(),
                        metadata.leaderEpoch() == OffsetMetadata.NO_EPOCH ? null : metadata.leaderEpoch(),
                        metadata.caughtUpMillis() == OffsetMetadata.UNKNOWN_TIME ? null : metadata.caughtUpMillis(),
                        metadata.routing()));
    }

    @Override
    public void stage(CommitAttempt attempt) {
        attempt.setState(source.key(), List.copyOf(partitions.values()));
    }

    static void markRolledBack(CommitAttempt attempt, long standingCommit) {
        for (String key : StateProperties.under(attempt.base(), KEY_PREFIX).keySet()) {
            attempt.setState(
                    key,
                    StateProperties.list(attempt.base(), key, Stored.class).stream()
                            .map(at -> at.commit() > standingCommit ? at.rolledBack() : at)
                            .toList());
        }
    }
}
