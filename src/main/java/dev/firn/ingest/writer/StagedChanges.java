package dev.firn.ingest.writer;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.SelectedRows;
import dev.firn.model.vector.StructVector;
import dev.firn.model.vector.VectorCodec;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.upsert.UpsertCommit;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.OutputFile;

/**
 * An upsert table's changes in one file. Only their commit can tell which of them become rows, and it needs no more than their
 * keys and versions for that. So those stay in memory, and the commit reads the rows that win back in parts.
 */
final class StagedChanges implements StagedRows {
    private final List<PendingWrite> writes;
    // For each write, its rows with only the columns that decide what becomes of them.
    private final List<ColumnBatch> keys;
    private final long keptBytes;
    private final PrewrittenFiles prewritten;
    private final String location;
    private final SchemaRequirement confirmed;
    private final MemoryBudget budget;

    private StagedChanges(
            List<PendingWrite> writes,
            PrewrittenFiles prewritten,
            String location,
            TableMetadata metadata,
            MemoryBudget budget) {
        Reservation kept = MemoryBudget.unlimited();
        Set<Integer> keyIds = UpsertCommit.decidingFieldIds(metadata);
        this.keys =
                writes.stream().map(write -> write.rows.withOnly(keyIds, kept)).toList();
        this.keptBytes = kept.bytes();
        this.writes = writes;
        this.prewritten = prewritten;
        this.location = location;
        this.confirmed = SchemaRequirement.of(metadata, true);
        this.budget = budget.withOverdraft();
    }

    /** All writes fit this metadata, and none has a patch. */
    static StagedChanges write(
            List<PendingWrite> writes, OpenTable table, TableMetadata metadata, MemoryBudget budget) {
        PrewrittenFiles prewritten = new PrewrittenFiles(table);
        try {
            OutputFile file = StagedStreams.newScratchFile(table.view(metadata), prewritten);
            try (DataOutputStream out = StagedStreams.create(file)) {
                for (PendingWrite write : writes) {
                    VectorCodec.write(write.rows, out);
                }
            } catch (IOException e) {
                throw new UncheckedIOException("Cannot stage changes for " + table.name(), e);
            }
            return new StagedChanges(writes, prewritten, file.location(), metadata, budget);
        } catch (RuntimeException | Error e) {
            prewritten.close();
            throw e;
        }
    }

    @Override
    public void releaseRows() {
        writes.forEach(write -> write.stagedIn = this);
        for (int index = 0; index < writes.size(); index++) {
            writes.get(index).keepOnly(keys.get(index));
            writes.get(index).releaseRows(confirmed, keptBytes / writes.size());
        }
    }

    @Override
    public long keptBytes() {
        return keptBytes;
    }

    @Override
    public PrewrittenFiles prewritten() {
        return prewritten;
    }

    /**
     * Takes the selections of these changes out of {@code selected}, and gives the same rows with all their columns, a part at a
     * time.
     */
    void readBack(Map<StructVector, SelectedRows> selected, Consumer<List<SelectedRows>> action) {
        if (keys.stream().noneMatch(batch -> selected.containsKey(batch.root()))) {
            return;
        }
        try (DataInputStream in = StagedStreams.open(prewritten.io(), location);
                Reservation memory = budget.reserve()) {
            List<SelectedRows> part = new ArrayList<>();
            for (ColumnBatch batch : keys) {
                ColumnBatch whole = ColumnBatch.empty(batch.schema(), memory);
                VectorCodec.read(in, whole);
                Optional.ofNullable(selected.remove(batch.root()))
                        .ifPresent(rows -> part.add(new SelectedRows(whole, rows.rows())));
                if (memory.bytes() >= OfBudget.STAGED_CHANGES_STEP.of(budget)) {
                    action.accept(part);
                    part.clear();
                    memory.shrinkTo(0);
                }
            }
            StagedStreams.requireEnd(in, location);
            action.accept(part);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read the staged changes in " + location, e);
        }
    }
}
