package dev.firn.ingest.journal;

import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.writer.CommitBudget;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.ingest.writer.WriterService;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.io.Failures;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.dedup.StateCondition;
import dev.firn.table.journal.Backlog;
import dev.firn.table.journal.JournalFullException;
import dev.firn.table.journal.JournalSettings;
import dev.firn.table.journal.JournalStore;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.status.Activity;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.health.contributor.Status;

/** The journal in SQLite or PostgreSQL. */
public final class SqlJournal implements Journal, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(SqlJournal.class);
    private static final long POLL_MILLIS = 500;
    private static final int READ_COMMITS = 10;
    private static final Activity POLLS = new Activity("Journal").task("database");

    final JournalStore store;
    final TableHolders holders;
    final OpenTables tables;
    final JournalTables journalTables;
    final ReceiptStore receipts;
    final WriterService writer;
    final CommitSettings settings;
    final long maxBytes;
    final RoundScheduler rounds;

    private final DeadLetterQueue deadLetters;
    private final Executor flushes;
    private final Ticker ticker;
    private final ScheduledExecutorService timer = ThreadPools.journalTimer();
    private final Map<TableName, TableAppender> appenders = new ConcurrentHashMap<>();
    private final Map<TableName, CommitBudget> readCommits = new ConcurrentHashMap<>();
    // Tables whose last round was refused. Their batches go to the writer, so that their senders learn the cause.
    private final Set<TableName> refusing = ConcurrentHashMap.newKeySet();
    // As of the last poll. Reads do not wait for a database that is known to be down.
    private volatile boolean isReachable = true;

    /**
     * The writer must commit behind a {@link RoundCommitter} of the same store. {@code flushes} runs the commits that a read or a
     * change waits for, so that the wait can end before they do.
     */
    public SqlJournal(
            JournalStore store,
            TableHolders holders,
            OpenTables tables,
            ReceiptStore receipts,
            DeadLetterQueue deadLetters,
            WriterService writer,
            Executor flushes,
            CommitSettings settings,
            JournalSettings journalSettings,
            MeterRegistry registry,
            Ticker ticker) {
        this.store = store;
        this.holders = holders;
        this.tables = tables;
        this.journalTables = new JournalTables(store, tables);
        this.receipts = receipts;
        this.deadLetters = deadLetters;
        this.writer = writer;
        this.flushes = flushes;
        this.settings = settings;
        this.maxBytes = journalSettings.maxSize().toBytes();
        this.ticker = ticker;
        this.rounds = new RoundScheduler(this, registry, ticker);
        writer.servePeers(tables);
        tables.onEvict(appenders::remove);
        tables.onEvict(readCommits::remove);
        tables.onEvict(refusing::remove);
        tables.onCommit((table, metadata) -> refusing.remove(table));
    }

    /** From now on this replica polls the journal, and commits the rounds of the tables that it holds. */
    @SuppressWarnings("FutureReturnValueIgnored") // Closing ends the timer.
    public SqlJournal start() {
        timer.scheduleWithFixedDelay(this::poll, 0, POLL_MILLIS, TimeUnit.MILLISECONDS);
        return this;
    }

    /** One poll, which never throws. Only a journal that was not started needs this call. */
    public void poll() {
        try {
            holders.poll();
            rounds.poll();
            writer.dropUnneededKeyIndexes();
        } catch (RuntimeException | Error e) {
            if (isReachable && !timer.isShutdown()) {
                LOG.warn("Cannot poll the journal: {}", Futures.describe(e));
            }
            isReachable = false;
            // No table can take records now, as even a direct commit must go behind what the journal holds.
            tables.knownNames().forEach(table -> tables.statuses().failed(table, POLLS, e));
            return;
        }
        if (!isReachable) {
            isReachable = true;
            tables.statuses()
                    .troubled()
                    .keySet()
                    .forEach(table -> tables.statuses().succeeded(table, POLLS));
        }
    }

    @Override
    public void submit(OpenTable table, PendingWrite write, Sender sender) {
        Optional<TableMetadata> seen = table.lastSeen();
        Optional<List<StateCondition>> conditions = seen.flatMap(metadata -> conditionsOf(write, metadata));
        if (conditions.isEmpty() || refusing.contains(table.name()) || (write.mayLinger && isFull())) {
            writer.submit(table, write);
        } else if (isBusyElsewhere(table.name(), seen.orElseThrow()) || !writer.submitIfQuiet(table, write)) {
            writer.requireAdmitted(table, write);
            if (isFull()) {
                throw new JournalFullException(maxBytes);
            }
            appenders
                    .compute(
                            table.name(),
                            (name, known) ->
                                    known != null && known.writesTo(table) ? known : new TableAppender(this, table))
                    .submit(write, BatchHeader.of(write, sender, conditions.get()), seen.orElseThrow());
        }
    }

    @Override
    public boolean takesBatches(TableName table) {
        return writer.isBusy(table) && !refusing.contains(table) && !isFull();
    }

    @Override
    public void flush(TableName table) {
        try {
            OpenTable open = tables.get(table);
            // Another table may have taken the name since this replica last looked.
            open.refresh();
            writer.commitAcknowledged(open);
            if (refusing.remove(table)) {
                tables.statuses().succeeded(table, Activity.COMMITS);
            }
        } catch (RuntimeException e) {
            // An outage passes by itself, and the journal is there to bridge it. These failures do not.
            Outcome.Failure failure = Outcome.of(e);
            if (failure.is(Outcome.Reason.REFUSED)
                    || e.getCause() instanceof TooLargeException
                    || (failure.is(Outcome.Reason.FAILED) && !Failures.isOperational(e))) {
                refusing.add(table);
                tables.statuses().failed(table, Activity.COMMITS, e);
            }
            throw e;
        }
    }

    @Override
    public void flushForRead(TableName table) {
        TableName source = table.parent();
        if (isReachable) {
            flushWithinTimeout(
                    source,
                    metadata -> readCommits
                            .computeIfAbsent(source, name -> new CommitBudget(READ_COMMITS, ticker))
                            .takeOne(settings.intervalOf(metadata.properties())));
        }
        if (table.isDeadLetters()) {
            deliverWithinTimeout(source);
        }
    }

    @Override
    public void flushForChange(TableName table) {
        if (flushWithinTimeout(table, metadata -> true)) {
            deliverWithinTimeout(table);
        }
    }

    @Override
    public Status status(TableName name, TableMetadata table) {
        String uuid = table.uuid();
        if (uuid == null) {
            return Status.EMPTY;
        }
        String holder = holders.holderOf(name).orElse(null);
        return store.backlog(uuid)
                // After a rename, the journal has the former name until the next round.
                .filter(backlog -> backlog.table().equals(name) || !journalTables.hasUuid(backlog.table(), uuid))
                .map(backlog -> new Status(backlog.records(), backlog.oldest(), holder))
                .orElseGet(() -> new Status(0, null, holder));
    }

    @Override
    public Optional<Status> statusForRead(TableName name, TableMetadata table) {
        try {
            return isReachable ? Optional.of(status(name, table)) : Optional.empty();
        } catch (RuntimeException e) {
            LOG.warn("Cannot tell what waits in the journal for {}: {}", name, Futures.describe(e));
            return Optional.empty();
        }
    }

    @Override
    public void discard(TableName table, String tableUuid) {
        if (store.find(tableUuid).filter(row -> row.name().equals(table)).isPresent()) {
            store.discard(tableUuid);
        }
    }

    @Override
    public long discardAbandoned(String tableUuid) {
        Backlog backlog = store.backlog(tableUuid)
                .orElseThrow(() -> new NoSuchTableException(
                        "Cannot find records in the journal for that UUID: copy it from Firn's log"));
        Optional<TableName> present = journalTables.hasUuid(backlog.table(), tableUuid)
                ? Optional.of(backlog.table())
                : journalTables.search(tableUuid);
        if (present.isPresent()) {
            throw new ValidationException(
                    "Cannot discard the records that wait for %s, as that table exists: flush it, or purge it",
                    present.get());
        }
        store.discard(tableUuid);
        LOG.warn("Discarded {} acknowledged records of the dropped table {}", backlog.records(), backlog.table());
        return backlog.records();
    }

    @Override
    public void scrub() {
        store.scrub();
    }

    @Override
    public void forEachStagedFile(FileIO io, Predicate<String> mayOpen, Consumer<String> action) {
        store.forEachEntryWithFiles(new EntryFiles(io, mayOpen, action)::list);
    }

    /** Commits what waits, so that a service which is shut down for good leaves nothing in the journal. */
    @Override
    public void close() {
        timer.shutdownNow();
        try {
            rounds.handOver(settings.timeout().dividedBy(2));
        } catch (RuntimeException e) {
            LOG.warn("Stopping with records in the journal, which the next replica commits: {}", Futures.describe(e));
        }
    }

    /** Returns whether it has committed entries. {@code isWanted} is asked only if some wait. */
    private boolean flushWithinTimeout(TableName table, Predicate<TableMetadata> isWanted) {
        try {
            Optional<TableMetadata> metadata = tables.refresh(table);
            String uuid = metadata.map(TableMetadata::uuid).orElse(null);
            if (uuid != null && store.newestId(uuid).isPresent() && isWanted.test(metadata.orElseThrow())) {
                runWithinTimeout(() -> flush(table));
                return true;
            }
        } catch (RuntimeException e) {
            LOG.warn("Cannot commit the journal's records to {} first: {}", table, Futures.describe(e));
        }
        return false;
    }

    /** Entries show that the table is busy, whatever this replica's own count says. It would else add commits of its own. */
    private boolean isBusyElsewhere(TableName name, TableMetadata table) {
        return holders.hasPeers()
                && rounds.hasEntries(name)
                && !settings.intervalOf(table.properties()).isZero();
    }

    /** Empty if the write has a progress that only a commit can make. */
    private static Optional<List<StateCondition>> conditionsOf(PendingWrite write, TableMetadata table) {
        List<StateCondition> all = new ArrayList<>();
        for (Progress progress : write.requirements.progress()) {
            Optional<List<StateCondition>> conditions = progress.forJournal(table);
            if (conditions.isEmpty()) {
                return conditions;
            }
            all.addAll(conditions.get());
        }
        return Optional.of(all);
    }

    private boolean isFull() {
        return rounds.sizeBytes() >= maxBytes;
    }

    /** A round leaves its dead letters in a pending file, and does not wait for their delivery. */
    private void deliverWithinTimeout(TableName source) {
        try {
            if (tables.refresh(source).filter(deadLetters::hasUndelivered).isPresent()) {
                runWithinTimeout(() -> deadLetters.deliver(source));
            }
        } catch (RuntimeException e) {
            LOG.warn("Cannot deliver the dead letters of {} first: {}", source, Futures.describe(e));
        }
    }

    private void runWithinTimeout(Runnable work) {
        CompletableFuture.runAsync(work, flushes)
                .orTimeout(settings.timeout().toNanos() / 2, TimeUnit.NANOSECONDS)
                .join();
    }
}
