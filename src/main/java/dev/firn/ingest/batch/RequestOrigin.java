package dev.firn.ingest.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.Payload;
import dev.firn.table.dedup.IdempotencyKey;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An HTTP request from the client with this address. */
public record RequestOrigin(String client) implements Origin {
    @Override
    public String type() {
        return "http";
    }

    @Override
    public String describe(SourceBatch batch, int message, int record) {
        return sender() + ", record " + record;
    }

    @Override
    public String sender() {
        return "http from " + client;
    }

    /** The request's body as a batch of one message. */
    public SourceBatch batch(
            TableName table,
            Instant now,
            Payload body,
            ChangeMode mode,
            @Nullable String key,
            ErrorPolicy errorPolicy) {
        MessageArena messages = new MessageArena(MessageChanges.of(mode));
        messages.add(body, null, MessageArena.NO_TIMESTAMP);
        Map<Integer, IdempotencyKey> keys = key == null ? Map.of() : Map.of(0, idempotencyKey(key, body, mode));
        return new SourceBatch(table, this, now, messages, keys, List.of(), errorPolicy, Pace.PROMPT);
    }

    /** The same bytes with another operation or envelope count as another body. */
    private static IdempotencyKey idempotencyKey(String key, Payload body, ChangeMode mode) {
        IdempotencyKey plain = IdempotencyKey.ofKeyAndBody(key, body.view());
        return mode.isWholeRows()
                ? plain
                : IdempotencyKey.ofKeyAndBody(key, (mode.label() + ":" + plain.body()).getBytes(UTF_8));
    }
}
