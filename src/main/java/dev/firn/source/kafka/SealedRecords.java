package dev.firn.source.kafka;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.table.dedup.SourceId;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Gathered records to which no more are added. They are submitted as one batch, or as several if that is too large. */
final class SealedRecords {
    private final SourceId source;
    private final MessageArena messages;
    private final Map<Integer, ReadPosition> ends;
    private final long bytes;
    private final CompletableFuture<?> checked;
    private final Runnable onSubmitted;
    private int firstUnsubmitted;

    /**
     * @param bytes what the messages took when they were sealed
     * @param onSubmitted runs when the last of them is submitted
     */
    SealedRecords(
            SourceId source,
            MessageArena messages,
            Map<Integer, ReadPosition> ends,
            long bytes,
            CompletableFuture<?> checked,
            Runnable onSubmitted) {
        this.source = source;
        this.messages = messages;
        this.ends = ends;
        this.bytes = bytes;
        this.checked = checked;
        this.onSubmitted = onSubmitted;
    }

    SourceId source() {
        return source;
    }

    /** Another thread looks up their schemas, so they may be read only once they are {@link #checked}. */
    MessageArena messages() {
        return messages;
    }

    /** How far each partition was read. */
    Map<Integer, ReadPosition> ends() {
        return ends;
    }

    long bytes() {
        return bytes;
    }

    /** Completes once the messages have their schemas, and the topic is known to be the one that was sought in. */
    CompletableFuture<?> checked() {
        return checked;
    }

    int firstUnsubmitted() {
        return firstUnsubmitted;
    }

    /** Says that a batch with this many of the next messages is in flight. */
    void markSubmitted(int count) {
        firstUnsubmitted += count;
        if (firstUnsubmitted == messages.size()) {
            onSubmitted.run();
        }
    }
}
