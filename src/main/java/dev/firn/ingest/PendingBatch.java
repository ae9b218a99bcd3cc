package dev.firn.ingest;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.mirror.BatchMigrations;
import dev.firn.ingest.mirror.SourceKeys;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.ingest.writer.Turn;
import dev.firn.model.schema.TableDefinition;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.decode.RecordPlace;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.inference.EvolvedSchema;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Receipt;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.dedup.ValidationResult;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/** A batch on its way into its table: its messages, its rows as last decoded, and its memory. One thread has it at a time. */
final class PendingBatch implements AutoCloseable {
    private static final ValidationResult.Accepted NO_COMMIT = new ValidationResult.Accepted(0, 0, 0);
    // What stays of a batch without its messages, beside its rows and a count for each message.
    private static final int RELEASED_BATCH_BYTES = 3072;

    // What a dead letter that is made from a row takes beside the row's values.
    private static final int LATE_LETTER_BYTES = 1024;

    private final SourceBatch source;
    private final Reservation memory;
    private final long messageBytes;
    private final long startNanos;
    private final BatchDecoder decoder;
    private final BatchMigrations migrations;
    private final DuplicateMessages duplicates;
    private final List<EvolvedSchema> committedSchemas = new ArrayList<>();
    private Findings findings = Findings.NONE;
    private boolean mayLinger;
    private @Nullable DecodedBatch decoded;
    // Takes the place of the rows once the writer has staged them.
    private @Nullable IngestResult stagedResult;

    /** {@code memory} holds the messages' bytes, and closes with this. */
    PendingBatch(
            SourceBatch source, Reservation memory, BatchDecoder decoder, BatchMigrations migrations, long startNanos) {
        this.source = source;
        this.memory = memory;
        this.messageBytes = memory.bytes();
        this.startNanos = startNanos;
        this.decoder = decoder;
        this.migrations = migrations;
        this.duplicates = new DuplicateMessages(source);
        this.mayLinger = source.pace().lingers();
    }

    SourceBatch source() {
        return source;
    }

    BatchMigrations migrations() {
        return migrations;
    }

    Findings findings() {
        return findings;
    }

    /** As {@link SourceKeys#changeFor}. */
    Optional<TableDefinition> missingKey(TableMetadata table) {
        return new SourceKeys(source).changeFor(table, decoder, memory);
    }

    /** The batch's rows for this table. It is decoded again only if the last rows would differ. */
    DecodedBatch decode(PendingWrite.Purpose purpose, TargetTable target) {
        if (decoded == null || decoded.purpose() != purpose || !decoded.isValidFor(target)) {
            decoded = null;
            memory.shrinkTo(messageBytes);
            decoded = new DecodedBatch(
                    purpose, source, duplicates.included(), findings.refused(), target, decoder, memory);
        }
        return decoded;
    }

    /** Whether committing these rows would change nothing: there is no record, no position and no idempotency key. */
    boolean needsNoCommit(DecodedBatch rows) {
        return rows.hasNoRecords()
                && source.progress().isEmpty()
                && source.idempotencyKeys().isEmpty();
    }

    /** Whether the journal could answer for these rows. */
    boolean mayBeJournaled(DecodedBatch rows) {
        if (!fitsOutsideMemory()) {
            return false;
        }
        if (rows.purpose() != PendingWrite.Purpose.STORE || (rows.mayBeRefused() && !mayBeRefusedLater(rows))) {
            return false;
        }
        if (source.pace() == Pace.LINGER_OR_JOURNAL) {
            // A queue's changes, and its messages with ids, may become dead letters if another reader overtakes them.
            return source.idempotencyKeys().values().stream().noneMatch(IdempotencyKey::mayRepeat)
                    && (rows.isForUpsertTable()
                            ? fitAsDeadLetters(rows, OfBudget.JOURNAL_COMMIT)
                            : source.idempotencyKeys().isEmpty() || fitAsDeadLetters(rows, OfBudget.JOURNALED_BATCH));
        }
        return source.pace() == Pace.DURABLE && source.idempotencyKeys().size() <= 1;
    }

    /**
     * Whether patches that find no row can become dead letters after the reply. A strict request must learn of them now. A change
     * event may be two rows, which must be refused together.
     */
    private boolean mayBeRefusedLater(DecodedBatch rows) {
        return source.errorPolicy() != ErrorPolicy.REJECT
                && source.messages().changes().sourceMode().envelope() == ChangeMode.Envelope.NONE
                && fitAsDeadLetters(rows, OfBudget.JOURNAL_COMMIT);
    }

    private boolean fitAsDeadLetters(DecodedBatch rows, OfBudget share) {
        long mostLetterBytes = (long) LATE_LETTER_BYTES * rows.rows().rows() + 2 * memory.bytes();
        return mostLetterBytes <= share.of(memory.capacityBytes());
    }

    /** The rows as a write. The messages are let go here if the source can read them again and the commit needs none. */
    PendingWrite toWrite(DecodedBatch rows, SchemaRequirement schema, PartitionSpec spec, @Nullable Turn after) {
        long freedBytes = 0;
        if (mayGiveUpMessages(rows) && !rows.needsMessages()) {
            source.messages().release();
            freedBytes = messageBytes - RELEASED_BATCH_BYTES - (long) Integer.BYTES * source.size();
        }
        memory.shrinkTo(rows.bytes() - Math.max(0, freedBytes));
        long bytesBefore = memory.bytes();
        PendingWrite write = rows.toWrite(schema, spec, mayLinger, after, memory);
        long commitBytes = memory.bytes() - bytesBefore;
        memory.grow(Math.max(0, -freedBytes));
        if (mayLinger && mayBeStaged(rows)) {
            // One bit a message says that it is no duplicate.
            long keptBytes = RELEASED_BATCH_BYTES + source.size() / Byte.SIZE + rows.bytesWhenStaged(commitBytes);
            write.allowStaging(new PendingWrite.Stageable(keptBytes, this::staged));
        }
        return write;
    }

    /** A commit must be able to read changes back, and to tell without the messages what becomes of each. */
    private boolean mayBeStaged(DecodedBatch rows) {
        return mayGiveUpMessages(rows) && (!rows.isForUpsertTable() || (!rows.mayBeRefused() && fitsOutsideMemory()));
    }

    /** Appends that came with message keys keep them, as their table may be about to get its key. */
    private boolean mayGiveUpMessages(DecodedBatch rows) {
        return source.mayReleaseMessages()
                && (rows.isForUpsertTable() || source.messages().changes().keys() == null);
    }

    private boolean fitsOutsideMemory() {
        return memory.bytes() <= OfBudget.JOURNALED_BATCH.of(memory.capacityBytes());
    }

    /** The rows are in files. If the commit leaves them out, the batch is sent back, as its messages are gone too. */
    private void staged(long keptBytes) {
        source.messages().release();
        stagedResult = resultWithoutCommit();
        Objects.requireNonNull(decoded).detachLetters();
        recycleRows();
        decoded = null;
        memory.shrinkTo(keptBytes);
    }

    /**
     * Only once the writer has said that it has stored or staged the rows: after a failure, such as a timeout, it may still be
     * reading them. Changes are left to the collector, as they are applied again whenever a commit is retried.
     */
    void recycleRows() {
        if (decoded != null && !decoded.isForUpsertTable()) {
            decoded.rows().root().recycle();
        }
    }

    /** Notes that the table was given the schema of these rows, which the answer reports. */
    void schemaCommitted(DecodedBatch rows) {
        committedSchemas.add(rows.evolved());
    }

    void wideningDeclined() {
        findings = findings.withoutWidening();
    }

    /** Makes bad records of the rows that a commit has refused. */
    void refuse(ValidationResult.Refused refusal) {
        if (stagedResult != null) {
            // It has no messages to make bad records of, and is sent back.
            return;
        }
        DecodedBatch rows = Objects.requireNonNull(decoded);
        Map<RecordPlace, String> reasons = new HashMap<>();
        refusal.reasonsByRow().forEach((row, reason) -> reasons.put(rows.placeOf(row), reason));
        findings = findings.withRefused(reasons);
        decoded = null;
    }

    /** For a batch that has waited for one commit already. */
    void stopLingering() {
        mayLinger = false;
    }

    /** The idempotency keys that are not known to have a receipt. */
    List<IdempotencyKey> openKeys() {
        return duplicates.openKeys();
    }

    /** As {@link DuplicateMessages#exclude}. */
    void exclude(List<Receipt> receipts) {
        duplicates.exclude(receipts);
        decoded = null;
    }

    /** The first answer to this batch, if receipts show that the table has all of it. */
    Optional<IngestResult> firstResult() {
        return duplicates.areAllStored() && source.progress().isEmpty()
                ? Optional.of(duplicates.firstResult())
                : Optional.empty();
    }

    IngestResult result(ValidationResult.Accepted commit) {
        return stagedResult != null
                ? stagedResult.committedAs(commit)
                : Objects.requireNonNull(decoded).stored(commit, committedSchemas, true);
    }

    IngestResult journaledResult() {
        return Objects.requireNonNull(decoded).stored(NO_COMMIT, committedSchemas, false);
    }

    IngestResult resultWithoutCommit() {
        return result(NO_COMMIT);
    }

    void count(IngestResult result, IngestMeters meters, long nowNanos) {
        meters.acknowledged(source, result, duplicates.records(decoded), nowNanos - startNanos);
    }

    @Override
    public void close() {
        decoded = null;
        memory.close();
    }
}
