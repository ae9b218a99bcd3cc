package dev.firn.ingest;

import java.time.Instant;

/** Where a delivery's messages came from. It is asked only about those that make dead letters. */
public interface Origin {
    /** The {@code source} label of metrics: one of a few fixed words. */
    String source();

    /** Says, for people, where a record came from. {@code record} counts from 1 within its message. */
    String describe(int message, int record);

    /** When Firn first received a message. */
    Instant receivedAt(int message);

    /** Describes one record, as {@link #describe} does. */
    @FunctionalInterface
    interface Description {
        String of(int message, int record);
    }

    /** The origin of messages that arrived together. */
    static Origin of(String source, Instant receivedAt, Description description) {
        return new Origin() {
            @Override
            public String source() {
                return source;
            }

            @Override
            public String describe(int message, int record) {
                return description.of(message, record);
            }

            @Override
            public Instant receivedAt(int message) {
                return receivedAt;
            }
        };
    }
}
