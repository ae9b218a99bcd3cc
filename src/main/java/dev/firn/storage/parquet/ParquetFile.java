package dev.firn.storage.parquet;

import dev.firn.storage.parquet.reader.StoredPageDecoder;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.parquet.ParquetUtil;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.ParquetWriter;

/** One data file being written. parquet-java supplies the page headers, page indexes and footer. */
final class ParquetFile {
    private final FileOutput output;

    private final ParquetFileWriter writer;
    private final List<ColumnMetrics> columns;
    private long rowCount;
    private int rowGroups;

    private interface ChunkWriting {
        void write(ChunkOutput chunk, int column) throws IOException;
    }

    ParquetFile(FileOutput output, FileLayout layout) throws IOException {
        this.output = output;

        this.columns = layout.leaves().stream().map(ColumnMetrics::new).toList();
        this.writer = new ParquetFileWriter(
                output,
                layout.message(),
                ParquetFileWriter.Mode.CREATE,
                ParquetWriter.DEFAULT_BLOCK_SIZE,
                /* maxPaddingSize= */ 0,
                ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH,
                ParquetProperties.DEFAULT_STATISTICS_TRUNCATE_LENGTH,
                /* pageWriteChecksumEnabled= */ true);
        writer.start();
    }

    void writeRowGroup(RowRanges rows, WriteSettings settings) throws IOException {
        writeRowGroup(
                rows.count(),
                settings,
                (chunk, column) -> new ColumnChunkWriter(chunk, settings, rows).write(columns.get(column)));
    }

    /** Writes the stored row groups as one. */
    void joinRowGroups(List<StoredRowGroup> groups, StoredPageDecoder decoder, WriteSettings settings)
            throws IOException {
        writeRowGroup(
                groups.stream().mapToLong(StoredRowGroup::rows).sum(),
                settings,
                (chunk, column) -> new ChunkJoiner(chunk, settings, decoder, columns.get(column))
                        .write(groups.stream()
                                .map(group -> group.chunks().get(column))
                                .toList()));
    }

    int rowGroups() {
        return rowGroups;
    }

    /** Writes the footer, closes the file and completes its manifest entry. */
    DataFile finish(DataFiles.Builder entry, WriteSettings settings) throws IOException {
        writer.end(Map.of(WriteSettings.PAGES_KEY, settings.pageFormat()));
        return entry.withFileSizeInBytes(output.getPos())
                .withMetrics(ColumnMetrics.metrics(rowCount, columns))
                .withSplitOffsets(ParquetUtil.getSplitOffsets(writer.getFooter()))
                .build();
    }

    private void writeRowGroup(long rows, WriteSettings settings, ChunkWriting chunks) throws IOException {
        writer.startBlock(rows);
        try (PageBuffers buffers = PageBuffers.take()) {
            for (int column = 0; column < columns.size(); column++) {
                long start = output.getPos();
                chunks.write(
                        new ChunkOutput(writer, columns.get(column).leaf(), settings.compression(), buffers), column);
                columns.get(column).addStoredBytes(output.getPos() - start);
            }
        }
        writer.endBlock();
        rowCount += rows;
        rowGroups++;
    }
}
