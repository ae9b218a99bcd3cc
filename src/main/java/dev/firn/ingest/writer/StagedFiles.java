package dev.firn.ingest.writer;

import dev.firn.model.vector.SelectedRows;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.dedup.SchemaRequirement;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.TableMetadata;

/** Appends in synced data files. The rows are mixed in the files, so a commit takes all of these writes or none. */
final class StagedFiles implements StagedRows {
    /** The state of the table for which the files were written. */
    record WrittenFor(SchemaRequirement schema, int specId, String tableLocation) {}

    final List<PendingWrite> writes;
    final List<DataFile> dataFiles;
    final WrittenFor writtenFor;
    private final PrewrittenFiles prewritten;

    StagedFiles(
            List<PendingWrite> writes, List<DataFile> dataFiles, PrewrittenFiles prewritten, WrittenFor writtenFor) {
        this.writes = writes;
        this.dataFiles = dataFiles;
        this.prewritten = prewritten;
        this.writtenFor = writtenFor;
    }

    /** All writes fit this metadata, which has just been read. */
    static StagedFiles write(List<PendingWrite> writes, OpenTable table, TableMetadata metadata) {
        PrewrittenFiles prewritten = new PrewrittenFiles(table);
        try {
            List<DataFile> files = new PendingDataFiles(table, prewritten, List.of())
                    .of(
                            writes.stream()
                                    .map(write -> SelectedRows.all(write.rows))
                                    .toList(),
                            metadata);
            prewritten.sync();
            return new StagedFiles(
                    writes,
                    files,
                    prewritten,
                    new WrittenFor(
                            SchemaRequirement.of(metadata, true), metadata.defaultSpecId(), metadata.location()));
        } catch (RuntimeException | Error e) {
            prewritten.close();
            throw e;
        }
    }

    /** The catalog has confirmed the writes' schema by now, so a column that is added later does not send them back. */
    @Override
    public void releaseRows() {
        // All are marked first. If a full heap ends the loop below, the commit still takes every row from the files.
        writes.forEach(write -> write.stagedIn = this);
        long share = keptBytes() / writes.size();
        writes.forEach(write -> write.releaseRows(writtenFor.schema(), share));
    }

    @Override
    public long keptBytes() {
        return dataFiles.size()
                * PartitionedBatchWriter.entryBytes(writtenFor.schema().schema());
    }

    @Override
    public PrewrittenFiles prewritten() {
        return prewritten;
    }

    /** Whether the table would still write its files in the same folder and for the same partitions. */
    boolean suit(TableMetadata metadata) {
        return writtenFor.specId() == metadata.defaultSpecId()
                && writtenFor.tableLocation().equals(metadata.location());
    }
}
