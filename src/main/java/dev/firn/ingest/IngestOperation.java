package dev.firn.ingest;

import dev.firn.commit.CommitAttempt;
import dev.firn.commit.ManagedTable;
import dev.firn.commit.TableRegistry;
import dev.firn.concurrent.KeyedSerialExecutor;
import dev.firn.convert.TargetTable;
import dev.firn.decode.BatchDecoder;
import dev.firn.dedup.CommitValidator;
import dev.firn.dedup.IdempotencyKey;
import dev.firn.dedup.Receipt;
import dev.firn.dedup.ReceiptStore;
import dev.firn.dedup.SchemaRequirement;
import dev.firn.dedup.ValidationResult;
import dev.firn.memory.Reservation;
import dev.firn.table.TableName;
import dev.firn.writer.Ticket;
import dev.firn.writer.WriterService;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;

/**
 * One delivery's way into its table. The fast path decodes against the metadata last seen, with no I/O. Whatever needs
 * the catalog takes the slow path, in the table's serial queue: a new table, new columns, a refusal that stale metadata
 * might have caused, or a verdict that sends the delivery back. One thread at a time works on a passage.
 */
final class IngestOperation implements Runnable {
    /** What all passages share. */
    record Shared(
            BatchDecoder decoder,
            TableRegistry tables,
            TableManager tableManager,
            ReceiptStore receipts,
            WriterService writer,
            KeyedSerialExecutor slowPath,
            IngestMeters meters) {}

    private final Shared shared;
    private final SourceBatch source;
    private final TableName name;
    private final Reservation memory;
    private final long messageBytes;
    private final long startNanos = System.nanoTime();
    private final CompletableFuture<IngestResult> result = new CompletableFuture<>();
    private final BitSet included = new BitSet();
    private final Map<IdempotencyKey, Integer> copies = new HashMap<>();
    private final Map<IdempotencyKey, Receipt> repeats = new HashMap<>();
    private @Nullable DecodedBatch reading;
    private volatile @Nullable Ticket ticket;

    IngestOperation(Shared shared, SourceBatch source, Reservation memory) {
        this.shared = shared;
        this.source = source;
        this.name = source.table();
        this.memory = memory;
        this.messageBytes = memory.bytes();
        included.set(0, source.messages().size());
        source.keys().forEach((message, key) -> included.set(message, copies.merge(key, 1, Integer::sum) == 1));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The caller sees the result; this only frees memory early.
    CompletableFuture<IngestResult> start() {
        guarded(this::takeFastPath);
        result.whenComplete((done, failure) -> abandon());
        return result;
    }

    /** Takes the slow path. */
    @Override
    public void run() {
        guarded(this::takeSlowPath);
    }

    private void takeFastPath() {
        name.requireWritable();
        // Deliveries with positions must reach the writer in order, so none passes one that is in the queue.
        boolean mustQueue =
                !source.offsetRanges().isEmpty() && shared.slowPath().isBusy(name);
        Optional<TableMetadata> seen = shared.tables().known(name).flatMap(ManagedTable::lastSeen);
        if (seen.isPresent() && !mustQueue) {
            DecodedBatch read = read(TargetTable.of(name.toString(), seen.get()));
            if (!read.addsColumns() && !read.isRefused()) {
                submit(read, SchemaRequirement.of(seen.get(), false), seen.get().spec());
                return;
            }
        }
        shared.slowPath().add(name, this);
    }

    private void takeSlowPath() {
        while (!result.isDone()) {
            Optional<TableMetadata> current = shared.tables().refresh(name);
            if (current.isEmpty()) {
                createTable();
            } else if (submitTo(current.get())) {
                return;
            }
        }
        memory.close();
    }

    private void createTable() {
        shared.tableManager().requireAutoCreatable(name);
        DecodedBatch read = read(TargetTable.absent(name.toString()));
        if (read.isRefused()) {
            throw read.refusal();
        } else if (read.hasNoRecords() && source.offsetRanges().isEmpty()) {
            memory.close();
            result.complete(read.storedIn(0));
        } else {
            shared.tableManager().autoCreate(name, read.rows().schema());
        }
    }

    /** Returns false if the table had to be changed first, or was changed meanwhile. */
    private boolean submitTo(TableMetadata metadata) {
        SchemaRequirement schemaRequirement = SchemaRequirement.of(metadata, true);
        DecodedBatch read = read(TargetTable.of(name.toString(), metadata));
        boolean fits = read.rows().schema().sameSchema(metadata.schema());
        // A repeat gets its first answer, whatever would become of its records now. The writer gives that answer.
        if ((fits && !read.isRefused()) || hasReceipt()) {
            submit(
                    read,
                    fits && !read.isRefused() ? schemaRequirement : schemaRequirement.neverHolding(),
                    metadata.spec());
            return true;
        }
        if (read.isRefused()) {
            throw read.refusal();
        }
        shared.tables().get(name).commit(attempt -> addColumns(attempt, metadata, read));
        return false;
    }

    private boolean hasReceipt() {
        return !copies.isEmpty()
                && shared.tables().get(name).commit(attempt -> {
                    CommitValidator validator = new CommitValidator(attempt, shared.receipts());
                    return copies.keySet().stream()
                            .anyMatch(key -> !repeats.containsKey(key)
                                    && validator.receiptOf(key).isPresent());
                });
    }

    private static boolean addColumns(CommitAttempt attempt, TableMetadata decodedFor, DecodedBatch read) {
        boolean unchanged = SchemaRequirement.of(decodedFor, false).holdsFor(attempt.base())
                && decodedFor.lastColumnId() == attempt.base().lastColumnId()
                && decodedFor.specs().size() == attempt.base().specs().size();
        if (unchanged) {
            attempt.setSchema(read.rows().schema());
        }
        return unchanged;
    }

    /** Decodes for this target, unless the last reading serves. */
    private DecodedBatch read(TargetTable target) {
        if (reading == null || !reading.serves(target)) {
            reading = null;
            memory.shrinkTo(messageBytes);
            reading = new DecodedBatch(source, included, target, shared.decoder(), memory);
        }
        return reading;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both kinds of outcome go into the result.
    private void submit(DecodedBatch read, SchemaRequirement schemaRequirement, PartitionSpec spec) {
        if (read.hasNoRecords() && source.offsetRanges().isEmpty() && copies.isEmpty()) {
            succeed(read.storedIn(0));
            return;
        }
        Ticket queued =
                shared.writer().submit(shared.tables().get(name), read.submission(schemaRequirement, spec, memory));
        ticket = queued;
        queued.validation()
                .whenComplete((validation, failure) -> guarded(() -> {
                    if (failure == null) {
                        judged(validation, read);
                    } else if (failure instanceof NoSuchTableException) {
                        shared.slowPath().add(name, this);
                    } else {
                        fail(failure);
                    }
                }));
    }

    private void judged(ValidationResult validation, DecodedBatch read) {
        if (validation instanceof ValidationResult.Accepted stored) {
            succeed(read.storedIn(stored.snapshotId()));
        } else if (validation instanceof ValidationResult.OffsetMismatch fenced) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.OFFSET_MISMATCH,
                    "Cannot append partition %d of %s from offset %d, as %s is at %d or was rolled back"
                            .formatted(
                                    fenced.range().partition(),
                                    fenced.range().source().name(),
                                    fenced.range().from(),
                                    name,
                                    fenced.tableOffset()));
        } else if (validation instanceof ValidationResult.Duplicate repeated) {
            leaveOut(repeated.receipts());
        } else {
            shared.slowPath().add(name, this);
        }
    }

    private void leaveOut(List<Receipt> receipts) {
        for (Receipt receipt : receipts) {
            if (!copies.containsKey(receipt.key())) {
                throw new BatchRejectedException(
                        BatchRejectedException.Cause.KEY_REUSED,
                        "Cannot use this Idempotency-Key, which %s has seen with another body: give each batch its own key"
                                .formatted(name));
            }
            repeats.put(receipt.key(), receipt);
        }
        source.keys()
                .forEach((message, key) -> included.set(message, included.get(message) && !repeats.containsKey(key)));
        reading = null;
        if (!included.isEmpty() || !source.offsetRanges().isEmpty()) {
            shared.slowPath().add(name, this);
            return;
        }
        int accepted = repeats.values().stream().mapToInt(Receipt::accepted).sum();
        int rejected = repeats.values().stream().mapToInt(Receipt::rejected).sum();
        Long snapshotId = accepted == 0 ? null : receipts.get(0).snapshotId();
        succeed(new IngestResult(accepted, rejected, true, snapshotId, List.of()));
    }

    private long repeatedRecords() {
        long records = 0;
        for (Map.Entry<Integer, IdempotencyKey> keyed : source.keys().entrySet()) {
            Receipt receipt = repeats.get(keyed.getValue());
            int times = copies.getOrDefault(keyed.getValue(), 1);
            if (receipt != null) {
                records += receipt.accepted() + receipt.rejected();
            } else if (times > 1 && reading != null && included.get(keyed.getKey())) {
                records += (times - 1) * reading.recordsIn(keyed.getKey());
            }
        }
        return records;
    }

    private void succeed(IngestResult done) {
        shared.meters().acknowledged(source, done, repeatedRecords(), startNanos);
        memory.close();
        result.complete(done);
    }

    private void fail(Throwable failure) {
        memory.close();
        result.completeExceptionally(
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure);
    }

    /** Nobody waits any more. A batch that is not in a commit yet gives its memory back. */
    private void abandon() {
        Ticket queued = ticket;
        if (queued != null && !queued.validation().isDone()) {
            queued.withdraw();
        } else if (result.isCompletedExceptionally() && shared.slowPath().remove(name, this)) {
            fail(new CancellationException());
        }
    }

    private void guarded(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException | Error e) {
            fail(e);
        }
    }
}
