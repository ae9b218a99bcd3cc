package dev.firn.source;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A route as this replica sees it.
 *
 * @param topic a topic, a pattern of topics, a queue, a source table or a location of files
 * @param table for a pattern, this may hold its placeholders
 * @param reason null while it starts or runs
 * @param lagRecords null if the broker or the table cannot be asked, or this replica reads none of the topic
 * @param lagBytes how much of its source's log the table has yet to take in
 * @param lagSeconds how long ago the oldest change that the table lacks was committed at its source
 * @param progress of a copy or a load of files
 * @param warning what a reader of the table should know, although the route needs no help
 */
public record RouteReport(
        String source,
        String topic,
        String table,
        State state,
        @Nullable String reason,
        Instant since,
        @Nullable Long lagRecords,
        @JsonInclude(NON_NULL) @Nullable Long lagBytes,
        @JsonInclude(NON_NULL) @Nullable Double lagSeconds,
        @JsonInclude(NON_NULL) @Nullable RouteProgress progress,
        @JsonInclude(NON_NULL) @Nullable String warning) {

    /** From the worst to the best. */
    public enum State {
        /** Held up until an operator acts. */
        @JsonProperty("stopped")
        STOPPED,
        /** Held up by something that usually passes, or by its table's pause. */
        @JsonProperty("paused")
        PAUSED,
        /** Has not reached its source yet, and has met no failure either. */
        @JsonProperty("starting")
        STARTING,
        /** Copies its source table. Readers see the mirror as it was until the copy is whole. */
        @JsonProperty("copying")
        COPYING,
        @JsonProperty("running")
        RUNNING;

        boolean isHeldUp() {
            return this == STOPPED || this == PAUSED;
        }
    }

    /** The worse of two reports on one route, with this lag. Consumers stop for partitions of their own, so it has both reasons to stop. */
    RouteReport merge(RouteReport other, @Nullable Long lag) {
        // One reader that has heard from the source says more than another that has not.
        boolean isOtherWorse = other.state != State.STARTING && other.state.compareTo(state) < 0;
        RouteReport worse = state == State.STARTING || isOtherWorse ? other : this;
        boolean hasTwoStops = state == State.STOPPED
                && other.state == State.STOPPED
                && !String.valueOf(reason).contains(String.valueOf(other.reason));
        String reasons = hasTwoStops ? reason + ". In other partitions: " + other.reason : worse.reason;
        return new RouteReport(
                source,
                topic,
                table,
                worse.state,
                reasons,
                worse.since,
                lag,
                worse.lagBytes,
                worse.lagSeconds,
                worse.progress,
                worse.warning);
    }
}
