package dev.firn.source;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A route as this replica sees it.
 *
 * @param topic a topic, a pattern of topics or a queue
 * @param table for a pattern, this may hold its placeholders
 * @param reason null while it runs
 * @param lagRecords null if the broker or the table cannot be asked, or this replica reads none of the topic
 */
public record RouteReport(
        String source,
        String topic,
        String table,
        State state,
        @Nullable String reason,
        Instant since,
        @Nullable Long lagRecords) {

    /** From the worst to the best. */
    public enum State {
        /** Held up until an operator acts. */
        @JsonProperty("stopped")
        STOPPED,
        /** Held up by something that usually passes, or by its table's pause. */
        @JsonProperty("paused")
        PAUSED,
        @JsonProperty("running")
        RUNNING
    }

    /** The worse of two reports on one route, with this lag. Consumers stop for partitions of their own, so it has both reasons to stop. */
    RouteReport merge(RouteReport other, @Nullable Long lag) {
        RouteReport worse = other.state.compareTo(state) < 0 ? other : this;
        boolean hasTwoStops = state == State.STOPPED
                && other.state == State.STOPPED
                && !String.valueOf(reason).contains(String.valueOf(other.reason));
        String reasons = hasTwoStops ? reason + ". In other partitions: " + other.reason : worse.reason;
        return new RouteReport(source, topic, table, worse.state, reasons, worse.since, lag);
    }
}
