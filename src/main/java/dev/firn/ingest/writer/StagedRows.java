package dev.firn.ingest.writer;

import dev.firn.model.table.UpsertKey;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.dedup.CommitRequirements;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/**
 * Files that hold the rows of several waiting writes, so that those rows need no memory until their commit. Nothing durable
 * names the files before that commit: after a crash the source reads their messages again, and the orphan sweep deletes them.
 */
sealed interface StagedRows permits StagedFiles, StagedChanges {
    /** Writes the rows. It is empty if the table has changed, so that a commit would return some of the writes. */
    static Optional<StagedRows> write(List<PendingWrite> writes, OpenTable table, MemoryBudget budget) {
        TableMetadata metadata = table.refresh();
        if (!CommitRequirements.allSchemasHoldFor(
                writes.stream().map(write -> write.requirements).toList(), metadata)) {
            return Optional.empty();
        }
        return Optional.of(
                UpsertKey.isUpsertMode(metadata.properties())
                        ? StagedChanges.write(writes, table, metadata, budget)
                        : StagedFiles.write(writes, table, metadata));
    }

    /** Has the writes give up their rows. */
    void releaseRows();

    /** The memory that stays in place of the rows. */
    long keptBytes();

    /** Closing it deletes the files, unless a commit has taken them or may have. */
    PrewrittenFiles prewritten();
}
