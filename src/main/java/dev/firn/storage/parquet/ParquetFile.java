package dev.firn.storage.parquet;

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
        writer.startBlock(rows.count());
        try (PageBuffers buffers = PageBuffers.take()) {
            for (ColumnMetrics column : columns) {
                long start = output.getPos();
                new ColumnChunkWriter(writer, settings, buffers, column.leaf(), rows).write(column);
                column.addStoredBytes(output.getPos() - start);
            }
        }
        writer.endBlock();
        rowCount += rows.count();
        rowGroups++;
    }

    int rowGroups() {
        return rowGroups;
    }

    /** Writes the footer, closes the file and completes its manifest entry. */
    DataFile finish(DataFiles.Builder entry) throws IOException {
        writer.end(Map.of());
        return entry.withFileSizeInBytes(output.getPos())
                .withMetrics(ColumnMetrics.metrics(rowCount, columns))
                .withSplitOffsets(ParquetUtil.getSplitOffsets(writer.getFooter()))
                .build();
    }
}
