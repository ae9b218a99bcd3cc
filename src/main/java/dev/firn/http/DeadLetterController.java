package dev.firn.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.commit.TableRegistry;
import dev.firn.deadletter.DeadLetter;
import dev.firn.deadletter.DeadLetterQueue;
import dev.firn.deadletter.DeadLetterReader;
import dev.firn.format.InputFormat;
import dev.firn.format.Payload;
import dev.firn.ingest.DeadLetterReplay;
import dev.firn.table.TableName;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Lists and replays dead letters. */
@RestController
final class DeadLetterController {
    /**
     * A page of the letters that wait for a replay, oldest first.
     *
     * @param total how many wait in all
     * @param next the value of {@code after} for the next page, or null on the last
     */
    record DeadLetters(
            long total, List<Letter> deadLetters, @Nullable Long next) {}

    /**
     * One dead letter.
     *
     * @param payload its exact bytes, in Base64
     * @param text the same for reading, unless its format is binary
     */
    record Letter(
            long id,
            String reason,
            @Nullable String field,
            String origin,
            Instant receivedAt,
            String format,
            String payload,
            @Nullable String text) {}

    private final TableRegistry tables;
    private final DeadLetterQueue deadLetterQueue;
    private final DeadLetterReplay replay;

    DeadLetterController(TableRegistry tables, DeadLetterQueue deadLetterQueue, DeadLetterReplay replay) {
        this.tables = tables;
        this.deadLetterQueue = deadLetterQueue;
        this.replay = replay;
    }

    @GetMapping("/v1/tables/{table}/dead-letters")
    DeadLetters list(
            @PathVariable String table,
            @RequestParam(defaultValue = "100") int limit,
            @RequestParam(defaultValue = "0") long after) {
        Paging.limit(limit);
        return DeadLetterReader.open(tables, deadLetterQueue, TableName.parse(table))
                .map(log -> page(log, Math.min(Math.max(after, log.replayedThrough()), log.lastId()), limit))
                .orElseGet(() -> new DeadLetters(0, List.of(), null));
    }

    @PostMapping("/v1/tables/{table}/dead-letters/replay")
    DeadLetterReplay.ReplayResult replay(@PathVariable String table) {
        return replay.run(TableName.parse(table));
    }

    private static DeadLetters page(DeadLetterReader log, long after, int limit) {
        DeadLetterReader.Page page = log.read(after, Math.min(log.lastId(), after + limit));
        return new DeadLetters(
                Math.max(0, log.lastId() - log.replayedThrough()),
                page.letters().stream().map(DeadLetterController::show).toList(),
                page.through() < log.lastId() ? page.through() : null);
    }

    private static Letter show(DeadLetter.Numbered numbered) {
        DeadLetter letter = numbered.letter();
        Payload raw = letter.raw();
        boolean binary = raw.format() == InputFormat.AVRO || raw.format() == InputFormat.AVRO_RECORD;
        return new Letter(
                numbered.id(),
                letter.reason(),
                letter.field(),
                letter.origin(),
                letter.receivedAt(),
                raw.format().name().toLowerCase(Locale.ROOT),
                Base64.getEncoder().encodeToString(raw.bytes()),
                binary ? null : new String(raw.bytes(), UTF_8));
    }
}
