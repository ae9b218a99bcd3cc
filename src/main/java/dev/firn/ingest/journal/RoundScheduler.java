package dev.firn.ingest.journal;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.journal.Backlog;
import dev.firn.table.status.Activity;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Polls the journal, and commits the rounds of this replica's tables when they are due.
 * It also knows how large the journal is. One thread at a time polls.
 */
final class RoundScheduler {
    private static final Logger LOG = LoggerFactory.getLogger(RoundScheduler.class);
    private static final Duration SEARCH_INTERVAL = Duration.ofMinutes(10);
    private static final Activity ROUNDS = new Activity("Journal");
    // A table commits before its interval is over once it has this share of the journal's size.
    private static final int PARTS_OF_MAX_SIZE = 4;

    /** A table that this replica holds and that has entries. */
    private static final class Held {
        final Backoff backoff;
        volatile boolean isCommitting;
        // The name whose status shows that the last round failed.
        volatile @Nullable TableName failedAs;
        OptionalLong searchedNanos = OptionalLong.empty();

        Held(Ticker ticker) {
            this.backoff = new Backoff(ticker);
        }
    }

    private final SqlJournal journal;
    private final JournalGauges gauges;
    private final Ticker ticker;
    private final Map<String, Held> held = new HashMap<>();
    private final AtomicLong sizeBytes = new AtomicLong();
    private volatile Set<TableName> withEntries = Set.of();

    RoundScheduler(SqlJournal journal, MeterRegistry registry, Ticker ticker) {
        this.journal = journal;
        this.gauges = new JournalGauges(registry, journal.tables, journal.holders);
        this.ticker = ticker;
    }

    /** The size at the last poll, with what this replica has added since. */
    long sizeBytes() {
        return sizeBytes.get();
    }

    /** As of the last poll. */
    boolean hasEntries(TableName table) {
        return withEntries.contains(table);
    }

    void added(long bytes) {
        sizeBytes.addAndGet(bytes);
    }

    void poll() {
        long countedBytes = sizeBytes.get();
        List<Backlog> backlogs = journal.store.backlogs();
        long totalBytes = backlogs.stream().mapToLong(Backlog::bytes).sum();
        sizeBytes.addAndGet(totalBytes - countedBytes);
        gauges.show(backlogs);
        withEntries = backlogs.stream().map(Backlog::table).collect(Collectors.toSet());
        journal.holders.assign(withEntries);
        Set<String> mine = backlogs.stream()
                .filter(backlog -> journal.holders.holds(backlog.table()))
                .map(Backlog::tableUuid)
                .collect(Collectors.toSet());
        forgetAllBut(mine);
        for (Backlog backlog : backlogs) {
            if (mine.contains(backlog.tableUuid())) {
                Held table = held.computeIfAbsent(backlog.tableUuid(), uuid -> new Held(ticker));
                if (!table.isCommitting && table.backoff.isOver() && isDue(backlog, totalBytes)) {
                    table.isCommitting = true;
                    journal.writer.executor().execute(() -> commit(backlog, table, totalBytes));
                }
            }
        }
    }

    /** A failure ends with its entries, which a flush on any replica may have committed, or an operator discarded. */
    private void forgetAllBut(Set<String> mine) {
        for (Iterator<Map.Entry<String, Held>> each = held.entrySet().iterator(); each.hasNext(); ) {
            Map.Entry<String, Held> table = each.next();
            if (!mine.contains(table.getKey()) && !table.getValue().isCommitting) {
                clearFailure(table.getValue());
                each.remove();
            }
        }
    }

    private void clearFailure(Held table) {
        TableName name = table.failedAs;
        if (name != null) {
            journal.tables.statuses().succeeded(name, ROUNDS);
            table.failedAs = null;
        }
    }

    /** A table that is not in memory counts as due, so that it is read and its own interval becomes known. */
    private boolean isDue(Backlog backlog, long totalBytes) {
        Optional<TableMetadata> seen = journal.tables.known(backlog.table()).flatMap(OpenTable::lastSeen);
        long maxBytes = journal.maxBytes;
        return seen.isEmpty()
                || backlog.age()
                                .compareTo(
                                        journal.settings.intervalOf(seen.get().properties()))
                        >= 0
                || backlog.bytes() > maxBytes / PARTS_OF_MAX_SIZE
                || totalBytes >= maxBytes;
    }

    private void commit(Backlog backlog, Held table, long totalBytes) {
        TableName name = backlog.table();
        try {
            if (!journal.journalTables.hasUuid(name, backlog.tableUuid())) {
                followRename(backlog, table);
            } else if (isDue(backlog, totalBytes)) {
                journal.flush(name);
            }
            table.backoff.reset();
            clearFailure(table);
        } catch (RuntimeException | Error e) {
            LOG.warn("Cannot commit the journal's records to {}: {}", name, Futures.describe(e));
            LOG.debug("The round for {} failed here", name, e);
            table.backoff.failed();
            table.failedAs = name;
            journal.tables.statuses().failed(name, ROUNDS, e);
        } finally {
            table.isCommitting = false;
        }
    }

    private void followRename(Backlog backlog, Held table) {
        Optional<TableName> renamed = Optional.empty();
        if (table.searchedNanos.isEmpty() || ticker.hasElapsed(table.searchedNanos.getAsLong(), SEARCH_INTERVAL)) {
            table.searchedNanos = OptionalLong.of(ticker.nanos());
            renamed = journal.journalTables.search(backlog.tableUuid());
        }
        journal.store.rename(
                backlog.tableUuid(),
                renamed.orElseThrow(() -> new NoSuchTableException(
                        "Cannot find the table %s with the UUID %s, for which %d acknowledged records wait: register it again, or discard them with DELETE /v1/journal/%2$s",
                        backlog.table(), backlog.tableUuid(), backlog.records())));
    }

    /** Commits what waits for this replica's tables, and gives the tables up. */
    void handOver(Duration timeout) {
        CompletableFuture<?>[] rounds = journal.store.backlogs().stream()
                .filter(backlog -> !journal.holders.isHeldElsewhere(backlog.table()))
                .map(backlog -> CompletableFuture.runAsync(
                        () -> journal.flushForChange(backlog.table()), journal.writer.executor()))
                .toArray(CompletableFuture[]::new);
        CompletableFuture.allOf(rounds)
                .completeOnTimeout(null, timeout.toNanos(), TimeUnit.NANOSECONDS)
                .join();
        journal.writer.stopServingPeers(timeout.dividedBy(2));
        journal.holders.leave();
    }
}
