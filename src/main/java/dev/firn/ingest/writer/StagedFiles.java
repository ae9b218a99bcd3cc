package dev.firn.ingest.writer;

import dev.firn.model.vector.SelectedRows;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.dedup.SchemaRequirement;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.TableMetadata;

/**
 * Synced data files that hold the rows of several waiting writes, so that those rows need no memory until their commit. The
 * rows are mixed in the files, so a commit takes all of these writes or none. Nothing durable names the files before that
 * commit: after a crash the source reads their messages again, and the orphan sweep deletes them.
 */
final class StagedFiles {
    final List<PendingWrite> writes;
    final List<DataFile> dataFiles;
    final PrewrittenFiles prewritten;
    private final SchemaRequirement confirmed;
    private final int specId;
    private final String tableLocation;

    private StagedFiles(
            List<PendingWrite> writes, List<DataFile> dataFiles, PrewrittenFiles prewritten, TableMetadata metadata) {
        this.writes = writes;
        this.dataFiles = dataFiles;
        this.prewritten = prewritten;
        this.confirmed = SchemaRequirement.of(metadata, true);
        this.specId = metadata.defaultSpecId();
        this.tableLocation = metadata.location();
    }

    /** Writes and syncs the rows. It is empty if the table has changed, so that a commit would return some of the writes. */
    static Optional<StagedFiles> write(List<PendingWrite> writes, OpenTable table) {
        TableMetadata metadata = table.refresh();
        if (!writes.stream()
                .map(write -> write.requirements.schemaRequirement())
                .distinct()
                .allMatch(schema -> schema.holdsFor(metadata))) {
            return Optional.empty();
        }
        PrewrittenFiles prewritten = new PrewrittenFiles(table);
        try {
            List<DataFile> files = new PendingDataFiles(table, prewritten)
                    .of(
                            writes.stream()
                                    .map(write -> SelectedRows.all(write.rows))
                                    .toList(),
                            metadata);
            prewritten.sync();
            return Optional.of(new StagedFiles(writes, files, prewritten, metadata));
        } catch (RuntimeException | Error e) {
            prewritten.close();
            throw e;
        }
    }

    /**
     * Has the writes give up their rows. The catalog has confirmed their schema by now, so a column that is added later does
     * not send them back.
     */
    void releaseRows() {
        // All are marked first. If a full heap ends the loop below, the commit still takes every row from the files.
        writes.forEach(write -> write.stagedIn = this);
        long share = entryBytes() / writes.size();
        writes.forEach(write -> write.releaseRows(confirmed, share));
    }

    /** The memory that describes the files. */
    long entryBytes() {
        return dataFiles.size() * PartitionedBatchWriter.entryBytes(confirmed.schema());
    }

    /** Whether the table would still write its files in the same folder and for the same partitions. */
    boolean suit(TableMetadata metadata) {
        return specId == metadata.defaultSpecId() && tableLocation.equals(metadata.location());
    }
}
