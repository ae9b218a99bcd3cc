package dev.firn.queue.kafka;

import dev.firn.dedup.OffsetRange;
import dev.firn.dedup.SourceOffsets.PartitionOffset;
import dev.firn.table.TableName;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * A topic, and where a table stood in it just afterwards.
 *
 * @param lacksColumns whether the table must be created and surveyed again before rows may go in
 */
record OffsetCheck(TopicAdmin.Log log, List<PartitionOffset> positions, boolean lacksColumns) {
    private static final int MAX_NAMED = 5;

    private record Obstacle(int partition, String reason, long wayOn) {}

    /** The table's position in each of these partitions, which is {@link OffsetRange#START} if it has none. */
    Map<Integer, Long> offsets(Collection<Integer> partitions) {
        Map<Integer, Long> offsets = new TreeMap<>();
        partitions.forEach(partition -> offsets.put(partition, OffsetRange.START));
        positions.forEach(position -> offsets.replace(position.partition(), position.offset()));
        return offsets;
    }

    /**
     * Why reading on would leave records out of the table, and the request that lets it go on.
     *
     * @param refused offsets that the broker has called out of range, by partition
     */
    Optional<String> reasonToStop(TableName table, Set<Integer> partitions, Map<Integer, Long> refused) {
        List<Obstacle> obstacles = new ArrayList<>();
        for (PartitionOffset position : positions) {
            if (partitions.contains(position.partition())) {
                obstacle(position, refused).ifPresent(obstacles::add);
            }
        }
        if (obstacles.isEmpty()) {
            return Optional.empty();
        }
        StringJoiner reasons = new StringJoiner("; ", "", obstacles.size() > MAX_NAMED ? "; and more" : "");
        obstacles.stream().limit(MAX_NAMED).forEach(at -> reasons.add("in partition " + at.partition() + at.reason()));
        StringJoiner offsets = new StringJoiner(", ", "{", "}");
        obstacles.forEach(at -> offsets.add("\"" + at.partition() + "\": " + at.wayOn()));
        return Optional.of(
                "Cannot go on without a gap: %s. To accept that, PUT /v1/tables/%s/positions with {\"topic\": \"%s\", \"topicId\": \"%s\", \"offsets\": %s}"
                        .formatted(
                                reasons,
                                table,
                                log.source().name(),
                                log.source().id(),
                                offsets));
    }

    private Optional<Obstacle> obstacle(PartitionOffset position, Map<Integer, Long> refused) {
        int partition = position.partition();
        long offset = position.offset();
        long start = log.starts().getOrDefault(partition, offset);
        long end = log.ends().getOrDefault(partition, offset);
        if (position.rolledBack()) {
            return Optional.of(new Obstacle(
                    partition, " a rollback of the table has removed rows from before offset " + offset, offset));
        }
        if (offset == OffsetRange.START) {
            return Optional.empty();
        }
        if (offset < start) {
            return Optional.of(new Obstacle(
                    partition,
                    " offsets %d to %d were deleted before they were read".formatted(offset, start - 1),
                    start));
        }
        // A log that was behind may grow past the offset again, with other records, so a refusal stands. The end alone
        // proves nothing: the partition's last owner may have committed since it was read.
        if (Long.valueOf(offset).equals(refused.get(partition)) || (!refused.isEmpty() && offset > end)) {
            return Optional.of(new Obstacle(
                    partition,
                    " the table is at offset %d, but the log has lost its end and was behind that".formatted(offset),
                    Math.min(end, offset - 1)));
        }
        return Optional.empty();
    }
}
