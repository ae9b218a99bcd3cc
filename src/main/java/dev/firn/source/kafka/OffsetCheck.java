package dev.firn.source.kafka;

import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.FedTables;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.table.dedup.SourceOffsets.PartitionOffset;
import dev.firn.table.status.IngestPause;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Compares some partitions of a topic's log with its table, which was read just after the log and may not exist. It
 * tells where to read on, or why the route must stop.
 */
final class OffsetCheck {
    private static final int MAX_NAMED = 5;

    private final TopicAdmin.LogOffsets log;
    private final Set<Integer> partitions;
    private final TableName table;
    private final Optional<TableMetadata> metadata;
    private final Map<Integer, PartitionOffset> stored = new TreeMap<>();
    private final Map<Integer, Long> formerOffsets = new TreeMap<>();
    private Map<TableName, List<PartitionOffset>> routedTables = Map.of();
    private boolean lacksRecordedFeed;

    OffsetCheck(TopicAdmin.LogOffsets log, Set<Integer> partitions, TableName table, Optional<TableMetadata> metadata) {
        this.log = log;
        this.partitions = partitions;
        this.table = table;
        this.metadata = metadata;
        metadata.ifPresent(
                found -> new SourceOffsets(found, log.source()).list().forEach(at -> stored.put(at.partition(), at)));
        stored.keySet().retainAll(partitions);
    }

    /** Reads the table from the catalog, and finds out whether it is still the one that the topic has fed. */
    static OffsetCheck load(TopicAdmin.LogOffsets log, Set<Integer> partitions, TableName table, OpenTables tables) {
        OffsetCheck check = new OffsetCheck(log, partitions, table, tables.refresh(table));
        if (check.hasReadTopic()) {
            recordFeed(log.source(), table, tables, Runnable::run);
        } else if (tables.feedHistory().hasFed(feedOf(log.source()), table)) {
            // Another replica may have stored the topic's first records since the table was read.
            check = new OffsetCheck(log, partitions, table, tables.refresh(table));
            check.lacksRecordedFeed = !check.hasReadTopic();
        }
        return check;
    }

    /** Records in the background that the table has records of the topic, by which a later load tells that it is gone. */
    static void recordFeed(SourceId topic, TableName table, OpenTables tables, Executor background) {
        tables.feedHistory().record(feedOf(topic), table, background);
    }

    private static String feedOf(SourceId topic) {
        return topic.kind() + "." + topic.id();
    }

    /** Adds offsets that a table of this name was known to have before it was read for this check. */
    OffsetCheck withFormerOffsets(Map<Integer, Long> offsets) {
        offsets.forEach((partition, offset) -> {
            if (partitions.contains(partition) && !stored.containsKey(partition)) {
                formerOffsets.merge(partition, offset, Math::max);
            }
        });
        return this;
    }

    OffsetCheck withRoutedTables(Map<TableName, List<PartitionOffset>> tables) {
        routedTables = tables;
        return this;
    }

    TopicAdmin.LogOffsets log() {
        return log;
    }

    /** The tables that {@code route-by} has fed, with those that are gone since. */
    Set<TableName> routedTables() {
        Set<TableName> fed = new HashSet<>(routedTables.keySet());
        metadata.ifPresent(base -> fed.addAll(FedTables.of(base, log.source())));
        return fed;
    }

    /** The table's offset in each partition, which is {@link OffsetRange#START} if it has none. */
    Map<Integer, Long> offsets() {
        Map<Integer, Long> offsets = new TreeMap<>();
        partitions.forEach(partition -> offsets.put(partition, OffsetRange.START));
        stored.forEach((partition, at) -> offsets.put(partition, at.offset()));
        return offsets;
    }

    boolean hasAllOffsets() {
        return stored.size() == partitions.size();
    }

    /** Where to read each partition. One is left out if it is read from its start, and its leader did not say where that is. */
    Map<Integer, ReadPosition> positions() {
        Map<Integer, ReadPosition> positions = new HashMap<>();
        offsets().forEach((partition, offset) -> {
            Long start = log.starts().get(partition);
            if (offset != OffsetRange.START) {
                OffsetMetadata kept = metadataOf(partition);
                positions.put(
                        partition,
                        new ReadPosition(
                                offset, startsAfresh(partition) ? kept.withCaughtUp(log.askedMillis()) : kept));
            } else if (start != null) {
                positions.put(partition, new ReadPosition(start, OffsetMetadata.NONE.withCaughtUp(log.askedMillis())));
            }
        });
        return positions;
    }

    /** Whether the table's offset says that it has no record of this partition, and so no row that a delete could concern. */
    boolean startsAfresh(int partition) {
        PartitionOffset at = stored.get(partition);
        return at == null || at.offset() <= 0;
    }

    boolean isTablePaused() {
        return metadata.filter(found -> IngestPause.isSet(found.properties())).isPresent();
    }

    boolean isUpsertTable() {
        return metadata.filter(found -> UpsertKey.isUpsertMode(found.properties()))
                .isPresent();
    }

    /** A partition whose leader did not say where it ends. */
    Optional<Integer> unanswered() {
        return partitions.stream()
                .filter(partition -> !log.ends().containsKey(partition))
                .findFirst();
    }

    /** Why reading on would lose or double records or overfill the table's metadata, and what lets it go on. */
    Optional<String> reasonToStop(KnownGaps known, @Nullable String routeBy) {
        return reasonIfTableIsGone()
                .or(() -> reasonIfGaps(known))
                .or(() -> reasonIfRoutedAhead(routeBy))
                .or(() -> metadata.flatMap(found -> OffsetCapacity.reasonIfFull(found, log.source(), partitions)));
    }

    /**
     * The metadata of the table's offset. One that an operator has set lacks the time at which the route was caught up,
     * so the time of the table's last change stands in.
     */
    private OffsetMetadata metadataOf(int partition) {
        OffsetMetadata kept = Objects.requireNonNull(stored.get(partition)).metadata();
        return kept.caughtUpMillis() == OffsetMetadata.UNKNOWN_TIME
                ? kept.withCaughtUp(metadata.orElseThrow().lastUpdatedMillis())
                : kept;
    }

    private boolean hasReadTopic() {
        return metadata.filter(
                        found -> !new SourceOffsets(found, log.source()).list().isEmpty())
                .isPresent();
    }

    private Optional<String> reasonIfTableIsGone() {
        if (formerOffsets.isEmpty() && !lacksRecordedFeed) {
            return Optional.empty();
        }
        String cause = metadata.isEmpty()
                ? "Cannot find %1$s, which this route has fed, as it was dropped or renamed: rename it back, or change the route's table. To go on in a new table, declare it with PUT /v1/tables/%1$s and then"
                : "Cannot go on in %1$s, which lacks the offsets of the table that this route has fed under that name. To go on "
                        + (formerOffsets.isEmpty() ? "in it," : "where that table ended,");
        return Optional.of("%s %s. With the offsets -1, the topic is read again from its start"
                .formatted(
                        cause.formatted(table), request(table, formerOffsets.isEmpty() ? offsets() : formerOffsets)));
    }

    private Optional<String> reasonIfGaps(KnownGaps known) {
        SortedMap<Integer, Gap> gaps = new TreeMap<>();
        stored.forEach((partition, at) -> gap(at, known).ifPresent(gap -> gaps.put(partition, gap)));
        if (gaps.isEmpty()) {
            return Optional.empty();
        }
        String reasons = gaps.entrySet().stream()
                .limit(MAX_NAMED)
                .map(gap ->
                        "in partition " + gap.getKey() + " " + gap.getValue().reason())
                .collect(Collectors.joining("; ", "", gaps.size() > MAX_NAMED ? "; and more" : ""));
        Map<Integer, Long> resumeOffsets = new TreeMap<>();
        gaps.forEach((partition, gap) -> resumeOffsets.put(partition, gap.resumeOffset()));
        return Optional.of("Cannot go on without a gap: %s. To accept the gap, %s"
                .formatted(reasons, request(table, resumeOffsets)));
    }

    private Optional<Gap> gap(PartitionOffset at, KnownGaps known) {
        long offset = at.offset();
        long start = log.starts().getOrDefault(at.partition(), offset);
        long end = log.ends().getOrDefault(at.partition(), offset);
        int leaderEpoch = log.leaderEpochs().getOrDefault(at.partition(), OffsetMetadata.NO_EPOCH);
        if (at.rolledBack()) {
            return Optional.of(Gap.rolledBack(offset));
        }
        if (offset == OffsetRange.START) {
            return Optional.empty();
        }
        if (offset < start) {
            return Optional.of(Gap.deleted(offset, start));
        }
        // The log's leader epoch is older than the table's, so the cluster was restored from a backup. A consumer
        // would wait for ever for a leader of the later epoch.
        if (leaderEpoch != OffsetMetadata.NO_EPOCH
                && leaderEpoch < at.metadata().leaderEpoch()) {
            return Optional.of(Gap.cut(offset, end));
        }
        return known.at(at.partition(), offset, end);
    }

    /**
     * Stops a change of {@code route-by} while a routed table is ahead of the base. The records between the two offsets
     * will be read again, and only under the old rule do they go to the table that knows to skip them.
     */
    private Optional<String> reasonIfRoutedAhead(@Nullable String routeBy) {
        Map<Integer, ReadPosition> positions = positions();
        for (Map.Entry<TableName, List<PartitionOffset>> routed : routedTables.entrySet()) {
            for (PartitionOffset at : routed.getValue()) {
                OffsetMetadata.Routing rule = at.metadata().routing();
                ReadPosition base = positions.get(at.partition());
                if (rule != null
                        && !rule.field().equalsIgnoreCase(routeBy)
                        && base != null
                        && at.offset() > base.offset()
                        && !at.metadata().precedes(base.metadata().leaderEpoch())) {
                    return Optional.of(
                            ("Cannot change route-by yet, as %s has records of partition %d up to offset %d that would be stored again:"
                                            + " run the route with route-by=%s until %s is past that offset, and stop it with SIGTERM. To store them again, %s")
                                    .formatted(
                                            routed.getKey(),
                                            at.partition(),
                                            at.offset() - 1,
                                            rule.field(),
                                            table,
                                            request(routed.getKey(), Map.of(at.partition(), base.offset()))));
                }
            }
        }
        return Optional.empty();
    }

    private String request(TableName target, Map<Integer, Long> offsets) {
        return "PUT /v1/tables/%s/positions with {\"topic\": \"%s\", \"topicId\": \"%s\", \"offsets\": %s}"
                .formatted(
                        target,
                        log.source().name(),
                        log.source().id(),
                        offsets.entrySet().stream()
                                .map(at -> "\"" + at.getKey() + "\": " + at.getValue())
                                .collect(Collectors.joining(", ", "{", "}")));
    }
}
