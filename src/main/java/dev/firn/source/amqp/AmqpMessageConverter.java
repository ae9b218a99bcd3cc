package dev.firn.source.amqp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableBodyException;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.OperationHeader;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Progress;
import java.nio.charset.Charset;
import java.time.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Makes one batch of a queue's messages: it unpacks their bodies, and gives those with an id their idempotency keys. */
final class AmqpMessageConverter {
    private static final Pattern CHARSET = Pattern.compile("(?i);\\s*charset=\"?([^\";\\s]+)");
    private static final Pattern CHARSET_NAME = Pattern.compile("\\p{Alnum}[\\w+.-]*");

    private final AmqpRoute route;
    private final BodyReader bodies;
    private final Clock clock;

    AmqpMessageConverter(AmqpRoute route, BodyReader bodies, Clock clock) {
        this.route = route;
        this.bodies = bodies;
        this.clock = clock;
    }

    /** With a {@code rejection}, the messages are not read, and become dead letters with that reason. */
    SourceBatch toBatch(
            List<AmqpMessage> received,
            @Nullable String rejection,
            List<Progress> progress,
            Reservation memory,
            Pace pace) {
        ChangeMode routeMode = route.mode();
        MessageArena messages = new MessageArena(MessageChanges.of(routeMode));
        Map<Integer, IdempotencyKey> keys = new HashMap<>();
        for (AmqpMessage message : received) {
            String id = message.id();
            ChangeMode mode = routeMode;
            Payload payload;
            try {
                mode = OperationHeader.modeOf(message.operation(), routeMode);
                payload = rejection == null ? open(message, memory) : asSent(message);
            } catch (OperationHeader.InvalidException e) {
                payload = new Payload(InputFormat.UNREADABLE, message.body(), e.getMessage(), null);
            }
            int index = messages.add(payload, id == null ? null : id.getBytes(UTF_8), MessageArena.NO_TIMESTAMP);
            messages.setHeaders(index, message.headers());
            if (!mode.equals(routeMode)) {
                messages.changes().setMode(index, mode);
            }
            if (id != null && message.hasId()) {
                IdempotencyKey key =
                        IdempotencyKey.ofIdAndBody(mode.isWholeRows() ? id : mode.label() + ":" + id, message.body());
                keys.put(index, route.deduplicate() || message.mayBeStored() ? key : key.ofFirstDelivery());
            }
            if (rejection != null) {
                messages.reject(index, rejection);
            }
        }
        // The original bodies are kept for a retry, so the arena's copies of them take memory of their own.
        memory.grow(messages.copiedBytes());
        return new SourceBatch(
                route.tableName(),
                new QueueOrigin(route.queue()),
                clock.instant(),
                messages,
                keys,
                progress,
                ErrorPolicy.DEAD_LETTER,
                pace);
    }

    /** Clients use {@code content-encoding} for a compression, a charset, or both, as in {@code gzip:UTF-8}. */
    private Payload open(AmqpMessage message, Reservation memory) {
        Matcher stated = CHARSET.matcher(Objects.toString(message.contentType(), ""));
        String charset = stated.find() ? stated.group(1) : UTF_8.name();
        StringJoiner compression = new StringJoiner(", ");
        for (String word : StringUtils.tokenizeToStringArray(message.contentEncoding(), ",:")) {
            if (CHARSET_NAME.matcher(word).matches() && Charset.isSupported(word)) {
                charset = word;
            } else if (!word.equalsIgnoreCase("binary")) {
                compression.add(word);
            }
        }
        if (compression.length() == 0 && charset.equalsIgnoreCase(UTF_8.name())) {
            return asSent(message);
        }
        try {
            return bodies.read(
                    BodyBytes.of(message.body()),
                    route.format().mediaType + "; charset=" + charset,
                    compression.toString(),
                    memory);
        } catch (UnreadableBodyException e) {
            return new Payload(InputFormat.UNREADABLE, message.body(), e.getMessage(), null);
        }
    }

    private Payload asSent(AmqpMessage message) {
        return Payload.of(route.format().decodedAs, message.body());
    }
}
