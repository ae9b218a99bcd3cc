package dev.firn.source.postgres;

import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.RouteGauge;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.RouteListener;
import dev.firn.source.RouteStatus;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Connects one route to its database. One replica at a time reads it, and the others stand by. */
final class PostgresListener implements RouteListener {
    private static final Logger LOG = LoggerFactory.getLogger(PostgresListener.class);
    private static final long WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final Duration LOCK_INTERVAL = Duration.ofSeconds(1);
    // The server cannot send a transaction from before the publication was made, nor one with text that is not UTF-8.
    private static final Set<String> UNSENDABLE = Set.of("42704", "22021", "22P05");

    private final PostgresContext context;
    private final Supplier<String> catalogIdentity;
    private final RouteStatus status;
    private final RouteTables tables;
    private boolean hasLoadedTables;
    // Whether the stream holds a transaction that the server cannot send.
    private boolean mustSkipAhead;

    PostgresListener(PostgresContext context, Supplier<String> catalogIdentity, RouteHealthIndicator health) {
        this.context = context;
        this.catalogIdentity = catalogIdentity;
        this.status = health.openSubscription(
                PostgresRoute.SOURCE, context.route().label(), context.route().table());
        this.tables = new RouteTables(context, health);
    }

    @Override
    public void listen(BooleanSupplier stopping) throws IOException, InterruptedException {
        if (!hasLoadedTables) {
            // So that the mirrors show a source that cannot be reached.
            tables.load();
            hasLoadedTables = true;
        }
        String slotName = context.route().slotName(catalogIdentity);
        try (SourceConnection source = SourceConnection.open(context.route())) {
            ReplicationSlot slot = new ReplicationSlot(source, slotName);
            ServerCheck.require(source);
            showHeldLog(slot);
            if (awaitLock(slot, stopping)) {
                read(slot, stopping);
            }
        } catch (SQLException e) {
            mustSkipAhead |= UNSENDABLE.contains(String.valueOf(e.getSQLState()));
            throw new IOException("Cannot read from PostgreSQL: " + SourceConnection.describe(e));
        }
    }

    @Override
    public void failed(Throwable failure) {
        LOG.debug("The route {} failed here", context.route(), failure);
        for (RouteStatus each :
                Stream.concat(Stream.of(status), tables.statuses().stream()).toList()) {
            if (failure instanceof SetupException) {
                each.stopped(Futures.describe(failure));
            } else {
                each.failed(failure);
            }
        }
    }

    /** Returns false if the service stops first. */
    private boolean awaitLock(ReplicationSlot slot, BooleanSupplier stopping)
            throws SQLException, InterruptedException {
        Ticker ticker = context.ticker();
        // The first pause lets the server end this replica's own last session.
        long shownNanos = ticker.nanos() - context.checkInterval().toNanos() + LOCK_INTERVAL.toNanos();
        while (!slot.tryLock()) {
            if (ticker.hasElapsed(shownNanos, context.checkInterval())) {
                shownNanos = ticker.nanos();
                showAsStandby(slot);
            }
            long sinceNanos = ticker.nanos();
            if (!await(() -> ticker.hasElapsed(sinceNanos, LOCK_INTERVAL), stopping)) {
                return false;
            }
        }
        return true;
    }

    private void showAsStandby(ReplicationSlot slot) throws SQLException {
        showHeldLog(slot);
        Optional<SlotLedger> ledger = SlotLedger.read(context, slot.name());
        if (ledger.isEmpty()) {
            status.paused(
                    "Cannot read the slot %s while another reader holds it: if that is not a replica of this service, give the route another slot"
                            .formatted(slot.name()));
            return;
        }
        status.running();
        tables.showAsStandby(
                tables.assign(new SourceCatalog(slot.source(), publicationName(slot)).read(context.route())),
                ledger.get());
    }

    private void read(ReplicationSlot slot, BooleanSupplier stopping) throws SQLException, InterruptedException {
        slot.endStaleCopies();
        List<MirrorState> states = tables.load();
        Publication publication = new Publication(slot.source(), publicationName(slot), slot.name());
        String log;
        try (SourceConnection replication = SourceConnection.forReplication(context.route())) {
            log = SlotReader.logOf(replication, publication);
        }
        Optional<ReplicationSlot.State> found = slot.find();
        long endOfLog = slot.source().endOfLog();
        Optional<SlotLedger> known = SlotLedger.read(context, slot.name())
                .filter(ledger -> !mustSkipAhead && ledger.log().equals(log))
                .filter(ledger -> found.filter(
                                state -> !state.isLost() && state.confirmedLsn() <= ledger.confirmedLsn())
                        .isPresent())
                // A server that was restored from a copy of its disk may be behind its mirrors.
                .filter(ledger -> ledger.confirmedLsn() <= endOfLog
                        && states.stream()
                                .noneMatch(state -> state.epoch().equals(ledger.epoch()) && state.lsn() > endOfLog));
        Optional<SlotLedger> ledger = known.isPresent() ? known : beginAnew(slot, found, log, stopping);
        if (ledger.isPresent()) {
            LOG.info("This replica reads the route {} through the slot {}", context.route(), slot.name());
            try (RouteSession session = new RouteSession(context, slot, publication, ledger.get(), tables, status)) {
                session.run(stopping);
            }
        }
    }

    /** Begins an epoch at the end of the log, in which every table is copied. It is empty if the service stops first. */
    private Optional<SlotLedger> beginAnew(
            ReplicationSlot slot, Optional<ReplicationSlot.State> found, String log, BooleanSupplier stopping)
            throws SQLException, InterruptedException {
        // A catalog that refuses the ledger must be found out before there is a slot to hold the log.
        SlotLedger.begin("", 0).write(context, slot.name());
        if (found.filter(ReplicationSlot.State::isLost).isPresent()) {
            LOG.warn(
                    "The server has removed log that the slot {} needed, so all of its tables are copied again",
                    slot.name());
            slot.drop();
        }
        if (slot.find().isEmpty() && !create(slot, stopping)) {
            return Optional.empty();
        }
        long confirmedLsn = slot.find().map(ReplicationSlot.State::confirmedLsn).orElse(0L);
        SlotLedger ledger = SlotLedger.begin(log, Math.max(confirmedLsn, slot.flushedLsn()));
        ledger.write(context, slot.name());
        mustSkipAhead = false;
        return Optional.of(ledger);
    }

    private boolean create(ReplicationSlot slot, BooleanSupplier stopping) throws SQLException, InterruptedException {
        SourceConnection creator = SourceConnection.open(context.route()).patient();
        FutureTask<Boolean> creation = new FutureTask<>(() -> {
            new ReplicationSlot(creator, slot.name()).create();
            return true;
        });
        context.lookups().execute(creation);
        try {
            while (!creation.isDone()) {
                long sinceNanos = context.ticker().nanos();
                if (!await(
                        () -> creation.isDone() || context.ticker().hasElapsed(sinceNanos, context.checkInterval()),
                        stopping)) {
                    return false;
                } else if (!creation.isDone()) {
                    // The query keeps the session, and so the lock, alive.
                    slot.flushedLsn();
                    status.paused(
                            "Cannot make the slot before the source's open transactions end: see pg_stat_activity for old ones");
                }
            }
            return creation.get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof SQLException cause ? cause : new SQLException(e.getCause());
        } finally {
            creator.cancel();
        }
    }

    private boolean await(BooleanSupplier condition, BooleanSupplier stopping) throws InterruptedException {
        while (!condition.getAsBoolean() && !stopping.getAsBoolean()) {
            context.ticker().sleep(WAIT_NANOS);
        }
        return !stopping.getAsBoolean();
    }

    private void showHeldLog(ReplicationSlot slot) throws SQLException {
        status.set(
                RouteGauge.HELD_LOG_BYTES,
                slot.find().map(state -> (double) state.heldBytes()).orElse(Double.NaN));
    }

    private String publicationName(ReplicationSlot slot) {
        return Objects.requireNonNullElse(context.route().publication(), slot.name());
    }
}
