package dev.firn.storage.parquet;

import dev.firn.storage.parquet.reader.StoredFile;
import dev.firn.storage.parquet.reader.StoredPageDecoder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Collectors;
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
    // For each row group, the size of its values before encoding.
    private final List<Long> plainBytes = new ArrayList<>();
    private long rowCount;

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
        LongAdder bytes = new LongAdder();
        writeRowGroup(
                rows.count(),
                settings,
                (chunk, column) -> bytes.add(new ColumnChunkWriter(chunk, settings, rows).write(columns.get(column))));
        plainBytes.add(bytes.sum());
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
        plainBytes.add(
                groups.stream().mapToLong(group -> group.extent().plainBytes()).sum());
    }

    int rowGroups() {
        return plainBytes.size();
    }

    /** Writes the footer, closes the file and completes its manifest entry. */
    DataFile finish(DataFiles.Builder entry, WriteSettings settings) throws IOException {
        writer.end(Map.of(
                WriteSettings.PAGES_KEY,
                settings.pageFormat(),
                StoredFile.PLAIN_BYTES_KEY,
                plainBytes.stream().map(String::valueOf).collect(Collectors.joining(","))));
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
    }
}
