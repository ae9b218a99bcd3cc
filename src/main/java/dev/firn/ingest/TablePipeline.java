package dev.firn.ingest;

import dev.firn.ingest.PlaceOrder.Clearance;
import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.BatchRejectedException.Cause;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.batch.TableFaults;
import dev.firn.ingest.journal.Journal;
import dev.firn.ingest.mirror.BatchMigrations;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.ingest.writer.Turn;
import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.dedup.CommitValidator;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Receipt;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.dedup.ValidationResult;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatuses;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.RejectedExecutionException;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;

/**
 * Takes one table's batches to the writer, in the order of their {@link Place}s.
 *
 * <p>A batch is decoded on its sender's thread, against the metadata that was last seen. If it is {@link Step.Ready} and its
 * turn has come, it goes straight to the writer. Every other batch waits for the pipeline's one thread, which reads the table
 * from the catalog and takes steps until the batch is ready or rejected. A batch that a commit returns waits for it too.
 */
final class TablePipeline {
    private static final IngestResult NO_RECORDS = new IngestResult(0, 0, false, null, List.of());

    private final IngestService service;
    private final TableName name;
    private final PlaceOrder order = new PlaceOrder();
    // The number of the last reading of the table that succeeded. Only the pipeline's thread uses it.
    private long lastRead;

    TablePipeline(IngestService service, TableName name) {
        this.service = service;
        this.name = name;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The sender sees the outcome; this only frees memory early.
    void submit(Place place, SourceBatch source, Reservation memory) {
        PendingBatch batch = new PendingBatch(
                source, memory, service.decoder, new BatchMigrations(service.migrations, name), service.ticker.nanos());
        place.batch = batch;
        guard(place, Activity.COMMITS, () -> {
            name.requireWritable();
            Optional<TableMetadata> seen = lastSeen();
            if (seen.isPresent()
                    && planAhead(batch, seen.get()) instanceof Step.Ready ready
                    && order.clearance(place) instanceof Clearance.Go go) {
                write(place, ready.rows(), SchemaRequirement.of(seen.get(), false), seen.get(), go.after());
            } else {
                enqueue(place, null);
            }
        });
        place.outcome().whenComplete((outcome, cancelled) -> withdraw(place));
    }

    /** The metadata may be out of date, and another replica may have mended what makes it invalid. */
    private Step planAhead(PendingBatch batch, TableMetadata seen) {
        try {
            return service.planner.plan(batch, seen);
        } catch (ValidationException e) {
            return new Step.Reject(e);
        }
    }

    void pass(Place place) {
        enqueue(place, null);
    }

    /** Gives a place its outcome, frees its memory, and lets the place after it go on. */
    void end(Place place, Outcome outcome) {
        PendingBatch batch = place.batch;
        if (order.end(place, outcome)) {
            if (batch != null) {
                batch.close();
            }
            service.placeEnded(name);
            wake();
            place.outcome().complete(outcome);
        }
    }

    private void enqueue(Place place, @Nullable Turn missedTurn) {
        order.enqueue(place, missedTurn);
        wake();
    }

    /** Starts the pipeline's thread if a place in the queue can go on. */
    private void wake() {
        if (order.claimThread()) {
            try {
                service.writer.executor().execute(this::drain);
            } catch (RejectedExecutionException stopping) {
                order.abandon().forEach(place -> end(place, Outcome.of(stopping)));
            }
        }
    }

    private void drain() {
        for (Optional<Place> next = order.next(); next.isPresent(); next = order.next()) {
            Place place = next.get();
            guard(place, Activity.CHANGES, () -> {
                TableStatuses.Watch watch = service.tables.statuses().watch(name, Activity.CHANGES);
                try (watch) {
                    prepare(place);
                }
            });
        }
    }

    /** Takes steps until the place is with the writer, back in the queue, or ended. */
    private void prepare(Place place) {
        boolean isSettled = false;
        while (!isSettled) {
            if (place.outcome().isDone()) {
                throw new CancellationException();
            }
            Clearance clearance = order.clearance(place);
            if (clearance instanceof Clearance.Go go) {
                isSettled = takeStep(place, go.after());
            } else if (clearance instanceof Clearance.Never never) {
                end(place, following(never.before()));
                isSettled = true;
            } else {
                enqueue(place, place.missedTurn);
                isSettled = true;
            }
        }
    }

    /** A batch that begins where a misplaced one ends is misplaced too. */
    private Outcome.Failure following(Outcome.Failure before) {
        return before.is(Outcome.Reason.MISPLACED)
                ? before
                : Outcome.of(new BatchRejectedException(
                        Cause.OUT_OF_TURN, "Cannot append to %s, as the batch before was not stored".formatted(name)));
    }

    /** Returns false if the batch must be planned again, as the table or the batch has changed. */
    private boolean takeStep(Place place, @Nullable Turn after) {
        PendingBatch batch = place.batch;
        Optional<IngestResult> known = batch == null ? Optional.of(NO_RECORDS) : batch.firstResult();
        if (batch == null || known.isPresent()) {
            endWithoutCommit(place, known.orElseThrow(), after);
            return true;
        }
        if (batch.source().messages().isReleased()) {
            throw new BatchRejectedException(
                    Cause.MESSAGES_NEEDED,
                    "Cannot append to %s as it was when these records were decoded: read them again".formatted(name));
        }
        Optional<TableMetadata> table = read(place);
        if (table.isPresent()) {
            return takeStep(place, batch, table.get(), after);
        }
        Step step = service.planner.planForMissingTable(batch);
        if (step instanceof Step.Reject reject) {
            throw reject.error();
        } else if (step instanceof Step.Create create) {
            service.changes.create(create, batch);
            return false;
        }
        if (after == null) {
            // The batch is not counted, as a table that does not exist must have no metrics.
            end(place, new Outcome.Stored(batch.resultWithoutCommit()));
        } else {
            enqueue(place, after);
        }
        return true;
    }

    private boolean takeStep(Place place, PendingBatch batch, TableMetadata table, @Nullable Turn after) {
        Step step = service.planner.plan(batch, table);
        if (step instanceof Step.ForRecords && excludeDuplicates(batch)) {
            return false;
        } else if (step instanceof Step.Reject reject) {
            throw reject.error();
        } else if (step instanceof Step.RejectRecords reject) {
            throw reject.error();
        } else if (step instanceof Step.Ready ready) {
            write(place, ready.rows(), SchemaRequirement.of(table, true), table, after);
            return true;
        } else if (step instanceof Step.TryOut trial) {
            DecodedBatch rows = batch.decode(PendingWrite.Purpose.TRY_OUT, trial.target());
            write(place, rows, SchemaRequirement.of(table, true), table, after);
            return true;
        }
        if (after != null
                && batch.source().pace() == Pace.LINGER_AS_ROWS
                && UpsertKey.isUpsertMode(table.properties())) {
            // Any change of an upsert table sends its waiting changes back, and their messages would have to be read
            // again.
            service.writer.flush(name);
            enqueue(place, after);
            return true;
        }
        service.changes.change(step, batch, table);
        return false;
    }

    /** The table as it was at some time after the place last needed that. Places that wait together share one reading. */
    private Optional<TableMetadata> read(Place place) {
        Optional<TableMetadata> table = lastRead > place.readsBefore ? lastSeen() : Optional.empty();
        if (table.isEmpty()) {
            long number = order.beginRead();
            table = service.tables.refresh(name);
            lastRead = number;
        }
        place.readsBefore = lastRead;
        return table;
    }

    private Optional<TableMetadata> lastSeen() {
        return service.tables.known(name).flatMap(OpenTable::lastSeen);
    }

    /** Returns whether any message of the batch had a receipt. */
    private boolean excludeDuplicates(PendingBatch batch) {
        List<IdempotencyKey> keys = batch.openKeys();
        List<Receipt> receipts = keys.isEmpty()
                ? List.of()
                : service.tables
                        .get(name)
                        .commit(attempt -> new CommitValidator(attempt, service.receipts).receiptsOf(keys));
        if (!receipts.isEmpty()) {
            batch.exclude(receipts);
        }
        return !receipts.isEmpty();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both ends of the write lead to the place's outcome.
    private void write(
            Place place, DecodedBatch rows, SchemaRequirement schema, TableMetadata table, @Nullable Turn after) {
        PendingBatch batch = Objects.requireNonNull(place.batch);
        if (batch.needsNoCommit(rows)) {
            endWithoutCommit(place, batch.resultWithoutCommit(), after);
            return;
        }
        PendingWrite write = batch.toWrite(rows, schema, table.spec(), after);
        if (after == null && batch.mayBeJournaled(rows)) {
            SourceBatch source = batch.source();
            service.journal.submit(
                    service.tables.get(name),
                    write,
                    new Journal.Sender(source.origin().sender(), source.receivedAt()));
        } else {
            service.writer.submit(service.tables.get(name), write);
        }
        order.handedOver(place, write, rows.purpose());
        wake();
        write.result()
                .whenComplete((validation, failure) -> guard(place, Activity.COMMITS, () -> {
                    if (failure == null) {
                        validated(place, batch, validation, after);
                    } else if (failure instanceof NoSuchTableException) {
                        enqueue(place, null);
                    } else {
                        fail(place, Activity.COMMITS, failure);
                    }
                }));
    }

    private void validated(Place place, PendingBatch batch, ValidationResult validation, @Nullable Turn after) {
        if (validation instanceof ValidationResult.Accepted accepted) {
            succeedAfterWrite(place, batch, batch.result(accepted));
        } else if (validation instanceof ValidationResult.Journaled) {
            succeedAfterWrite(place, batch, batch.journaledResult());
        } else if (validation instanceof ValidationResult.Misplaced misplaced) {
            throw new BatchRejectedException(Cause.OFFSET_MISMATCH, misplaced.reason());
        } else if (validation instanceof ValidationResult.Duplicate duplicate) {
            batch.exclude(duplicate.receipts());
            // A repeated request is answered at once, whatever the pipeline's thread is waiting for.
            batch.firstResult()
                    .ifPresentOrElse(first -> endWithoutCommit(place, first, after), () -> enqueue(place, null));
        } else if (validation instanceof ValidationResult.Refused refusal) {
            batch.refuse(refusal);
            batch.stopLingering();
            enqueue(place, null);
        } else if (validation instanceof ValidationResult.OutOfTurn) {
            batch.stopLingering();
            enqueue(place, after);
        } else {
            enqueue(place, null);
        }
    }

    /** With no commit to check the order, the place waits here until the write before it has ended. */
    private void endWithoutCommit(Place place, IngestResult result, @Nullable Turn after) {
        if (after == null) {
            succeed(place, result);
        } else {
            enqueue(place, after);
        }
    }

    private void succeedAfterWrite(Place place, PendingBatch batch, IngestResult result) {
        TableFaults.batchStored(service.tables.statuses(), name);
        batch.recycleRows();
        succeed(place, result);
    }

    private void succeed(Place place, IngestResult result) {
        if (place.batch != null) {
            place.batch.count(result, service.meters, service.ticker.nanos());
        }
        end(place, new Outcome.Stored(result));
    }

    private void fail(Place place, Activity activity, Throwable thrown) {
        Outcome.Failure failure = Outcome.of(thrown);
        TableFaults.batchFailed(service.tables.statuses(), name, activity, failure);
        end(place, failure);
    }

    /** Once nobody waits for its outcome, a batch that is not in a commit yet gives its memory back. */
    private void withdraw(Place place) {
        if (order.remove(place)) {
            end(place, Outcome.of(new CancellationException()));
        } else {
            order.writeOf(place).ifPresent(write -> service.writer.withdraw(name, write));
        }
    }

    private void guard(Place place, Activity activity, Runnable work) {
        try {
            work.run();
        } catch (RuntimeException | Error e) {
            fail(place, activity, e);
        }
    }
}
