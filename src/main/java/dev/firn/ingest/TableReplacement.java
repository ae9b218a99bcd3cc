package dev.firn.ingest;

import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.batch.TableFaults;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.table.TableName;
import dev.firn.model.vector.SelectedRows;
import dev.firn.record.column.TargetTable;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.LongPartitionValues;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.upsert.Overwrite;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;

/**
 * New rows for a whole table, which take the place of all its rows in one commit, together with new columns. Until then
 * they lie in files that no reader sees. Several threads may add rows at once. No two rows may have the same key.
 */
public final class TableReplacement implements AutoCloseable {
    private final IngestService service;
    private final OpenTable table;
    private final TableMetadata base;
    private final TableMetadata planned;
    private final PrewrittenFiles prewritten;
    private final PartitionedBatchWriter writer;
    private final Reservation kept;
    private final long maxKeptBytes;

    // This object's lock guards these. The target gains the columns that rows call for, such as one for rescued values.
    private TargetTable target;
    private final List<DataFile> files = new ArrayList<>();
    private final List<DeadLetter> letters = new ArrayList<>();

    /**
     * Begins with no rows.
     *
     * @param base has just been read
     * @param planned the same table with the schema and the properties that it is to get
     */
    public TableReplacement(
            IngestService service, TableName name, TableMetadata base, TableMetadata planned, MemoryBudget budget) {
        this.service = service;
        this.table = service.tables.get(name);
        this.base = base;
        this.planned = planned;
        this.target = TargetTable.of(name.toString(), planned);
        this.prewritten = new PrewrittenFiles(table);
        this.writer = new PartitionedBatchWriter(
                planned.spec(), planned.properties(), table.view(base).locationProvider(), prewritten.io());
        this.kept = budget.reserve();
        this.maxKeptBytes = OfBudget.REPLACEMENT.of(budget);
    }

    /**
     * Writes a batch's records to files, and returns how many it has. If the budget refuses its rows, nothing of it is kept.
     *
     * @param memory holds the messages' bytes, and is charged for the rows until the caller closes it
     */
    public long add(SourceBatch batch, Reservation memory) {
        DecodedBatch decoded = decode(batch, memory);
        PartitionedBatchWriter.reserveEntries(planned.spec(), decoded.rows(), memory);
        SelectedRows rows = decoded.goodRows();
        List<DataFile> written = writer.writeSelected(List.of(rows));
        decoded.detachLetters();
        long bytes =
                written.size() * PartitionedBatchWriter.entryBytes(planned.schema()) + decoded.detachedLetterBytes();
        synchronized (this) {
            requireRoom(bytes, decoded.letters());
            // The rows are no longer needed, so their memory pays for what stays.
            memory.shrink(bytes);
            kept.grow(bytes);
            files.addAll(written);
            letters.addAll(decoded.letters());
        }
        return (long) rows.rows().cardinality() + decoded.letters().size();
    }

    /**
     * Commits the replacement. It returns false if the table has changed in a way that the files do not suit, or if
     * {@code stageState} does.
     */
    public synchronized boolean commit(Predicate<CommitAttempt> stageState, DeadLetterQueue deadLetters) {
        service.journal.flushForChange(table.name());
        // The orphan sweep takes files that no commit has named for days, the oldest first.
        if (!files.isEmpty()
                && !prewritten.io().newInputFile(files.get(0).location()).exists()) {
            throw new CommitFailedException(
                    "Cannot finish the copy into %s, as its first files were deleted: raise firn.maintenance.orphan-age above the time that it takes",
                    table.name());
        }
        boolean isCommitted = prewritten
                .commit(attempt -> suits(attempt.base()) && stageState.test(attempt)
                        ? Optional.of(stage(attempt, deadLetters))
                        : Optional.empty())
                .isPresent();
        if (isCommitted) {
            TableFaults.batchStored(service.tables.statuses(), table.name());
        }
        return isCommitted;
    }

    /** Deletes the files, unless a commit has taken them or may have. No thread may be adding rows. */
    @Override
    public synchronized void close() {
        prewritten.close();
        kept.close();
    }

    private DecodedBatch decode(SourceBatch batch, Reservation memory) {
        BitSet all = new BitSet();
        all.set(0, batch.size());
        long messageBytes = memory.bytes();
        while (true) {
            TargetTable before = target();
            DecodedBatch decoded =
                    new DecodedBatch(PendingWrite.Purpose.STORE, batch, all, Map.of(), before, service.decoder, memory);
            if (adopt(before.schema(), decoded.rows().schema())) {
                return decoded;
            }
            memory.shrinkTo(messageBytes);
        }
    }

    private synchronized TargetTable target() {
        return target;
    }

    /** Returns false if the rows have new columns, and another thread has given their ids to others. */
    private synchronized boolean adopt(Schema decodedFor, Schema ofRows) {
        if (ofRows.sameSchema(decodedFor)) {
            return true;
        }
        boolean isFirst = target.schema().sameSchema(decodedFor);
        if (isFirst) {
            target = TargetTable.of(target.table(), withColumns(ofRows));
        }
        return isFirst;
    }

    private TableMetadata withColumns(Schema schema) {
        return TableMetadata.buildFrom(planned)
                .setCurrentSchema(schema, Math.max(planned.lastColumnId(), schema.highestFieldId()))
                .setProperties(InferredColumns.of(planned.properties())
                        .withAdded(planned.lastColumnId(), schema)
                        .addTo(Map.of()))
                .build();
    }

    private void requireRoom(long bytes, List<DeadLetter> more) {
        if (kept.bytes() + bytes <= maxKeptBytes) {
            return;
        }
        throw new CommitFailedException(
                "Cannot keep track of more than %d files and %d bad rows in one copy into %s: give Firn a larger heap%s",
                files.size(),
                letters.size(),
                table.name(),
                Stream.concat(letters.stream(), more.stream())
                        .findFirst()
                        .map(first -> ", or mend the cause. " + first.reason())
                        .orElse(""));
    }

    private boolean suits(TableMetadata now) {
        return SchemaRequirement.of(base, false).holdsFor(now)
                && now.lastColumnId() == base.lastColumnId()
                && now.defaultSpecId() == base.defaultSpecId()
                && now.location().equals(base.location());
    }

    private boolean stage(CommitAttempt attempt, DeadLetterQueue deadLetters) {
        attempt.follow(base, withColumns(target.schema()));
        LongPartitionValues.prepareFor(attempt, files);
        long arrival = Overwrite.stage(attempt, files);
        boolean hasKey = target.key().isPresent();
        deadLetters.stage(
                attempt,
                letters.stream()
                        .map(letter -> hasKey ? letter.withArrival(arrival) : letter)
                        .toList());
        return true;
    }
}
