package dev.firn.deadletter;

import dev.firn.format.Payload;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A bad record as it is kept.
 *
 * @param raw its own bytes, and what a replay needs to decode them
 * @param origin where it came from, for people to read
 */
public record DeadLetter(
        Payload raw, String reason, @Nullable String field, String origin, Instant receivedAt) {
    /** A dead letter in its table, where ids rise in the order of arrival. */
    public record Numbered(long id, DeadLetter letter) {}
}
