package dev.firn.table.status;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Whether a table does its work, as far as this replica knows.
 *
 * @param reason a line for each cause, or null if the table is ok
 * @param since when the oldest cause of this state began, or null if the table is ok
 */
public record TableStatus(
        State state, @Nullable String reason, @Nullable Instant since) {
    public static final TableStatus OK = new TableStatus(State.OK, null, null);

    /** From the worst to the best. */
    public enum State {
        @JsonProperty("failing")
        FAILING,
        @JsonProperty("paused")
        PAUSED,
        @JsonProperty("ok")
        OK
    }

    /** The worse of the two states, with the reasons of both. */
    public TableStatus and(TableStatus other) {
        return worstOf(Stream.of(this, other)
                .filter(status -> status.state != State.OK)
                .toList());
    }

    /** The worst of these states, with all the reasons. */
    static TableStatus worstOf(List<TableStatus> causes) {
        List<TableStatus> sorted = causes.stream()
                .sorted(Comparator.comparing(TableStatus::state)
                        .thenComparing(cause -> Objects.requireNonNull(cause.since())))
                .toList();
        return sorted.isEmpty()
                ? OK
                : new TableStatus(
                        sorted.get(0).state(),
                        sorted.stream().map(TableStatus::reason).distinct().collect(Collectors.joining("\n")),
                        sorted.get(0).since());
    }
}
