package dev.firn.source.driver;

import dev.firn.ingest.batch.Outcome;
import dev.firn.model.table.TableName;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * The protocol of one stream of messages, such as a topic or a queue. A source says where to go on and gives the next
 * messages. When to ask, how much to have in flight and what to do about a failure is up to its {@link SourceDriver}.
 *
 * <p>Only the driver's thread calls a source. An exception from any method passes through {@link SourceDriver#step}.
 *
 * @param <P> what the source must look up before it can go on, such as the offsets that its table has
 */
public interface Source<P> {
    /**
     * Begins to look up where to go on. The driver asks only while no batch is in flight: at the start, after a failure,
     * and once an interval. It drops an answer that a later batch may have outdated.
     */
    CompletableFuture<P> locate();

    /** Acts on what {@link #locate} has found. No batch is in flight. */
    Resumed resume(P position);

    /**
     * The next messages that are not submitted. A poll gives the same messages again until {@link PolledBatch#submitted}
     * is called. The driver polls only between {@link Resumed.Rewound} and {@link #suspend}.
     *
     * @param maxMessages at least 1
     */
    Polled poll(int maxMessages);

    /** The driver stops polling until the source is rewound. Batches in flight still get their outcomes. */
    default void suspend() {}

    /** Whether it is known that every message is stored, so that the last failure no longer holds anything up. */
    default boolean isCaughtUp() {
        return false;
    }

    /** Why the source cannot read all of its messages at the moment, although it reads some. */
    default Optional<String> warning() {
        return Optional.empty();
    }

    /** What {@link #locate} waits for, if that is known. The driver asks when it has had no answer for a whole interval. */
    default Optional<String> explainDelay() {
        return Optional.empty();
    }

    /** What a source has made of its position. */
    sealed interface Resumed {
        /** The next poll begins with the first message that is not stored. */
        record Rewound(Destination destination) implements Resumed {}

        /** The source was being polled, and stands where it should. */
        record Unmoved() implements Resumed {}

        /** The source cannot go on yet, for a reason that usually passes. */
        record Unavailable(String reason) implements Resumed {}

        /** The source has work to do before it can go on, such as a copy. Its next {@link Source#locate} does that. */
        record Preparing() implements Resumed {}

        /** The source must not go on until an operator has done what the reason says. */
        record Blocked(String reason) implements Resumed {}

        /** An operator has paused a table that the source writes to. */
        record Paused(TableName table) implements Resumed {}
    }

    /** What a poll has found. */
    sealed interface Polled {
        /** The next messages. */
        record Ready(PolledBatch batch) implements Polled {}

        /** The source cannot give its next messages. The driver treats this as it does a batch that was not stored. */
        record Failed(Outcome.Failure failure) implements Polled {}

        /** There is no batch at the moment. */
        enum None implements Polled {
            /** More messages may come at any time. */
            YET,
            /** No message comes until some are stored, so the batches in flight must not linger. */
            UNTIL_STORED,
            /** No message comes until the source has been located and rewound. */
            UNTIL_RESUMED
        }
    }
}
