package dev.firn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.Place;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.declaration.ColumnConversions;
import dev.firn.ingest.declaration.IngestSettings;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.ingest.journal.Journal;
import dev.firn.ingest.journal.NoJournal;
import dev.firn.ingest.journal.RoundCommitter;
import dev.firn.ingest.journal.SqlJournal;
import dev.firn.ingest.mirror.SourceMigrations;
import dev.firn.ingest.writer.AcknowledgedBatches;
import dev.firn.ingest.writer.WriterService;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.TableName;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.transform.TransformCompiler;
import dev.firn.record.transform.TransformSettings;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.source.replay.DeadLetterReplay;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.deadletter.DeadLetterEraser;
import dev.firn.table.deadletter.DeadLetterPage;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.deadletter.DeadLetterReader;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.IdempotencySettings;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.dedup.RollbackHandler;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.journal.Forwards;
import dev.firn.table.journal.JobStore;
import dev.firn.table.journal.JournalSettings;
import dev.firn.table.journal.JournalStore;
import dev.firn.table.journal.SoleHolder;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.upsert.UpsertService;
import dev.firn.table.upsert.UpsertSettings;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.springframework.util.unit.DataSize;
import tools.jackson.databind.json.JsonMapper;

/** One process's whole write path, without Spring. Several may share a store, as replicas do. */
public final class Replica implements AutoCloseable {
    /** No pause between commits, and queue records wait until they are hurried. */
    public static final CommitSettings UNPACED =
            new CommitSettings(Duration.ZERO, Duration.ofSeconds(30), Duration.ofHours(1));

    public static final String HASH_KEY = "a-key-for-tests";
    public static final TransformCompiler TRANSFORMS = new TransformCompiler(new TransformSettings(HASH_KEY));
    public static final Limits LIMITS =
            new Limits(DataSize.ofMegabytes(32), DataSize.ofMegabytes(256), 64, 2000, 1000, DataSize.ofMegabytes(256));

    public static final MaintenanceSettings MAINTENANCE = new MaintenanceSettings(
            Duration.ofMinutes(1), Duration.ofHours(1), Duration.ofDays(3), 1, DataSize.ofMegabytes(16));

    public static final JournalSettings JOURNAL = new JournalSettings(null, null, null, DataSize.ofMegabytes(64));

    public final MeterRegistry registry = new SimpleMeterRegistry();
    public final MemoryBudget budget;
    public final ReceiptStore receipts;
    public final OpenTables tables;
    public final DeadLetterQueue deadLetterQueue;
    public final TableDdl ddl;
    public final ColumnConversions conversions;
    public final WriterService writer;
    public final Journal journal;
    public final TableHolders holders;
    public final SourceMigrations migrations;
    public final IngestService ingest;
    public final DeadLetterReplay replay;
    private final TableCatalog store;

    private final Ticker clock;
    private final Map<TableName, Place> lastPlaces = new ConcurrentHashMap<>();
    public final UpsertService upserts;
    private final BatchDecoder decoder;

    /** How the listeners submit batches. */
    public enum Mode {
        REQUEST(ErrorPolicy.REJECT_MALFORMED),
        STRICT_REQUEST(ErrorPolicy.REJECT),
        QUEUE(ErrorPolicy.DEAD_LETTER),
        /** Does not linger. */
        URGENT_QUEUE(ErrorPolicy.DEAD_LETTER);

        final ErrorPolicy errorPolicy;

        Mode(ErrorPolicy errorPolicy) {
            this.errorPolicy = errorPolicy;
        }
    }

    public Replica(TableCatalog store) {
        this(store, Ticker.SYSTEM);
    }

    public Replica(TableCatalog store, Ticker clock) {
        this(store, clock, UNPACED, LIMITS);
    }

    public Replica(TableCatalog store, Ticker clock, CommitSettings settings, Limits limits) {
        this(store, clock, settings, limits, ThreadPools.writer());
    }

    public Replica(TableCatalog store, Ticker clock, CommitSettings settings, Limits limits, Executor workers) {
        this(store, clock, settings, limits, workers, new IngestSettings(true));
    }

    public Replica(
            TableCatalog store,
            Ticker clock,
            CommitSettings settings,
            Limits limits,
            Executor workers,
            IngestSettings creation) {
        this(store, clock, settings, limits, workers, creation, null);
    }

    /** With a journal, unless that is null. It is polled only when a test calls {@link SqlJournal#poll}. */
    public Replica(
            TableCatalog store,
            Ticker clock,
            CommitSettings settings,
            Limits limits,
            Executor workers,
            IngestSettings creation,
            JournalStore journalStore) {
        this(store, clock, settings, limits, workers, creation, journalStore, new SoleHolder(), Forwards.NONE);
    }

    /** As one of the replicas that share tables through these holders. */
    public Replica(
            TableCatalog store,
            Ticker clock,
            CommitSettings settings,
            Limits limits,
            Executor workers,
            IngestSettings creation,
            JournalStore journalStore,
            TableHolders holders,
            Forwards forwards) {
        this.holders = holders;
        this.store = store;
        this.clock = clock;

        this.budget = new MemoryBudget(limits.bufferBytes());
        this.receipts = new ReceiptStore(new IdempotencySettings(Duration.ofHours(1), 200_000), registry, clock);
        this.tables = new OpenTables(store, new RollbackHandler(receipts), settings, registry, clock);
        this.deadLetterQueue = new DeadLetterQueue(tables, budget, settings);
        this.upserts = new UpsertService(
                new UpsertSettings(null, DataSize.ofGigabytes(1)), tables, budget, limits, registry, clock);
        this.decoder = new BatchDecoder(limits, TRANSFORMS);
        this.writer = new WriterService(
                settings,
                receipts,
                deadLetterQueue,
                upserts,
                journalStore == null
                        ? AcknowledgedBatches.NONE
                        : new RoundCommitter(journalStore, tables, receipts, budget, registry),
                holders,
                forwards,
                budget,
                registry,
                clock,
                workers);
        this.journal = journalStore == null
                ? new NoJournal(writer)
                : new SqlJournal(
                        journalStore,
                        holders,
                        tables,
                        receipts,
                        deadLetterQueue,
                        writer,
                        // Tasks that a test runs itself have no thread to wait for.
                        workers instanceof ExecutorService ? workers : Runnable::run,
                        settings,
                        JOURNAL,
                        registry,
                        clock);
        MaintenanceService maintenance = maintenance(MAINTENANCE);
        this.conversions = new ColumnConversions(tables, maintenance);
        this.ddl = new TableDdl(tables, maintenance, upserts, journal, limits, TRANSFORMS, creation);
        this.migrations = new SourceMigrations(tables, upserts, conversions, decoder, limits);
        this.ingest = new IngestService(
                decoder, tables, ddl, migrations, receipts, writer, journal, registry, clock, Optional.of(conversions));
        this.replay = new DeadLetterReplay(tables, deadLetterQueue, ingest, budget, settings, clock, List.of());
    }

    /** Stores lines of JSON, as a request would. */
    public IngestResult append(String table, String... lines) {
        return await(submit(table, Mode.REQUEST, null, List.of(), lines));
    }

    /** The same, with an idempotency key. */
    public IngestResult appendKeyed(String table, String key, String... lines) {
        return await(submit(table, Mode.REQUEST, key, List.of(), lines));
    }

    /** Submits lines of JSON as one message. The key may be null. */
    public CompletableFuture<IngestResult> submit(
            String table, Mode mode, String key, List<OffsetRange> offsetRanges, String... lines) {
        byte[] body = String.join("\n", lines).getBytes(UTF_8);
        MessageArena messages = new MessageArena();
        messages.add(Payload.of(InputFormat.NDJSON, body), null, MessageArena.NO_TIMESTAMP);
        return submit(
                table,
                mode,
                messages,
                key == null ? Map.of() : Map.of(0, IdempotencyKey.ofKeyAndBody(key, body)),
                offsetRanges);
    }

    public CompletableFuture<IngestResult> submit(
            String table,
            Mode mode,
            MessageArena messages,
            Map<Integer, IdempotencyKey> keys,
            List<OffsetRange> offsetRanges) {
        Reservation memory = budget.reserve();
        memory.grow(messages.payloadBytes());
        return submit(
                new SourceBatch(
                        TableName.parse(table),
                        offsetRanges.isEmpty()
                                ? new RequestOrigin("test")
                                : new TopicOrigin(new SourceId("kafka", "id", "test"), false),
                        clock.instant(),
                        messages,
                        keys,
                        offsetRanges,
                        mode.errorPolicy,
                        mode != Mode.QUEUE ? Pace.PROMPT : offsetRanges.isEmpty() ? Pace.LINGER : Pace.LINGER_AS_ROWS),
                memory);
    }

    /** Submits a batch. One with offsets follows the last such batch of its table, if that has no outcome yet. */
    public CompletableFuture<IngestResult> submit(SourceBatch batch, Reservation memory) {
        if (batch.progress().isEmpty()) {
            return resultOf(ingest.submit(batch, memory));
        }
        Place place = lastPlaces.compute(
                batch.table(),
                (table, last) ->
                        ingest.takePlace(table, last == null || last.outcome().isDone() ? null : last));
        return resultOf(place.submit(batch, memory));
    }

    /** Fails with the error of a batch that is not stored. Cancelling it withdraws the batch. */
    public static CompletableFuture<IngestResult> resultOf(CompletableFuture<Outcome> outcome) {
        CompletableFuture<IngestResult> result = new CompletableFuture<>();
        outcome.thenAccept(done -> {
            if (done instanceof Outcome.Failure failure) {
                result.completeExceptionally(failure.error());
            } else {
                result.complete(done.orThrow());
            }
        });
        result.whenComplete((done, failure) -> outcome.cancel(false));
        return result;
    }

    /** Declares a table from the JSON of a PUT. */
    public void declare(String table, String json) {
        ddl.declare(TableName.parse(table), JsonMapper.shared().readValue(json, TableDefinition.class));
    }

    /** Maintenance for this process, which runs only when it is called. */
    public MaintenanceService maintenance(MaintenanceSettings settings) {
        return maintenance(settings, holders, Optional.empty());
    }

    /** The same, which offers jobs to the other replicas among these holders. A test polls their workers. */
    public MaintenanceService sharedMaintenance(MaintenanceSettings settings, TableHolders among) {
        return maintenance(settings, among, among.jobs());
    }

    private MaintenanceService maintenance(MaintenanceSettings settings, TableHolders among, Optional<JobStore> jobs) {
        DeadLetterEraser eraser = new DeadLetterEraser(tables, deadLetterQueue, decoder);
        ManifestSettings manifests = new ManifestSettings(DataSize.ofBytes(64_000));
        return new MaintenanceService(
                tables,
                store,
                receipts,
                deadLetterQueue,
                eraser,
                upserts,
                journal,
                among,
                jobs,
                manifests,
                settings,
                budget,
                registry,
                clock);
    }

    /** The table as it is now. */
    public Table table(String table) {
        TableName name = TableName.parse(table);
        return tables.get(name).view(tables.get(name).refresh());
    }

    /** All rows, by Iceberg's own reader. */
    public List<Record> rows(String table) {
        List<Record> all = new ArrayList<>();
        try (CloseableIterable<Record> rows = IcebergGenerics.read(table(table)).build()) {
            rows.forEach(all::add);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return all;
    }

    /** One column of all rows. */
    public List<Object> column(String table, String name) {
        return rows(table).stream().map(row -> row.getField(name)).toList();
    }

    /** The dead letters that wait for a replay. */
    public List<DeadLetter> deadLetters(String table) {
        DeadLetterReader log = DeadLetterReader.open(tables, deadLetterQueue, TableName.parse(table));
        List<DeadLetter> letters = new ArrayList<>();
        long after = log.replayedThrough();
        while (after < log.lastId()) {
            try (DeadLetterPage page = log.read(after, log.lastId())) {
                page.letters().forEach(numbered -> letters.add(numbered.letter()));
                after = page.through();
            }
        }
        return letters;
    }

    /** Waits for a result, and throws its failure as it is. */
    public static <T> T await(CompletableFuture<T> result) {
        try {
            return result.copy().orTimeout(1, TimeUnit.MINUTES).join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    @Override
    public void close() {
        writer.close();
        upserts.close();
    }
}
