package dev.firn.api.http;

import dev.firn.model.table.TableName;
import dev.firn.source.kafka.OffsetReset;
import dev.firn.table.dedup.OffsetRange;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Sets a table's offsets in a Kafka topic. */
@RestController
final class OffsetsController {

    /**
     * The next offset to read, by partition; -1 is the earliest that there is.
     *
     * @param topicId needed unless the table has read exactly one topic of this name
     */
    record TopicOffsets(
            @Nullable String topic,
            @Nullable String topicId,
            @Nullable Map<Integer, Long> offsets) {}

    private final OffsetReset offsetReset;
    private final AdminExecutor executor;

    OffsetsController(OffsetReset offsetReset, AdminExecutor executor) {
        this.offsetReset = offsetReset;
        this.executor = executor;
    }

    @PutMapping("/v1/tables/{table}/positions")
    CompletableFuture<ResponseEntity<TopicOffsets>> reset(@PathVariable String table, HttpServletRequest request) {
        TableName name = TableName.parse(table).requireWritable();
        TopicOffsets wanted = JsonBody.read(request, TopicOffsets.class);
        String topic = wanted.topic();
        if (topic == null || !topic.matches("[\\w.-]{1,249}")) {
            throw invalid("topic: give the topic's name");
        }
        Map<Integer, Long> offsets = requireOffsets(wanted.offsets());
        return executor.commit(() -> {
            try {
                String topicId = offsetReset.reset(name, topic, wanted.topicId(), offsets);
                return ResponseEntity.ok()
                        .contentType(MediaType.APPLICATION_JSON)
                        .body(new TopicOffsets(topic, topicId, offsets));
            } catch (OffsetReset.UnknownTopicException e) {
                throw invalid(String.valueOf(e.getMessage()));
            }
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

    private static ResponseStatusException invalid(String fieldAndHint) {
        return new ResponseStatusException(HttpStatus.BAD_REQUEST, "Invalid " + fieldAndHint);
    }
}
