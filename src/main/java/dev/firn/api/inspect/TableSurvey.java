package dev.firn.api.inspect;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.io.Failures;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.deadletter.DeadLetterReader;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatus;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.stereotype.Component;

/**
 * Knows which of all tables have dead letters or cannot be read, so that a list can put those first without reading every table
 * for each request. It reads only while someone asks for the list, on one thread of its own, and only what may be out of date.
 */
@Component
public final class TableSurvey implements DisposableBean {
    private static final Logger LOG = LoggerFactory.getLogger(TableSurvey.class);
    private static final Activity METADATA = new Activity("Metadata");
    private static final Duration PATIENCE = Duration.ofSeconds(2);
    // How long a reading is trusted: of a table that has a dead-letter table or cannot be read, and of any other.
    private static final Duration SHORT_TRUST = Duration.ofSeconds(15);
    private static final Duration LONG_TRUST = Duration.ofHours(1);

    /**
     * What a table was like when it was last read.
     *
     * @param status failing if its metadata could not be read
     */
    record Reading(@Nullable String uuid, boolean hasDeadLetters, TableStatus status, long atNanos) {}

    private static final Reading NONE = new Reading(null, false, TableStatus.OK, 0);

    private final OpenTables tables;
    private final TableCatalog catalog;
    private final DeadLetterQueue deadLetterQueue;
    private final Ticker ticker;
    private final Duration patience;
    private final ExecutorService thread = ThreadPools.serialRequests("survey");
    private final Map<TableName, Reading> readings = new ConcurrentHashMap<>();
    // The tables whose dead letters this replica has changed since they were read.
    private final Set<TableName> changed = ConcurrentHashMap.newKeySet();
    // The round that has not begun yet, which all callers share, and the newest list of tables for it.
    private @Nullable Future<?> nextRound;
    private List<TableName> nextNames = List.of();

    @Autowired
    public TableSurvey(OpenTables tables, TableCatalog catalog, DeadLetterQueue deadLetterQueue, Ticker ticker) {
        this(tables, catalog, deadLetterQueue, ticker, PATIENCE);
    }

    TableSurvey(
            OpenTables tables,
            TableCatalog catalog,
            DeadLetterQueue deadLetterQueue,
            Ticker ticker,
            Duration patience) {
        this.patience = patience;
        this.tables = tables;
        this.catalog = catalog;
        this.deadLetterQueue = deadLetterQueue;
        this.ticker = ticker;
        tables.onCommit((name, metadata) -> {
            if (name.isDeadLetters() && readings.containsKey(name.parent())) {
                changed.add(name.parent());
            }
        });
        tables.onEvict(readings::remove);
    }

    /** Reads those of all the catalog's tables that are due. After two seconds it returns, and the reading goes on. */
    public void update(List<TableName> all) throws InterruptedException {
        try {
            askForRound(all).get(patience.toNanos(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException | ExecutionException e) {
            LOG.debug("Cannot survey all tables in time for this list", e);
        }
    }

    @Override
    public void destroy() {
        thread.shutdown();
    }

    /** It does no I/O. A table that has not been read yet counts as well. */
    Reading of(TableName name) {
        return readings.getOrDefault(name, NONE);
    }

    /** Takes note of metadata that was just read, and returns how many dead letters wait, or null if those cannot be read. */
    @Nullable
    Long countDeadLetters(TableName name, TableMetadata metadata) {
        Long waiting = null;
        try {
            waiting = name.isDeadLetters()
                    ? 0
                    : DeadLetterReader.of(tables, deadLetterQueue, name, metadata)
                            .waiting();
        } catch (RuntimeException e) {
            LOG.debug("Cannot count the dead letters of {}", name, e);
        }
        readings.put(
                name, new Reading(metadata.uuid(), waiting != null && waiting > 0, TableStatus.OK, ticker.nanos()));
        return waiting;
    }

    /** Takes note that the table's metadata could not be read. */
    void failed(TableName name, RuntimeException failure) {
        Reading last = of(name);
        // A shared catalog may list many tables that are none of Firn's business.
        boolean isForeign =
                tables.known(name).isEmpty() && Failures.causes(failure).anyMatch(ForbiddenException.class::isInstance);
        String cause = Failures.publicReason(failure, Failures.publicMessage(failure, "Cannot read the table"));
        TableStatus status = isForeign
                ? TableStatus.OK
                : METADATA.failing(
                        "Cannot be read. Verify the table, which says what is damaged and how to restore it. " + cause,
                        Objects.requireNonNullElse(last.status().since(), ticker.instant()));
        readings.put(name, new Reading(last.uuid(), last.hasDeadLetters(), status, ticker.nanos()));
    }

    private synchronized Future<?> askForRound(List<TableName> all) {
        nextNames = all;
        if (nextRound == null) {
            nextRound = thread.submit(() -> survey(beginRound()));
        }
        return nextRound;
    }

    private synchronized Set<TableName> beginRound() {
        Set<TableName> names = new HashSet<>(nextNames);
        nextRound = null;
        nextNames = List.of();
        return names;
    }

    private void survey(Set<TableName> all) {
        readings.keySet().retainAll(all);
        changed.retainAll(all);
        Predicate<TableName> hasLetterTable = name -> !name.isDeadLetters() && all.contains(name.deadLetters());
        // Those with a dead-letter table go first, as they are few and the likeliest to need attention.
        all.stream().filter(hasLetterTable).forEach(name -> readIfDue(name, true));
        all.stream().filter(hasLetterTable.negate()).forEach(name -> readIfDue(name, false));
    }

    private void readIfDue(TableName name, boolean hasLetterTable) {
        Reading last = readings.get(name);
        boolean isDue = changed.remove(name)
                || last == null
                || ticker.hasElapsed(
                        last.atNanos(),
                        hasLetterTable
                                        || last.hasDeadLetters()
                                        || !last.status().equals(TableStatus.OK)
                                ? SHORT_TRUST
                                : LONG_TRUST);
        if (!isDue || thread.isShutdown()) {
            return;
        }
        try {
            if (hasLetterTable || tables.known(name).isPresent()) {
                tables.refresh(name).ifPresent(metadata -> countDeadLetters(name, metadata));
            } else {
                // Past OpenTables, which would keep every table of the catalog open.
                String uuid =
                        catalog.open(name).map(table -> table.current().uuid()).orElse(null);
                readings.put(name, new Reading(uuid, false, TableStatus.OK, ticker.nanos()));
            }
        } catch (RuntimeException e) {
            LOG.debug("Cannot read {} for the list of tables", name, e);
            failed(name, e);
        }
    }
}
