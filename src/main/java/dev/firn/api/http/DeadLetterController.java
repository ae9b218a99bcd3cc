package dev.firn.api.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.journal.Journal;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.TableName;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.replay.DeadLetterReplay;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.deadletter.DeadLetterPage;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.deadletter.DeadLetterReader;
import dev.firn.table.deadletter.DeadLetterRemover;
import dev.firn.table.deadletter.LetterRedactor;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.servlet.http.HttpServletRequest;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.server.ResponseStatusException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.annotation.JsonSerialize;

/** Lists, replays and discards dead letters. */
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
     * One dead letter. Both forms of its bytes are written to the reply in pieces.
     *
     * @param payload its exact bytes in Base64, less the fields that its table ignores
     * @param text the same for reading, unless its format is binary
     * @param operation what it was to do, if its sender said so, or {@code tombstone}
     * @param key the key of its Kafka message, in Base64, where that may name its row
     * @param arrival its place among the changes of an upsert table, as text, which JavaScript does not round
     */
    @SuppressWarnings("ArrayRecordComponent") // Payloads are too large to copy, and letters are never compared.
    record Letter(
            long id,
            String reason,
            @Nullable String field,
            String origin,
            Instant receivedAt,
            String format,
            byte[] payload,

            @Schema(implementation = String.class) @JsonSerialize(using = Utf8Serializer.class)
            byte @Nullable [] text,

            @Nullable String operation,
            @Nullable String envelope,
            byte @Nullable [] key,
            @Nullable String arrival) {}

    /** Which letters to discard: those with these ids, or all. */
    record Discard(@Nullable Set<Long> ids, @Nullable Boolean all) {}

    record Discarded(long discarded) {}

    /** Writes bytes as the text that they are in UTF-8. */
    static final class Utf8Serializer extends ValueSerializer<byte[]> {
        @Override
        public void serialize(byte[] bytes, JsonGenerator json, SerializationContext context) {
            json.writeString(new InputStreamReader(new ByteArrayInputStream(bytes), UTF_8), -1);
        }
    }

    private static final int WAIT_SECONDS = 10;

    // Reads take turns, so that they do not all fail halfway for the memory that the others hold.
    private final Semaphore readers = new Semaphore(2, true);

    private final OpenTables tables;
    private final DeadLetterQueue deadLetterQueue;
    private final DeadLetterReplay replay;
    private final DeadLetterRemover remover;
    private final BatchDecoder decoder;
    private final Journal journal;
    private final MemoryBudget budget;

    DeadLetterController(
            OpenTables tables,
            DeadLetterQueue deadLetterQueue,
            DeadLetterReplay replay,
            DeadLetterRemover remover,
            BatchDecoder decoder,
            Journal journal,
            MemoryBudget budget) {
        this.journal = journal;
        this.decoder = decoder;
        this.budget = budget;
        this.remover = remover;
        this.tables = tables;
        this.deadLetterQueue = deadLetterQueue;
        this.replay = replay;
    }

    @GetMapping("/v1/tables/{table}/dead-letters")
    DeadLetters list(
            @PathVariable String table,
            @RequestParam(defaultValue = "100") int limit,
            @RequestParam(defaultValue = "0") long after,
            @RequestParam(defaultValue = "true") boolean flush)
            throws InterruptedException {
        Paging.limit(limit);
        TableName name = TableName.parse(table);
        if (flush) {
            journal.flushForRead(name);
        }
        TableMetadata metadata = deadLetterQueue.refresh(name);
        DeadLetterReader log = DeadLetterReader.of(tables, deadLetterQueue, name, metadata);
        long from = log.skipGap(after);
        DeadLetterPage page = read(log, from, Math.min(log.lastId(), from + limit));
        Reservation redacted = budget.reserve();
        // The letters stay charged until the reply is written.
        RequestAttributes request = RequestContextHolder.currentRequestAttributes();
        request.registerDestructionCallback(
                DeadLetterPage.class.getName(), page::close, RequestAttributes.SCOPE_REQUEST);
        request.registerDestructionCallback(
                LetterRedactor.class.getName(), redacted::close, RequestAttributes.SCOPE_REQUEST);
        return new DeadLetters(
                log.waiting(),
                show(page, TargetTable.of(table, metadata), redacted),
                page.through() < log.lastId() ? page.through() : null);
    }

    @PostMapping("/v1/tables/{table}/dead-letters/replay")
    DeadLetterReplay.ReplayResult replay(@PathVariable String table) {
        TableName name = TableName.parse(table);
        journal.flushForChange(name);
        return replay.run(name);
    }

    @PostMapping("/v1/tables/{table}/dead-letters/discard")
    Discarded discard(@PathVariable String table, HttpServletRequest request) {
        TableName name = TableName.parse(table);
        Discard which = JsonBody.read(request, Discard.class);
        if (which.ids() == null && Boolean.TRUE.equals(which.all())) {
            journal.flushForChange(name);
            return new Discarded(remover.discardAll(name));
        }
        if (which.ids() != null
                && !Boolean.TRUE.equals(which.all())
                && which.ids().stream().allMatch(Objects::nonNull)) {
            return new Discarded(remover.discard(name, which.ids()));
        }
        throw new ResponseStatusException(
                HttpStatus.BAD_REQUEST, "Invalid body: send either {\"ids\": [1, 2]} or {\"all\": true}");
    }

    private DeadLetterPage read(DeadLetterReader log, long after, long through) throws InterruptedException {
        if (!readers.tryAcquire(WAIT_SECONDS, TimeUnit.SECONDS)) {
            throw new ResponseStatusException(
                    HttpStatus.TOO_MANY_REQUESTS, "Cannot list dead letters while other reads are running: try again");
        }
        try {
            return log.read(after, through);
        } finally {
            readers.release();
        }
    }

    /** A letter may have been stored before its table ignored a field. */
    private List<Letter> show(DeadLetterPage page, TargetTable table, Reservation memory) {
        if (!FieldRules.masksAny(table.properties())) {
            return page.letters().stream()
                    .map(each -> show(each.id(), each.letter()))
                    .toList();
        }
        try (LetterRedactor redactor = new LetterRedactor(table, decoder, memory)) {
            return page.letters().stream()
                    .map(each -> show(each.id(), redactor.redactStored(each.letter())))
                    .toList();
        }
    }

    private static Letter show(long id, DeadLetter letter) {
        Payload raw = letter.raw();
        Payload key = letter.key();
        ChangeMode mode = letter.mode();
        return new Letter(
                id,
                letter.reason(),
                letter.field(),
                letter.origin(),
                letter.receivedAt(),
                raw.format().name().toLowerCase(Locale.ROOT),
                raw.bytes(),
                raw.format().isBinary() ? null : raw.bytes(),
                mode.operation() == ChangeMode.Operation.APPEND
                        ? null
                        : mode.operation().label(),
                mode.envelope() == ChangeMode.Envelope.NONE
                        ? null
                        : mode.envelope().label(),
                key == null ? null : key.bytes(),
                letter.arrival() > 0 ? Long.toString(letter.arrival()) : null);
    }
}
