package dev.firn.storage.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.parquet.column.ColumnReadStore;
import org.apache.parquet.column.ColumnReader;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.column.impl.ColumnReadStoreImpl;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.example.DummyRecordConverter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.internal.column.columnindex.ColumnIndex;
import org.apache.parquet.internal.column.columnindex.ColumnIndexBuilder;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.LogicalTypeAnnotation.UUIDLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType;

/** Works out the statistics of each page and row group again, with parquet-java, from the values that it reads. */
final class StatisticsCheck {
    private StatisticsCheck() {}

    static void assertStatisticsDescribeValues(ParquetFileReader reader) throws IOException {
        MessageType schema = reader.getFileMetaData().getSchema();
        for (BlockMetaData group : reader.getRowGroups()) {
            ColumnReadStore store = new ColumnReadStoreImpl(
                    reader.readNextRowGroup(),
                    new DummyRecordConverter(schema).getRootConverter(),
                    schema,
                    reader.getFileMetaData().getCreatedBy());
            for (ColumnChunkMetaData chunk : group.getColumns()) {
                ColumnReader values = store.getColumnReader(
                        schema.getColumnDescription(chunk.getPath().toArray()));
                assertChunk(chunk, pages(chunk, reader.readOffsetIndex(chunk), values), reader.readColumnIndex(chunk));
            }
        }
    }

    private static void assertChunk(ColumnChunkMetaData chunk, List<Statistics<?>> pages, ColumnIndex stored) {
        PrimitiveType type = chunk.getPrimitiveType();
        if (type.getLogicalTypeAnnotation() instanceof UUIDLogicalTypeAnnotation
                && chunk.getStatistics().isEmpty()) {
            assertThat(stored).isNull();
            return;
        }
        Statistics<?> all = Statistics.createStats(type);
        ColumnIndexBuilder builder =
                ColumnIndexBuilder.getBuilder(type, ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH);
        for (Statistics<?> page : pages) {
            all.mergeStatistics(page);
            builder.add(page);
        }
        if (all.genericGetMax() instanceof Number max && Double.isNaN(max.doubleValue())) {
            assertThat(chunk.getStatistics().isEmpty())
                    .as("%s, which holds NaN, has no statistics", type)
                    .isTrue();
            return;
        }
        // Reading widens bounds at zero, so the expected ones go the same way.
        Statistics.Builder asRead = Statistics.getBuilderForReading(type).withNumNulls(all.getNumNulls());
        if (all.hasNonNullValue()) {
            asRead.withMin(all.getMinBytes()).withMax(all.getMaxBytes());
        }
        assertThat(chunk.getStatistics().toString())
                .as("%s", type)
                .isEqualTo(asRead.build().toString());
        ColumnIndex expected = builder.build();
        if (expected == null) {
            assertThat(stored).isNull();
        } else {
            assertThat(stored.getMinValues()).as("%s", type).isEqualTo(expected.getMinValues());
            assertThat(stored.getMaxValues()).as("%s", type).isEqualTo(expected.getMaxValues());
            assertThat(stored.getNullCounts()).isEqualTo(expected.getNullCounts());
            assertThat(stored.getNullPages()).isEqualTo(expected.getNullPages());
        }
    }

    private static List<Statistics<?>> pages(ColumnChunkMetaData chunk, OffsetIndex offsets, ColumnReader values) {
        List<Statistics<?>> pages = new ArrayList<>();
        long row = -1;
        for (long entry = 0; entry < chunk.getValueCount(); entry++) {
            if (values.getCurrentRepetitionLevel() == 0) {
                row++;
            }
            if (pages.size() < offsets.getPageCount() && row == offsets.getFirstRowIndex(pages.size())) {
                pages.add(Statistics.createStats(chunk.getPrimitiveType()));
            }
            include(pages.get(pages.size() - 1), values);
            values.consume();
        }
        return pages;
    }

    private static void include(Statistics<?> page, ColumnReader values) {
        if (values.getCurrentDefinitionLevel() < values.getDescriptor().getMaxDefinitionLevel()) {
            page.incrementNumNulls();
            return;
        }
        switch (page.type().getPrimitiveTypeName()) {
            case BOOLEAN -> page.updateStats(values.getBoolean());
            case INT32 -> page.updateStats(values.getInteger());
            case INT64 -> page.updateStats(values.getLong());
            case FLOAT -> page.updateStats(values.getFloat());
            case DOUBLE -> page.updateStats(values.getDouble());
            default ->
                page.updateStats(Binary.fromConstantByteArray(values.getBinary().getBytes()));
        }
    }
}
