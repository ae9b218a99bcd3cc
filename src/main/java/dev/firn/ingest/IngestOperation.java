package dev.firn.ingest;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.batch.SourceType;
import dev.firn.ingest.batch.TableFaults;
import dev.firn.ingest.batch.TablePausedException;
import dev.firn.ingest.mirror.BatchMigrations;
import dev.firn.ingest.mirror.SourceKeys;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.schema.MismatchMode;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.record.decode.RecordPlace;
import dev.firn.record.value.EvolvedSchema;
import dev.firn.record.value.TargetTable;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.dedup.CommitValidator;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.Receipt;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.dedup.ValidationResult;
import dev.firn.table.status.Activity;
import dev.firn.table.status.IngestPause;
import dev.firn.table.status.TableStatuses;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * Takes one batch into its table. The fast path decodes against the metadata last seen, with no I/O. Whatever needs the
 * catalog takes the slow path, in the table's serial queue: a new table, new or wider columns, a rejection that stale metadata
 * might have caused, or a commit that sends the batch back. One thread at a time works on an operation.
 */
final class IngestOperation implements Runnable {
    private static final ValidationResult.Accepted NOTHING_STORED = new ValidationResult.Accepted(0, 0, 0);
    // What stays of a batch without its messages, beside its rows and a count for each message.
    private static final int RELEASED_BATCH_BYTES = 3072;

    private final IngestService service;
    private final SourceBatch source;
    private final TableName name;
    private final Reservation memory;
    private final long messageBytes;
    private final long startNanos;
    private final DuplicateMessages duplicates;
    private final SourceKeys keys;
    private final BatchMigrations migrations;
    private final CompletableFuture<IngestResult> result = new CompletableFuture<>();
    private final List<EvolvedSchema> committedSchemas = new ArrayList<>();
    private final Map<RecordPlace, String> refused = new HashMap<>();
    private final @Nullable CompletableFuture<?> previous;
    private boolean mayLinger;
    private boolean wideningRefused;
    private boolean passedTrial;
    private @Nullable DecodedBatch decoded;
    private volatile @Nullable PendingWrite write;

    IngestOperation(IngestService service, SourceBatch source, Reservation memory) {
        this.service = service;
        this.source = source;
        this.name = source.table();
        this.memory = memory;
        this.messageBytes = memory.bytes();
        this.startNanos = service.ticker.nanos();
        this.duplicates = new DuplicateMessages(source);
        this.keys = new SourceKeys(source);
        this.migrations = new BatchMigrations(service.migrations, name);
        this.previous = service.latest.before(source);
        this.mayLinger = source.mayLinger();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The caller sees the result; this only frees memory early.
    CompletableFuture<IngestResult> start() {
        guarded(this::takeFastPath);
        service.latest.add(source, result);
        result.whenComplete((done, failure) -> abandon());
        return result;
    }

    /** Takes the slow path. */
    @Override
    public void run() {
        TableStatuses.Watch watch = service.tables.statuses().watch(name, Activity.CHANGES);
        try (watch) {
            takeSlowPath();
        } catch (RuntimeException | Error e) {
            fail(Activity.CHANGES, e);
        }
    }

    private void takeFastPath() {
        name.requireWritable();
        // Batches with offsets must reach the writer in order, so none overtakes one that is in the queue.
        boolean mustQueue = !source.offsetRanges().isEmpty() && service.slowPath.isBusy(name);
        Optional<TableMetadata> seen = service.tables.known(name).flatMap(OpenTable::lastSeen);
        if (seen.isPresent()
                && !isPaused(seen.get())
                && !mustQueue
                && keys.suits(seen.get())
                && source.columnsMissingFrom(seen.get().schema()).isEmpty()) {
            DecodedBatch batch = decode(TargetTable.of(name.toString(), seen.get()));
            if (!batch.changesSchema()
                    && !batch.isRejected()
                    && toWiden(batch, seen.get()).isEmpty()
                    && migrations.areFollowedBy(seen.get(), batch.sourceSchemas())) {
                submit(
                        batch,
                        SchemaRequirement.of(seen.get(), false),
                        seen.get().spec());
                return;
            }
        }
        service.slowPath.add(name, this);
    }

    private void takeSlowPath() {
        if (source.messages().isReleased()) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.OFFSET_MISMATCH,
                    "Cannot append to %s as it was when these records were decoded: read them again".formatted(name));
        }
        while (!result.isDone()) {
            Optional<TableMetadata> current = service.tables.refresh(name);
            if (current.isEmpty()) {
                createTable();
            } else if (isPaused(current.get())) {
                throw new TablePausedException(name);
            } else if (submitTo(current.get())) {
                return;
            }
        }
        memory.close();
    }

    /** A replay goes on, as it is part of mending a table. */
    private boolean isPaused(TableMetadata table) {
        return IngestPause.isSet(table.properties()) && source.sourceType() != SourceType.REPLAY;
    }

    private void createTable() {
        source.requireFitForNewTable();
        if (!service.ddl.hasKeyedTemplate(name)) {
            keys.requireCreatable();
        }
        service.ddl.requireAutoCreatable(name);
        if (source.metadataColumns() || keys.comeWithMessages()) {
            // The source's columns come first, and must have their types before any record is decoded.
            service.ddl.autoCreate(name, new Schema());
            return;
        }
        DecodedBatch batch = decode(service.ddl.newTarget(name));
        if (batch.isRejected()) {
            throw batch.rejection();
        } else if (batch.hasNoRecords() && source.offsetRanges().isEmpty()) {
            memory.close();
            result.complete(batch.stored(NOTHING_STORED, committedSchemas));
        } else if (service.ddl.autoCreate(name, batch.rows().schema())) {
            committedSchemas.add(batch.evolved());
        }
    }

    /** Returns false if the table had to be changed first, or was changed meanwhile. */
    private boolean submitTo(TableMetadata table) {
        Optional<TableDefinition> keyed = keys.changeFor(table, service.decoder, memory);
        if (keyed.isPresent()) {
            service.ddl.alter(name, keyed.get());
            return false;
        }
        List<ColumnDefinition> missing = source.columnsMissingFrom(table.schema());
        if (!missing.isEmpty()) {
            service.ddl.alter(name, TableDefinition.of(missing));
            return false;
        }
        DecodedBatch batch = decode(TargetTable.of(name.toString(), table));
        Map<Integer, Type> toWiden = toWiden(batch, table);
        boolean followsSource = migrations.areFollowedBy(table, batch.sourceSchemas());
        if (followsSource
                && batch.rows().schema().sameSchema(table.schema())
                && !batch.isRejected()
                && toWiden.isEmpty()) {
            submit(batch, SchemaRequirement.of(table, true), table.spec());
            return true;
        }
        // A duplicate gets its first answer and changes nothing, whatever would become of its records now.
        List<Receipt> receipts = findReceipts();
        if (!receipts.isEmpty()) {
            exclude(receipts);
            return true;
        }
        if (!followsSource) {
            migrations.advance(table, batch.sourceSchemas());
            return false;
        }
        if (batch.isRejected()) {
            throw batch.rejection();
        }
        if (!passedTrial && batch.isForUpsertTable() && (batch.mayBeRefused() || !toWiden.isEmpty())) {
            // Only a record that is stored may change the table's columns.
            submit(
                    decode(PendingWrite.Purpose.TRY_OUT, trialTarget(table, toWiden)),
                    SchemaRequirement.of(table, true),
                    table.spec());
            return true;
        }
        if (!toWiden.isEmpty()) {
            // Rewrites the table's files. It comes first, as the batch may then need no column for rescued values.
            wideningRefused = !service.widener.orElseThrow().widen(name, toWiden);
        } else if (service.ddl.evolve(name, table, batch.rows().schema())) {
            committedSchemas.add(batch.evolved());
        }
        return false;
    }

    /** A record that waits for a wider column is tried out as a good one, which it is on a table that adapts. */
    private TargetTable trialTarget(TableMetadata table, Map<Integer, Type> toWiden) {
        return TargetTable.of(
                name.toString(),
                toWiden.isEmpty()
                        ? table
                        : TableMetadata.buildFrom(table)
                                .setProperties(Map.of(FirnTableProperties.ON_MISMATCH, MismatchMode.ADAPT.name()))
                                .build());
    }

    /** The conversions that are worth beginning for this batch. */
    private Map<Integer, Type> toWiden(DecodedBatch batch, TableMetadata table) {
        if (batch.wantedTypes().isEmpty() || wideningRefused || service.widener.isEmpty()) {
            return Map.of();
        }
        Map<Integer, Type> types = new HashMap<>(batch.wantedTypes());
        types.keySet().removeIf(id -> !service.widener.get().mayWiden(table, id));
        return types;
    }

    private List<Receipt> findReceipts() {
        List<IdempotencyKey> open = duplicates.openKeys();
        return open.isEmpty()
                ? List.of()
                : service.tables
                        .get(name)
                        .commit(attempt -> new CommitValidator(attempt, service.receipts).receiptsOf(open));
    }

    private DecodedBatch decode(TargetTable target) {
        return decode(PendingWrite.Purpose.STORE, target);
    }

    private DecodedBatch decode(PendingWrite.Purpose purpose, TargetTable target) {
        if (decoded == null || decoded.purpose() != purpose || !decoded.isValidFor(target)) {
            decoded = null;
            memory.shrinkTo(messageBytes);
            decoded =
                    new DecodedBatch(purpose, source, duplicates.included(), refused, target, service.decoder, memory);
        }
        return decoded;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both kinds of outcome go into the result.
    private void submit(DecodedBatch batch, SchemaRequirement schema, PartitionSpec spec) {
        if (batch.hasNoRecords()
                && source.offsetRanges().isEmpty()
                && source.idempotencyKeys().isEmpty()) {
            succeed(batch.stored(NOTHING_STORED, committedSchemas));
            return;
        }
        boolean followsUnfinished = previous != null && !previous.isDone();
        long freedBytes = 0;
        if (source.canBeReadAgain() && !batch.needsMessages()) {
            source.messages().release();
            freedBytes = messageBytes - RELEASED_BATCH_BYTES - (long) Integer.BYTES * source.size();
        }
        memory.shrink(Math.max(0, freedBytes));
        PendingWrite pending =
                batch.toWrite(schema, spec, mayLinger && batch.purpose() == PendingWrite.Purpose.STORE, memory);
        // Only now, as toWrite gives back whatever was taken since decoding.
        memory.grow(Math.max(0, -freedBytes));
        service.writer.submit(service.tables.get(name), pending);
        write = pending;
        pending.result()
                .whenComplete((validation, failure) -> guarded(() -> {
                    if (failure == null) {
                        validated(validation, batch, followsUnfinished);
                    } else if (failure instanceof NoSuchTableException) {
                        service.slowPath.add(name, this);
                    } else {
                        fail(Activity.COMMITS, failure);
                    }
                }));
    }

    private void validated(ValidationResult validation, DecodedBatch batch, boolean followsUnfinished) {
        if (validation instanceof ValidationResult.Accepted accepted) {
            TableFaults.batchStored(service.tables.statuses(), name);
            succeed(batch.stored(accepted, committedSchemas));
        } else if (validation instanceof ValidationResult.Refused refusal) {
            refusal.reasonsByRow().forEach((row, reason) -> refused.put(batch.placeOf(row), reason));
            passedTrial = refusal.reasonsByRow().isEmpty();
            decoded = null;
            submitAgain();
        } else if (validation instanceof ValidationResult.OffsetMismatch
                && batch.isForUpsertTable()
                && followsUnfinished
                && !Objects.requireNonNull(previous).isCompletedExceptionally()) {
            // The batch before it was sent back. Following that one again spares the source a seek for each refusal.
            submitAgain();
        } else if (validation instanceof ValidationResult.OffsetMismatch mismatch) {
            OffsetRange range = mismatch.range();
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.OFFSET_MISMATCH,
                    "Cannot append partition %d of %s from offset %d, as %s is at %d or was rolled back"
                            .formatted(
                                    range.partition(),
                                    range.source().name(),
                                    range.from(),
                                    name,
                                    mismatch.tableOffset()));
        } else if (validation instanceof ValidationResult.Duplicate duplicate) {
            exclude(duplicate.receipts());
        } else {
            service.slowPath.add(name, this);
        }
    }

    private void submitAgain() {
        mayLinger = false;
        service.slowPath.add(name, this);
    }

    private void exclude(List<Receipt> receipts) {
        duplicates.exclude(receipts);
        decoded = null;
        if (duplicates.included().isEmpty() && source.offsetRanges().isEmpty()) {
            succeed(duplicates.firstResult());
        } else {
            service.slowPath.add(name, this);
        }
    }

    private void succeed(IngestResult done) {
        service.meters.acknowledged(source, done, duplicates.records(decoded), service.ticker.nanos() - startNanos);
        memory.close();
        result.complete(done);
    }

    private void fail(Activity activity, Throwable failure) {
        TableFaults.batchFailed(service.tables.statuses(), name, activity, Futures.unwrap(failure));
        memory.close();
        result.completeExceptionally(Futures.unwrap(failure));
    }

    /** Once nobody waits for the result, a batch that is not in a commit yet gives its memory back. */
    private void abandon() {
        PendingWrite pending = write;
        if (pending != null && !pending.result().isDone()) {
            service.writer.withdraw(name, pending);
        } else if (result.isCompletedExceptionally() && service.slowPath.remove(name, this)) {
            fail(Activity.CHANGES, new CancellationException());
        }
    }

    private void guarded(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException | Error e) {
            fail(Activity.COMMITS, e);
        }
    }
}
