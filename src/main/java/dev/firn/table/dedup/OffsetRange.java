package dev.firn.table.dedup;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.TableMetadata;

/**
 * The part of one partition of a log that a batch holds.
 *
 * @param from the offset that the table must be at, or {@link #START} if it must have none
 * @param to the offset after the batch: the next offset to read
 * @param metadata stored with {@code to}
 */
public record OffsetRange(SourceId source, int partition, long from, long to, OffsetMetadata metadata)
        implements Progress {
    /** The offset of a partition that the table has nothing from. */
    public static final long START = -1;

    public OffsetRange(SourceId source, int partition, long from, long to) {
        this(source, partition, from, to, OffsetMetadata.NONE);
    }

    /** Whether each partition's first range among these begins where the table stands. */
    static boolean allBeginIn(TableMetadata table, List<OffsetRange> ranges) {
        Map<SourceId, SourceOffsets> offsets = new HashMap<>();
        Set<Map.Entry<SourceId, Integer>> partitions = new HashSet<>();
        return ranges.stream()
                .filter(range -> partitions.add(Map.entry(range.source, range.partition)))
                .allMatch(range -> range.beginsAt(
                        offsets.computeIfAbsent(range.source, source -> new SourceOffsets(table, source))));
    }

    @Override
    public boolean isFromStart() {
        return from == START;
    }

    @Override
    public Optional<String> mismatch(StoredPositions positions) {
        SourceOffsets table = offsetsIn(positions);
        if (beginsAt(table)) {
            return Optional.empty();
        }
        return Optional.of("Cannot append partition %d of %s from offset %d, as %s is at %d or was rolled back"
                .formatted(
                        partition,
                        source.name(),
                        from,
                        positions.attempt().table().name(),
                        table.offset(partition)));
    }

    @Override
    public Optional<List<Progress>> forHolder(TableMetadata table) {
        return Optional.of(List.of(this));
    }

    @Override
    public void advance(StoredPositions positions) {
        SourceOffsets table = offsetsIn(positions);
        table.move(partition, to, metadata, positions.attempt());
        positions.moved(source, table);
    }

    private boolean beginsAt(SourceOffsets table) {
        return table.offset(partition) == from && !(table.isRolledBack(partition) && source.stopsOnRollback());
    }

    private SourceOffsets offsetsIn(StoredPositions positions) {
        return positions.get(source, SourceOffsets.class, SourceOffsets::new);
    }
}
