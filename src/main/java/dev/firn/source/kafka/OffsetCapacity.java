package dev.firn.source.kafka;

import dev.firn.table.commit.MetadataSize;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.TableMetadata;

/**
 * Bounds the offsets that a table holds. Those of a deleted topic are never removed unasked: a stalled replica could
 * then store its first records again.
 */
final class OffsetCapacity {
    // A partition's entry, without the topic's name.
    private static final int ENTRY_BYTES = 70;

    private OffsetCapacity() {}

    /** Why the table cannot keep offsets for those of the partitions that have none. */
    static Optional<String> reasonIfFull(TableMetadata table, SourceId source, Set<Integer> partitions) {
        SourceOffsets stored = new SourceOffsets(table, source);
        long added = partitions.stream()
                .filter(partition -> stored.offset(partition) == OffsetRange.START)
                .count();
        if (added == 0
                || MetadataSize.hasRoomForProperties(
                        table, added * (ENTRY_BYTES + source.name().length()))) {
            return Optional.empty();
        }
        return Optional.of(
                "Cannot keep the offsets of %d more partitions, as the table's properties would take more than 4 MB: spread the topics over more tables, or remove firn.state.position.kafka.<topic id> of deleted topics with another engine"
                        .formatted(added));
    }
}
