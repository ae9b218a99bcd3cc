package dev.firn.table.deadletter;

import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import java.time.Instant;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A record that its table could not take, with all that a replay needs to try it again.
 *
 * @param raw its own bytes, and what a replay needs to decode them
 * @param origin where it came from, for people to read
 * @param mode what it was to do to its table, such as patch or delete a row
 * @param key the key of its Kafka message, if that key may identify its row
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

    /** Stands for the commit of a letter that 0.1.0 or 0.2.0 stored, as those releases did not record it. */
    static final long UNKNOWN_COMMIT = 0;

    /**
     * A dead letter in its table.
     *
     * @param id rises in the order of arrival
     * @param commit the number of the main table's commit that stored the letter
     */
    public record Numbered(long id, long commit, DeadLetter letter) {
        Numbered with(DeadLetter other) {
            return new Numbered(id, commit, other);
        }
    }

    /** The letter of a plain append. */
    public DeadLetter(Payload raw, String reason, @Nullable String field, String origin, Instant receivedAt) {
        this(raw, reason, field, origin, receivedAt, ChangeMode.DEFAULT, null, 0);
    }

    public DeadLetter withArrival(long stamp) {
        return new DeadLetter(raw, reason, field, origin, receivedAt, mode, key, stamp);
    }

    /** Whether it has more to say than a plain append: an operation, an envelope, a key or an arrival. */
    boolean isChange() {
        return !mode.equals(ChangeMode.DEFAULT) || key != null || arrival != 0;
    }

    /** Roughly its size on the heap. The context is left out, as many letters share one copy of it. */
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
        return withRaw(
                new Payload(format, raw.array(), raw.from(), raw.to(), context, raw.extraFields(), raw.cause()),
                reason);
    }

    DeadLetter withKey(@Nullable Payload other) {
        return new DeadLetter(raw, reason, field, origin, receivedAt, mode, other, arrival);
    }

    /** Whether both have the same reason and the same bytes in their payloads, added fields and keys. */
    boolean holdsTheSameAs(DeadLetter other) {
        return reason.equals(other.reason)
                && raw.view().equals(other.raw.view())
                && Arrays.equals(raw.extraFields(), other.raw.extraFields())
                && Objects.equals(key == null ? null : key.view(), other.key == null ? null : other.key.view());
    }

    /** The name of the file that holds its bytes, if they were too many for a row. */
    @Nullable
    String payloadFile() {
        return raw.cause() instanceof UnreadableCause.InFile file ? file.name() : null;
    }

    DeadLetter withRaw(Payload other, String otherReason) {
        return new DeadLetter(other, otherReason, field, origin, receivedAt, mode, key, arrival);
    }
}
