package dev.firn.source;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.TablePausedException;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.source.driver.SourceStatus;
import dev.firn.source.routing.RolledBackException;
import dev.firn.storage.io.Failures;
import dev.firn.table.status.Activity;
import dev.firn.table.status.IngestPause;
import dev.firn.table.status.TableStatuses;
import java.time.Clock;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How one topic or queue fares on its way to one table. One thread writes it; each change is logged once. */
public final class RouteStatus implements SourceStatus, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RouteStatus.class);

    enum State {
        RUNNING,
        /** Held up by something that usually passes. */
        PAUSED,
        /** Held up until an operator acts. */
        STOPPED
    }

    /** The state at one moment, as health shows it. */
    record Details(String source, String topic, String table, State state, String reason) {}

    private final boolean readsRecords;
    private final TableStatuses tables;
    private final Clock clock;
    private final Consumer<RouteStatus> onClose;
    private volatile Details details;
    private volatile Instant since;
    private volatile OptionalLong lagRecords = OptionalLong.empty();
    private @Nullable TableName pausedTable;
    // Set while the route is held up by anything but a table's pause.
    private TableStatuses.@Nullable Watch tableFailing;

    RouteStatus(Details first, boolean readsRecords, TableStatuses tables, Clock clock, Consumer<RouteStatus> onClose) {
        this.details = first;
        this.readsRecords = readsRecords;
        this.tables = tables;
        this.clock = clock;
        this.since = clock.instant();
        this.onClose = onClose;
    }

    @Override
    public void running() {
        if (change(State.RUNNING, "")) {
            LOG.info("The route {} goes on", this);
        }
    }

    @Override
    public void paused(String reason) {
        if (change(State.PAUSED, reason)) {
            LOG.warn("The route {} is paused. {}", this, reason);
        }
    }

    /** Pauses because an operator has paused this table, which makes no table failing. */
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

    @Override
    public void failed(Outcome.Failure failure) {
        failed(failure.error());
    }

    /** Stops if only an operator can mend the failure, and otherwise pauses. */
    public void failed(Throwable failure) {
        failed(failure, Failures.publicMessage(failure, "Cannot go on"));
    }

    /** The same, with a reason that quotes no credentials. The failure's own words may, and go to the log alone. */
    public void failed(Throwable failure, String reason) {
        LOG.debug("The route {} failed here", this, failure);
        String shown = Failures.publicReason(failure, reason);
        if (failure instanceof TablePausedException paused) {
            pausedWith(paused.table());
        } else if (needsOperator(failure)) {
            if (change(State.STOPPED, shown)) {
                LOG.error("The route {} is stopped. {}", this, Futures.describe(failure));
            }
        } else if (change(State.PAUSED, shown)) {
            LOG.warn("The route {} is paused. {}", this, Futures.describe(failure));
        }
    }

    /** Sets how many records the source has that the table does not, or that there is no telling. */
    public void lag(OptionalLong records) {
        lagRecords = records;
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

    RouteReport report() {
        Details now = details;
        OptionalLong lag = lagRecords;
        return new RouteReport(
                now.source(),
                now.topic(),
                now.table(),
                RouteReport.State.valueOf(now.state().name()),
                now.state() == State.RUNNING ? null : now.reason(),
                since,
                readsRecords && lag.isPresent() ? Long.valueOf(lag.getAsLong()) : null);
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
        if (state != State.RUNNING && paused == null) {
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

    private static boolean needsOperator(Throwable failure) {
        return failure instanceof TableName.InvalidException
                || failure instanceof NoSuchTableException
                || failure instanceof RolledBackException
                || (failure instanceof BatchRejectedException refused
                        && Set.of(
                                        BatchRejectedException.Cause.TOO_MANY_TABLES,
                                        BatchRejectedException.Cause.NO_KEY,
                                        BatchRejectedException.Cause.SOURCE_CHANGED,
                                        BatchRejectedException.Cause.UNORDERED_TRUNCATE)
                                .contains(refused.why()));
    }
}
