package dev.firn.source.postgres;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.RouteGauge;
import dev.firn.source.RouteStatus;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** Runs a route for as long as this replica holds its lock: it watches the source's catalog, and steps all other parts. */
final class RouteSession implements ChangeStream.Handler, AutoCloseable {
    private static final Duration GUARD_INTERVAL = Duration.ofMillis(500);
    private static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final PostgresContext context;
    private final Ticker ticker;
    private final ReplicationSlot slot;
    private final Publication publication;
    private final SourceCatalog catalog;
    private final RouteTables tables;
    private final RouteStatus status;
    private final SlotLedger ledger;
    private final Copier copier;
    private final Followers followers;
    private final SlotReader reader;
    // The last look at the catalog has seen the migrations that were committed before this.
    private long lookedLsn;
    private long lookedNanos;
    private long guardedNanos;
    private long flushedLsn;

    RouteSession(
            PostgresContext context,
            ReplicationSlot slot,
            Publication publication,
            SlotLedger ledger,
            RouteTables tables,
            RouteStatus status) {
        this.context = context;
        this.ticker = context.ticker();
        this.slot = slot;
        this.publication = publication;
        this.catalog = new SourceCatalog(slot.source(), publication.name);
        this.tables = tables;
        this.status = status;
        this.ledger = ledger;
        this.copier = new Copier(context, slot.name(), publication.name, ledger.epoch());
        this.followers = new Followers(
                context,
                new FeedPlanner(context, ledger.epoch(), slot.source()),
                copier,
                tables,
                ledger.confirmedLsn());
        this.reader = new SlotReader(context, slot.name(), publication, ledger, followers);
        this.guardedNanos = ticker.nanos();
    }

    void run(BooleanSupplier stopping) throws SQLException, InterruptedException {
        long startLsn = ledger.confirmedLsn();
        look(table -> new Coverage(ledger.floorOf(table), startLsn, LogPosition.at(startLsn)));
        while (!stopping.getAsBoolean()) {
            boolean hasMore = reader.step(this) || followers.isFull();
            followers.step(reader.readLsn());
            copier.step();
            if (ticker.hasElapsed(guardedNanos, GUARD_INTERVAL)
                    || ticker.hasElapsed(lookedNanos, context.checkInterval())) {
                guardedNanos = ticker.nanos();
                if (publication.hasNewlyEndangered() || ticker.hasElapsed(lookedNanos, context.checkInterval())) {
                    look(table -> reader.coverageOfNew());
                }
                report();
            }
            if (!hasMore || followers.isFull()) {
                ticker.sleep(IDLE_NANOS);
            }
        }
        copier.close();
        followers.drain();
    }

    /** No change is applied to a table that a migration before it has outdated. */
    @Override
    public void described(Relation relation, long commitLsn) throws SQLException {
        Optional<TableLayout> known = followers.sourceWith(relation.oid()).map(CatalogTable::layout);
        if (commitLsn >= lookedLsn
                && known.isPresent()
                && !known.equals(catalog.read(relation.oid()).map(CatalogTable::layout))) {
            look(table -> reader.coverageOfNew());
        }
    }

    @Override
    public void changed(SentChange change) throws SQLException {
        followers.changed(change);
    }

    @Override
    public void committed(long commitLsn, long endLsn) {
        followers.committed(commitLsn, endLsn);
    }

    /** Batches whose commits have begun may still be stored, which the next session finds out from their tables. */
    @Override
    public void close() {
        followers.all().forEach(follower -> follower.driver.cancel());
        copier.close();
        reader.close();
    }

    private void look(Function<TableName, Coverage> coverage) throws SQLException {
        lookedNanos = ticker.nanos();
        ServerCheck.require(slot.source());
        publication.requireUnchanged();
        ReplicationSlot.State state = slot.find()
                .filter(found -> !found.isLost() && found.confirmedLsn() <= reader.promisedLsn())
                .orElseThrow(() -> new IllegalStateException(
                        "Cannot go on with the slot %s, which was lost or moved".formatted(slot.name())));
        status.set(RouteGauge.HELD_LOG_BYTES, (double) state.heldBytes());
        lookedLsn = slot.flushedLsn();
        List<CatalogTable> sources = publication.follow(catalog.read(context.route()), catalog);
        followers.saw(tables.assign(sources), slot.source().endOfLog(), coverage);
        status.warn(
                sources.isEmpty()
                        ? "No table matches the route's tables. Views and single partitions are not mirrored"
                        : slot.warningOfOthers().orElse(null));
    }

    private void report() throws SQLException {
        // By the position of the last report, as a stream that keeps up is always a little behind the present one.
        long streamMicros = reader.readLsn() < flushedLsn ? reader.committedMicros() : 0;
        flushedLsn = slot.flushedLsn();
        followers.all().forEach(follower -> follower.report(flushedLsn, streamMicros));
        status.set(RouteGauge.LAG_BYTES, (double) Math.max(0, flushedLsn - followers.coveredLsn()));
        reader.problem().ifPresentOrElse(status::paused, status::running);
    }
}
