package dev.firn.dedup;

import dev.firn.commit.CommitAttempt;
import dev.firn.commit.TableState;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.TableMetadata;

/** How far a table has read each partition of its sources: one property a source, committed with the rows. */
public final class SourceOffsets {
    static final String KEY_PREFIX = "position.";

    /**
     * Where one partition stands.
     *
     * @param offset the next offset to read
     * @param rolledBack whether a rollback has removed rows from before that offset
     */
    public record PartitionOffset(SourceId source, int partition, long offset, boolean rolledBack) {}

    /** The stored form. {@code commit} is the commit that set the offset, or {@link #ROLLED_BACK}. */
    record Stored(String name, int partition, long offset, long commit) {}

    private static final long ROLLED_BACK = -1;

    private final SourceId source;
    private final Map<Integer, Stored> partitions = new TreeMap<>();
    private final long standingCommit;

    /** The offsets of one source in this metadata. */
    public SourceOffsets(TableMetadata table, SourceId source) {
        this.source = source;
        TableState.list(table, source.key(), Stored.class)
                .forEach(stored -> partitions.put(stored.partition(), stored));
        this.standingCommit = TableState.standingCommit(table);
    }

    /** The offsets of all sources in this metadata. */
    public static List<PartitionOffset> all(TableMetadata table) {
        List<PartitionOffset> all = new ArrayList<>();
        for (String key : TableState.under(table, KEY_PREFIX).keySet()) {
            String[] kindAndId = key.substring(KEY_PREFIX.length()).split("\\.", 2);
            String name = TableState.list(table, key, Stored.class).get(0).name();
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
                        stored.commit() == ROLLED_BACK || stored.commit() > standingCommit))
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
        offsets.forEach((partition, offset) -> current.move(partition, offset, attempt));
        current.stage(attempt);
    }

    boolean isRolledBack(int partition) {
        Stored stored = partitions.get(partition);
        return stored != null && stored.commit() == ROLLED_BACK;
    }

    void move(int partition, long offset, CommitAttempt attempt) {
        partitions.put(partition, new Stored(source.name(), partition, offset, attempt.commitNumber()));
    }

    void stage(CommitAttempt attempt) {
        attempt.setState(source.key(), List.copyOf(partitions.values()));
    }

    static void markRolledBack(CommitAttempt attempt, long standingCommit) {
        for (String key : TableState.under(attempt.base(), KEY_PREFIX).keySet()) {
            attempt.setState(
                    key,
                    TableState.list(attempt.base(), key, Stored.class).stream()
                            .map(at -> at.commit() > standingCommit
                                    ? new Stored(at.name(), at.partition(), at.offset(), ROLLED_BACK)
                                    : at)
                            .toList());
        }
    }
}
