package dev.firn.http;

import dev.firn.batch.MemoryBudget;
import dev.firn.batch.Message;
import dev.firn.batch.Reservation;
import dev.firn.catalog.TableName;
import dev.firn.commit.CommitSettings;
import dev.firn.commit.Key;
import dev.firn.decode.BodyReader;
import dev.firn.ingest.Delivery;
import dev.firn.ingest.Ingest;
import dev.firn.ingest.Origin;
import dev.firn.ingest.Result;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.util.UriComponentsBuilder;

/** Takes batches. A request holds a servlet thread while its body is read and decoded, but not while it commits. */
@RestController
final class RecordsController {
    private static final String IDEMPOTENCY_KEY = "Idempotency-Key";

    /** The answer to a batch that is stored. {@code snapshotId} is text, as JavaScript would round the number. */
    record Appended(
            String table,
            int accepted,
            int rejected,
            boolean duplicate,
            @Nullable String snapshotId,
            List<Result.Fault> errors) {}

    private final BodyReader bodies;
    private final Ingest ingest;
    private final MemoryBudget budget;
    private final CommitSettings settings;
    private final Clock clock;

    RecordsController(BodyReader bodies, Ingest ingest, MemoryBudget budget, CommitSettings settings, Clock clock) {
        this.bodies = bodies;
        this.ingest = ingest;
        this.budget = budget;
        this.settings = settings;
        this.clock = clock;
    }

    @PostMapping("/v1/tables/{table}/records")
    CompletableFuture<ResponseEntity<Appended>> append(@PathVariable String table, HttpServletRequest request) {
        TableName name = TableName.parse(table).requireWritable();
        Delivery.Mode mode = mode(request.getQueryString());
        String key = key(request.getHeader(IDEMPOTENCY_KEY));
        Reservation memory = budget.reserve();
        Message body = read(request, memory);
        String client = request.getRemoteAddr();
        Delivery delivery = new Delivery(
                name,
                Origin.of("http", clock.instant(), (message, record) -> "http from " + client + ", record " + record),
                mode,
                List.of(body),
                key == null ? Map.of() : Map.of(0, Key.naming(key, body.bytes())),
                List.of(),
                Map.of());
        return ingest.submit(delivery, memory)
                .orTimeout(settings.timeout().toNanos(), TimeUnit.NANOSECONDS)
                .thenApply(result -> reply(name, result));
    }

    private Message read(HttpServletRequest request, Reservation memory) {
        try {
            return bodies.read(
                    request.getInputStream(),
                    request.getContentLengthLong(),
                    request.getContentType(),
                    request.getHeader(HttpHeaders.CONTENT_ENCODING),
                    memory);
        } catch (IOException e) {
            memory.close();
            throw new ResponseStatusException(
                    HttpStatus.REQUEST_TIMEOUT, "Cannot read the body, which stopped arriving: send it again", e);
        } catch (RuntimeException | Error e) {
            memory.close();
            throw e;
        }
    }

    // The type is fixed, so that no Accept header can turn a stored batch into a 406.
    private static ResponseEntity<Appended> reply(TableName name, Result result) {
        return ResponseEntity.ok()
                .contentType(MediaType.APPLICATION_JSON)
                .body(new Appended(
                        name.toString(),
                        result.accepted(),
                        result.rejected(),
                        result.duplicate(),
                        Objects.toString(result.snapshotId(), null),
                        result.errors()));
    }

    // Not a @RequestParam: that would read a body of curl's default type as a form.
    private static Delivery.Mode mode(@Nullable String query) {
        String onError = query == null
                ? null
                : UriComponentsBuilder.newInstance()
                        .query(query)
                        .build()
                        .getQueryParams()
                        .getFirst("on-error");
        return switch (Objects.requireNonNullElse(onError, "dead-letter")) {
            case "dead-letter" -> Delivery.Mode.REQUEST;
            case "reject" -> Delivery.Mode.STRICT_REQUEST;
            default ->
                throw new ResponseStatusException(
                        HttpStatus.BAD_REQUEST, "Invalid on-error '" + onError + "': use reject or dead-letter");
        };
    }

    private static @Nullable String key(@Nullable String header) {
        if (header == null) {
            return null;
        }
        boolean quoted = header.length() >= 2 && header.startsWith("\"") && header.endsWith("\"");
        String key = quoted ? header.substring(1, header.length() - 1).replaceAll("\\\\([\"\\\\])", "$1") : header;
        if (key.isBlank()) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST,
                    "Invalid " + IDEMPOTENCY_KEY + ", which is empty: give one, or leave it out");
        }
        return key;
    }
}
