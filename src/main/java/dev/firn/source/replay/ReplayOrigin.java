package dev.firn.source.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.Origin;
import dev.firn.ingest.batch.SourceBatch;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;

/**
 * A table's own dead letters. A letter that is still bad keeps its first origin and time, so each message has that origin
 * as its key, and that time in microseconds as its timestamp.
 */
record ReplayOrigin() implements Origin {
    @Override
    public String type() {
        return "replay";
    }

    @Override
    public String describe(SourceBatch batch, int message, int record) {
        return UTF_8.decode(Objects.requireNonNull(batch.messages().key(message)))
                .toString();
    }

    @Override
    public Instant receivedAt(SourceBatch batch, int message) {
        return Instant.EPOCH.plus(batch.messages().timestamp(message), ChronoUnit.MICROS);
    }

    @Override
    public boolean isReplay() {
        return true;
    }
}
