package dev.firn.table.deadletter;

import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import java.time.Instant;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A bad record as it is kept.
 *
 * @param raw its own bytes, and what a replay needs to decode them
 * @param origin where it came from, for people to read
 * @param mode what it was to do
 * @param key the key of its Kafka message, where that may name its row
 * @param arrival its place among the changes of an upsert table, or 0
 */
public record DeadLetter(
        Payload raw,
        String reason,
        @Nullable String field,
        String origin,
        Instant receivedAt,
        ChangeMode mode,
        @Nullable Payload key,
        long arrival) {
    private static final int OVERHEAD_BYTES = 300;
    private static final int MAX_REPEATED_CONTEXT_CHARS = 256;

    /** A dead letter in its table, where ids rise in the order of arrival. */
    public record Numbered(long id, DeadLetter letter) {}

    /** The letter of a plain append. */
    public DeadLetter(Payload raw, String reason, @Nullable String field, String origin, Instant receivedAt) {
        this(raw, reason, field, origin, receivedAt, ChangeMode.DEFAULT, null, 0);
    }

    public DeadLetter withArrival(long stamp) {
        return new DeadLetter(raw, reason, field, origin, receivedAt, mode, key, stamp);
    }

    /** Whether a Firn that knows no upserts would replay it wrongly. */
    boolean isChange() {
        return !mode.equals(ChangeMode.DEFAULT) || key != null || arrival != 0;
    }

    /** About what it takes of the heap. Many letters share one context. */
    long bytesWithoutContext() {
        byte[] extraFields = raw.extraFields();
        return (long) OVERHEAD_BYTES
                + raw.length()
                + reason.length()
                + origin.length()
                + (key == null
                        ? 0
                        : key.length() + Objects.toString(key.context(), "").length())
                + (extraFields == null ? 0 : extraFields.length);
    }

    /** Whether its context is stored once for all letters that share it. */
    boolean hasLongContext() {
        return raw.context() != null && raw.context().length() > MAX_REPEATED_CONTEXT_CHARS;
    }

    DeadLetter withContext(InputFormat format, @Nullable String context) {
        return withRaw(new Payload(format, raw.array(), raw.from(), raw.to(), context, raw.extraFields()), reason);
    }

    DeadLetter withRaw(Payload other, String otherReason) {
        return new DeadLetter(other, otherReason, field, origin, receivedAt, mode, key, arrival);
    }
}
