package dev.firn.source.kafka;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.Refill;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.table.dedup.SourceOffsets.PartitionOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Sets where a table reads on in a topic. Routes on every replica follow, as they take their offsets from the table. */
@Component
public final class OffsetReset {
    private static final Logger LOG = LoggerFactory.getLogger(OffsetReset.class);

    /** The request does not name exactly one topic. The message starts with the field at fault. */
    public static final class UnknownTopicException extends RuntimeException {
        UnknownTopicException(String fieldAndHint) {
            super(fieldAndHint);
        }
    }

    private final OpenTables tables;

    OffsetReset(OpenTables tables) {
        this.tables = tables;
    }

    /**
     * Commits the next offset to read for these partitions, and returns the topic's id. If that sets a routed table
     * back, the route reads from there again, for that table alone.
     *
     * @param topicId needed unless the table has read exactly one topic of this name
     */
    public String reset(TableName table, String topic, @Nullable String topicId, Map<Integer, Long> offsets) {
        TableMetadata before = tables.get(table).refresh();
        rewindBases(before, sourceOf(before, topic, topicId), offsets);
        SourceId source = tables.get(table).commit(attempt -> {
            SourceId found = sourceOf(attempt.base(), topic, topicId);
            OffsetCapacity.reasonIfFull(attempt.base(), found, offsets.keySet()).ifPresent(reason -> {
                throw new ValidationException("%s", reason);
            });
            Refill.cancel(
                    attempt,
                    found,
                    setBack(attempt.base(), found, offsets)
                            .map(PartitionOffset::partition)
                            .toList());
            SourceOffsets.reset(attempt, found, offsets);
            return found;
        });
        LOG.warn("The offsets of {} in topic {} were set to {}", table, topic, offsets);
        return source.id();
    }

    /** The base goes first. Otherwise a running route could give the table a later record, and so carry it past its gap. */
    private void rewindBases(TableMetadata routed, SourceId source, Map<Integer, Long> offsets) {
        Map<TableName, Map<Integer, Long>> byBase = new HashMap<>();
        setBack(routed, source, offsets).forEach(at -> {
            OffsetMetadata.Routing rule = at.metadata().routing();
            if (rule != null) {
                byBase.computeIfAbsent(TableName.parse(rule.base()), base -> new HashMap<>())
                        .put(at.partition(), offsets.get(at.partition()));
            }
        });
        byBase.forEach((base, earlier) -> {
            if (tables.refresh(base).isPresent()) {
                rewind(base, source, earlier);
            }
        });
    }

    private void rewind(TableName base, SourceId source, Map<Integer, Long> offsets) {
        tables.get(base).commit(attempt -> {
            if (setBack(attempt.base(), source, offsets).anyMatch(PartitionOffset::rolledBack)) {
                throw new ValidationException(
                        "Cannot read the topic again yet, as %s was rolled back too: set its offsets first", base);
            }
            Refill.rewind(attempt, source, offsets);
            return true;
        });
    }

    /** The table's offsets that are past the new ones. */
    private static Stream<PartitionOffset> setBack(TableMetadata table, SourceId source, Map<Integer, Long> offsets) {
        return new SourceOffsets(table, source)
                .list().stream().filter(at -> offsets.getOrDefault(at.partition(), at.offset()) < at.offset());
    }

    private static SourceId sourceOf(TableMetadata table, String topic, @Nullable String id) {
        List<SourceId> read = SourceOffsets.all(table).stream()
                .map(SourceOffsets.PartitionOffset::source)
                .filter(source -> source.kind().equals(RouteContext.SOURCE))
                .distinct()
                .toList();
        if (id == null) {
            List<SourceId> named =
                    read.stream().filter(source -> source.name().equals(topic)).toList();
            if (named.size() != 1) {
                throw new UnknownTopicException(
                        "topic '%s': the table has read %s of that name, so check it or give its topicId"
                                .formatted(
                                        topic,
                                        named.isEmpty()
                                                ? "no topic"
                                                : "the topics "
                                                        + named.stream()
                                                                .map(SourceId::id)
                                                                .toList()));
            }
            return named.get(0);
        }
        if (!id.matches("[\\w-]{22}")
                || read.stream()
                        .anyMatch(source ->
                                source.id().equals(id) && !source.name().equals(topic))) {
            throw new UnknownTopicException(
                    "topicId: give the id of %s, as kafka-topics --describe shows it".formatted(topic));
        }
        return new SourceId(RouteContext.SOURCE, id, topic);
    }
}
