package dev.firn.api.http;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.model.table.TableName;
import dev.firn.runtime.text.Excerpts;
import dev.firn.source.kafka.OffsetReset;
import dev.firn.source.kafka.OffsetsByTime;
import dev.firn.table.dedup.OffsetRange;
import jakarta.servlet.http.HttpServletRequest;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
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
     * @param timestamp stands for the offsets of all partitions at that time
     */
    record TopicOffsets(
            @Nullable String topic,
            @Nullable String topicId,
            @Nullable Map<Integer, Long> offsets,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String timestamp) {}

    private final OffsetReset offsetReset;
    private final OffsetsByTime byTime;
    private final AdminExecutor executor;

    OffsetsController(OffsetReset offsetReset, OffsetsByTime byTime, AdminExecutor executor) {
        this.offsetReset = offsetReset;
        this.byTime = byTime;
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
        String timestamp = wanted.timestamp();
        if (timestamp != null && wanted.offsets() != null) {
            throw invalid("offsets beside a timestamp: give one of the two");
        }
        Instant time = timestamp == null ? null : requireTime(timestamp);
        Map<Integer, Long> given = time == null ? requireOffsets(wanted.offsets()) : Map.of();
        return executor.commit(() -> {
            try {
                OffsetsByTime.Found found = time == null ? null : byTime.find(name, topic, wanted.topicId(), time);
                Map<Integer, Long> offsets = found == null ? given : found.offsets();
                String topicId =
                        offsetReset.reset(name, topic, found == null ? wanted.topicId() : found.topicId(), offsets);
                return ResponseEntity.ok()
                        .contentType(MediaType.APPLICATION_JSON)
                        .body(new TopicOffsets(topic, topicId, offsets, timestamp));
            } catch (OffsetReset.UnknownTopicException e) {
                throw invalid(String.valueOf(e.getMessage()));
            }
        });
    }

    /** A number of seconds or microseconds is refused: as milliseconds it would set the table to the topic's start or end. */
    private static Instant requireTime(String text) {
        try {
            Instant time = text.matches("\\d{12,13}")
                    ? Instant.ofEpochMilli(Long.parseLong(text))
                    : OffsetDateTime.parse(text).toInstant();
            // Kafka gives negative times meanings of their own.
            return Instant.ofEpochMilli(Math.max(0, time.toEpochMilli()));
        } catch (DateTimeException | ArithmeticException e) {
            throw invalid(
                    "timestamp '%s': give it with its zone, as in 2026-01-31T09:00:00Z, or in milliseconds since 1970"
                            .formatted(Excerpts.of(text)));
        }
    }

    private static Map<Integer, Long> requireOffsets(@Nullable Map<Integer, Long> offsets) {
        if (offsets == null || offsets.isEmpty()) {
            throw invalid(
                    "offsets: give the next offset to read for each partition, as in {\"0\": 1500}, or a timestamp");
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
