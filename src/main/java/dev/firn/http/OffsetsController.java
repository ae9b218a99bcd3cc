package dev.firn.http;

import dev.firn.commit.TableRegistry;
import dev.firn.dedup.OffsetRange;
import dev.firn.dedup.SourceId;
import dev.firn.dedup.SourceOffsets;
import dev.firn.table.TableName;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Sets where a table reads on in a Kafka topic. Routes on every replica follow, as the table alone tells them. */
@RestController
final class OffsetsController {
    private static final Logger LOG = LoggerFactory.getLogger(OffsetsController.class);
    private static final String KAFKA = "kafka";

    /**
     * The next offset to read, by partition; -1 is the earliest that there is.
     *
     * @param topicId needed unless the table has read exactly one topic of this name
     */
    record TopicOffsets(
            @Nullable String topic,
            @Nullable String topicId,
            @Nullable Map<Integer, Long> offsets) {}

    private final TableRegistry tables;
    private final AdminExecutor deadline;

    OffsetsController(TableRegistry tables, AdminExecutor deadline) {
        this.tables = tables;
        this.deadline = deadline;
    }

    @PutMapping("/v1/tables/{table}/positions")
    CompletableFuture<ResponseEntity<TopicOffsets>> reset(@PathVariable String table, HttpServletRequest request)
            throws IOException {
        TableName name = TableName.parse(table).requireWritable();
        TopicOffsets wanted = JsonBody.read(request, TopicOffsets.class);
        String topic = wanted.topic();
        if (topic == null || !topic.matches("[\\w.-]{1,249}")) {
            throw invalid("topic: give the topic's name");
        }
        Map<Integer, Long> offsets = requireOffsets(wanted.offsets());
        return deadline.call(() -> {
            SourceId source = tables.get(name).commit(attempt -> {
                SourceId found = sourceOf(attempt.base(), topic, wanted.topicId());
                SourceOffsets.reset(attempt, found, offsets);
                return found;
            });
            LOG.warn("The positions of {} in topic {} were set to {}", name, topic, offsets);
            return ResponseEntity.ok()
                    .contentType(MediaType.APPLICATION_JSON)
                    .body(new TopicOffsets(topic, source.id(), offsets));
        });
    }

    private static Map<Integer, Long> requireOffsets(@Nullable Map<Integer, Long> offsets) {
        if (offsets == null || offsets.isEmpty()) {
            throw invalid("offsets: give the next offset to read for each partition, as in {\"0\": 1500}");
        }
        offsets.forEach((partition, offset) -> {
            if (partition < 0 || offset == null || offset < OffsetRange.START) {
                throw invalid("offset %d for partition %d: count both from 0, or give the offset -1 for the earliest"
                        .formatted(offset, partition));
            }
        });
        return new TreeMap<>(offsets);
    }

    private static SourceId sourceOf(TableMetadata table, String topic, @Nullable String id) {
        List<SourceId> read = SourceOffsets.all(table).stream()
                .map(SourceOffsets.PartitionOffset::source)
                .filter(source -> source.kind().equals(KAFKA))
                .distinct()
                .toList();
        if (id == null) {
            List<String> ids = read.stream()
                    .filter(source -> source.name().equals(topic))
                    .map(SourceId::id)
                    .toList();
            if (ids.size() != 1) {
                throw invalid("topic '%s': the table has read %s of that name, so check it or give its topicId"
                        .formatted(topic, ids.isEmpty() ? "no topic" : "the topics " + ids));
            }
            return new SourceId(KAFKA, ids.get(0), topic);
        }
        if (!id.matches("[\\w-]{22}")
                || read.stream()
                        .anyMatch(source ->
                                source.id().equals(id) && !source.name().equals(topic))) {
            throw invalid("topicId: give the id of %s, as kafka-topics --describe shows it".formatted(topic));
        }
        return new SourceId(KAFKA, id, topic);
    }

    private static ResponseStatusException invalid(String fieldAndHint) {
        return new ResponseStatusException(HttpStatus.BAD_REQUEST, "Invalid " + fieldAndHint);
    }
}
