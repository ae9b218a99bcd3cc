package dev.firn.source;

import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Outcome.Reason;
import dev.firn.ingest.batch.TablePausedException;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.source.RouteReport.State;
import dev.firn.source.driver.SourceStatus;
import dev.firn.storage.io.Failures;
import dev.firn.table.status.Activity;
import dev.firn.table.status.IngestPause;
import dev.firn.table.status.TableStatuses;
import java.time.Clock;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The state of one route, from a topic or a queue to a table. One thread writes it, and each change is logged once. */
public final class RouteStatus implements SourceStatus, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RouteStatus.class);

    /** The route and its state at one moment. */
    record Details(String source, String topic, String table, State state, String reason) {}

    private final boolean readsRecords;
    private final TableStatuses tables;
    private final Clock clock;
    private final Consumer<RouteGauge> onNewGauge;
    private final Consumer<RouteStatus> onClose;
    private final Map<RouteGauge, Double> gauges = new ConcurrentHashMap<>();
    private volatile @Nullable RouteProgress progress;
    private volatile @Nullable String warning;
    private volatile Details details;
    private volatile Instant since;
    private volatile OptionalLong lagRecords = OptionalLong.empty();
    private @Nullable TableName pausedTable;
    // Shows the table as failing. It is set while the route is held up by anything but a table's pause.
    private TableStatuses.@Nullable Watch tableFailing;

    RouteStatus(
            Details first,
            boolean readsRecords,
            TableStatuses tables,
            Clock clock,
            Consumer<RouteGauge> onNewGauge,
            Consumer<RouteStatus> onClose) {
        this.details = first;
        this.readsRecords = readsRecords;
        this.tables = tables;
        this.clock = clock;
        this.since = clock.instant();
        this.onNewGauge = onNewGauge;
        this.onClose = onClose;
    }

    @Override
    public void running() {
        boolean wasStarting = state() == State.STARTING;
        if (change(State.RUNNING, "") && !wasStarting) {
            LOG.info("The route {} goes on", this);
        }
    }

    /** The route copies its source table, for this reason. That is no fault. */
    public void copying(String reason) {
        if (change(State.COPYING, reason)) {
            LOG.info("The route {} copies its table. {}", this, reason);
        }
    }

    @Override
    public void paused(String reason) {
        if (change(State.PAUSED, reason)) {
            LOG.warn("The route {} is paused. {}", this, reason);
        }
    }

    /** An operator's pause is no fault, so the table is not shown as failing for it. */
    @Override
    public void pausedWith(TableName table) {
        if (change(State.PAUSED, IngestPause.reason(table), table)) {
            LOG.info("The route {} is paused, as {} is", this, table);
        }
    }

    /** The table whose pause holds the route up, if that is what does. */
    public Optional<TableName> pausedTable() {
        return Optional.ofNullable(pausedTable);
    }

    @Override
    public void stopped(String reason) {
        if (change(State.STOPPED, reason)) {
            LOG.error("The route {} is stopped. {}", this, reason);
        }
    }

    /** Stops if only an operator can mend the failure, and otherwise pauses. */
    @Override
    public void failed(Outcome.Failure failure) {
        failed(failure, Failures.publicMessage(failure.error(), "Cannot go on"));
    }

    /** The same, with a reason that quotes no credentials. The error's own message might, so only the log gets it. */
    public void failed(Outcome.Failure failure, String reason) {
        Throwable error = failure.error();
        LOG.debug("The route {} failed here", this, error);
        String shown = Failures.publicReason(error, reason);
        if (failure.is(Reason.PAUSED)) {
            pausedWith(((TablePausedException) error).table());
        } else if (failure.is(Reason.BLOCKED) || failure.is(Reason.BLOCKED_AT_MESSAGE)) {
            if (change(State.STOPPED, shown)) {
                LOG.error("The route {} is stopped. {}", this, Futures.describe(error));
            }
        } else if (change(State.PAUSED, shown)) {
            LOG.warn("The route {} is paused. {}", this, Futures.describe(error));
        }
    }

    /** For what a listener's own work has thrown, outside any batch. */
    public void failed(Throwable thrown) {
        failed(Outcome.of(thrown));
    }

    /** The same, with a reason that quotes no credentials. */
    public void failed(Throwable thrown, String reason) {
        failed(Outcome.of(thrown), reason);
    }

    /** Sets how many records the source has that the table does not. Empty means that this is not known. */
    public void lag(OptionalLong records) {
        lagRecords = records;
    }

    /** NaN means that the value is not known. */
    public void set(RouteGauge gauge, double value) {
        if (gauges.put(gauge, value) == null) {
            onNewGauge.accept(gauge);
        }
    }

    /** Null when there is no such work. */
    public void progress(@Nullable RouteProgress now) {
        progress = now;
        set(RouteGauge.LOADED_BYTES, now == null ? 0 : (double) now.bytes());
        set(RouteGauge.TOTAL_BYTES, now == null ? 0 : (double) now.totalBytes());
    }

    /** Sets what a reader of the table should know, whatever the route's state. */
    public void warn(@Nullable String text) {
        if (text != null && !text.equals(warning)) {
            LOG.warn("The route {}: {}", this, text);
        }
        warning = text;
    }

    public State state() {
        return details.state();
    }

    /** Takes this status out of health, metrics and its table's status. */
    @Override
    public void close() {
        releaseTable();
        onClose.accept(this);
    }

    @Override
    public String toString() {
        Details now = details;
        return "from %s %s to %s".formatted(now.source(), now.topic(), now.table());
    }

    Details details() {
        return details;
    }

    boolean readsRecords() {
        return readsRecords;
    }

    OptionalLong lagRecords() {
        return lagRecords;
    }

    double valueOf(RouteGauge gauge) {
        return gauges.getOrDefault(gauge, Double.NaN);
    }

    RouteReport report() {
        double lagBytes = valueOf(RouteGauge.LAG_BYTES);
        double lagSeconds = valueOf(RouteGauge.LAG_SECONDS);
        Details now = details;
        OptionalLong lag = lagRecords;
        return new RouteReport(
                now.source(),
                now.topic(),
                now.table(),
                now.state(),
                now.state() == State.RUNNING || now.state() == State.STARTING ? null : now.reason(),
                since,
                readsRecords && lag.isPresent() ? Long.valueOf(lag.getAsLong()) : null,
                Double.isNaN(lagBytes) ? null : Long.valueOf((long) lagBytes),
                Double.isNaN(lagSeconds) ? null : Double.valueOf(lagSeconds),
                progress,
                warning);
    }

    private boolean change(State state, String reason) {
        return change(state, reason, null);
    }

    private boolean change(State state, String reason, @Nullable TableName paused) {
        Details before = details;
        if (before.state() == state && before.reason().equals(reason)) {
            return false;
        }
        if (before.state() != state || !Objects.equals(paused, pausedTable)) {
            since = clock.instant();
        }
        pausedTable = paused;
        releaseTable();
        if (state.isHeldUp() && paused == null) {
            Activity route = new Activity("Route from %s %s".formatted(before.source(), before.topic()));
            tableFailing = tables.blocked(TableName.parse(before.table()), route, reason, since);
        }
        details = new Details(before.source(), before.topic(), before.table(), state, reason);
        return true;
    }

    private void releaseTable() {
        if (tableFailing != null) {
            tableFailing.close();
            tableFailing = null;
        }
    }
}
