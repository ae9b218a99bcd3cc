package dev.firn.storage.parquet;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.testing.Batches;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.parquet.column.EncodingStats;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PartitionedBatchWriterTest {
    private static final Schema TEXT = new Schema(optional(1, "text", Types.StringType.get()));

    private final TestWarehouse warehouse = new TestWarehouse();

    @TempDir
    Path directory;

    @Test
    void noRowsMakeNoFile() {
        assertThat(warehouse.write(TEXT, Map.of(), List.of())).isEmpty();
    }

    @Test
    void batchesCanBeWrittenAgain() {
        List<Record> rows = texts(500, i -> "v" + i % 7);
        List<ColumnBatch> batches = List.of(Batches.of(TEXT, rows));

        List<DataFile> first = warehouse.write(PartitionSpec.unpartitioned(), Map.of(), batches);
        List<DataFile> second = warehouse.write(PartitionSpec.unpartitioned(), Map.of(), batches);

        assertThat(second.get(0).location()).isNotEqualTo(first.get(0).location());
        warehouse.assertHolds(TEXT, second, rows);
    }

    @Test
    void rowGroupsAndFilesRollByTheTableProperties() {
        List<Record> rows = texts(20_000, PartitionedBatchWriterTest::unique);

        List<DataFile> files = warehouse.write(
                TEXT,
                Map.of(
                        TableProperties.WRITE_TARGET_FILE_SIZE_BYTES,
                        "100000",
                        TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES,
                        "40000"),
                rows);

        warehouse.assertHolds(TEXT, files, rows);
        assertThat(files.subList(0, files.size() - 1)).hasSizeGreaterThan(2).allSatisfy(file -> {
            assertThat(file.fileSizeInBytes()).isBetween(75_000L, 105_000L);
            assertThat(file.recordCount()).isEqualTo(1000L * file.splitOffsets().size());
        });
    }

    @Test
    void dictionaryIsUsedOnlyWhileItPays() throws IOException {
        EncodingStats repeating = encodings(i -> unique(i % 5000 * (i % 3)));
        EncodingStats distinct = encodings(PartitionedBatchWriterTest::unique);
        EncodingStats drifting = encodings(i -> i < 20_000 ? "same" : unique(i));

        assertThat(repeating.hasNonDictionaryEncodedPages()).isFalse();
        assertThat(distinct.hasDictionaryPages()).isFalse();
        assertThat(drifting.hasDictionaryPages()).isTrue();
        assertThat(drifting.hasNonDictionaryEncodedPages()).isTrue();
    }

    @Test
    void valueLargerThanAPageIsKeptWholeWithShortBounds() {
        List<Record> rows = texts(
                3,
                i -> i == 1
                        ? IntStream.range(0, 100_000)
                                .mapToObj(PartitionedBatchWriterTest::unique)
                                .collect(Collectors.joining("", "z", ""))
                        : "a");

        List<DataFile> files = warehouse.write(TEXT, Map.of(), rows);

        warehouse.assertHolds(TEXT, files, rows);
        assertThat(files.get(0).upperBounds().get(1).remaining()).isEqualTo(16);
    }

    @Test
    void hundredLevelsOfNestingReadBack() {
        Type type = Types.LongType.get();
        Object value = 7L;
        for (int id = 100; id > 1; id--) {
            type = id % 3 == 0 ? Types.StructType.of(optional(id, "f", type)) : Types.ListType.ofOptional(id, type);
            value = type.isStructType() ? Batches.record(type.asStructType(), value) : Arrays.asList(null, value);
        }
        Schema schema = new Schema(optional(1, "deep", type));
        List<Record> rows = List.of(Batches.record(schema.asStruct(), value), Batches.record(schema.asStruct()));

        warehouse.assertHolds(schema, warehouse.write(schema, Map.of(), rows), rows);
    }

    @Test
    void thousandSparseColumnsReadBack() {
        Schema schema = new Schema(IntStream.range(0, 1000)
                .mapToObj(i -> optional(i + 1, "a b-" + i, Types.IntegerType.get()))
                .toList());
        List<Record> rows = IntStream.range(0, 100)
                .mapToObj(i -> {
                    Record row = Batches.record(schema.asStruct());
                    row.set(i * 10, i);
                    return row;
                })
                .toList();

        List<DataFile> files = warehouse.write(schema, Map.of(), rows);

        warehouse.assertHolds(schema, files, rows);
        assertThat(files.get(0).valueCounts()).hasSize(TableProperties.METRICS_MAX_INFERRED_COLUMN_DEFAULTS_DEFAULT);
    }

    @Test
    void typesThatAreNeverFilledReadAsNull() {
        Schema schema = new Schema(
                optional(1, "unknown", Types.UnknownType.get()),
                optional(2, "variant", Types.VariantType.get()),
                optional(3, "empty", Types.StructType.of()),
                optional(4, "shape", Types.GeometryType.crs84()),
                optional(5, "variants", Types.ListType.ofOptional(7, Types.VariantType.get())),
                required(6, "id", Types.LongType.get()));
        List<Record> rows =
                List.of(Batches.record(schema.asStruct(), null, null, null, null, Arrays.asList(null, null), 5L));

        warehouse.assertHolds(schema, warehouse.write(schema, Map.of(), rows), rows);
    }

    @ParameterizedTest
    @CsvSource({"zstd,ZSTD", "GZIP,GZIP", "snappy,SNAPPY", "uncompressed,UNCOMPRESSED", "brotli,ZSTD"})
    void codecFollowsTheTableProperty(String name, CompressionCodecName codec) throws IOException {
        DataFile file = warehouse
                .write(TEXT, Map.of(TableProperties.PARQUET_COMPRESSION, name), texts(1, i -> "a"))
                .get(0);

        assertThat(firstChunk(file).getCodec()).isEqualTo(codec);
    }

    @Test
    void compressionLevelIsOneUnlessSet() {
        List<Record> rows = texts(5000, i -> "https://example.org/" + i * 7919L + "/" + i);
        Function<Map<String, String>, Long> size =
                properties -> warehouse.write(TEXT, properties, rows).get(0).fileSizeInBytes();

        assertThat(size.apply(Map.of()))
                .isEqualTo(size.apply(Map.of(TableProperties.PARQUET_COMPRESSION_LEVEL, "1")))
                .isGreaterThan(size.apply(Map.of(TableProperties.PARQUET_COMPRESSION_LEVEL, "19")));
    }

    @Test
    void locationProviderChoosesThePath() {
        List<DataFile> files = warehouse.write(
                TEXT, Map.of(TableProperties.WRITE_DATA_LOCATION, "memory://elsewhere"), texts(1, i -> "a"));

        assertThat(files.get(0).location()).startsWith("memory://elsewhere/");
    }

    @ParameterizedTest
    @ValueSource(strings = {"1MB", "0"})
    void unusablePropertyIsNamed(String size) {
        assertThatThrownBy(
                        () -> warehouse.write(TEXT, Map.of(TableProperties.PARQUET_PAGE_SIZE_BYTES, size), List.of()))
                .hasMessageStartingWith("Invalid table property write.parquet.page-size-bytes " + size);
    }

    @Test
    void nullInARequiredFieldIsRefused() {
        Schema schema = new Schema(required(1, "id", Types.LongType.get()));

        assertThatThrownBy(() -> warehouse.write(schema, Map.of(), List.of(Batches.record(schema.asStruct()))))
                .hasMessageStartingWith("Cannot write null in a required field");
    }

    @Test
    void failedWriteNamesTheCauseAndClosesTheFile() {
        AtomicInteger closes = new AtomicInteger();
        PositionOutputStream full = new PositionOutputStream() {
            @Override
            public long getPos() {
                return 0;
            }

            @Override
            public void write(int value) throws IOException {
                throw new IOException("No space left on device");
            }

            @Override
            public void close() {
                closes.incrementAndGet();
            }
        };
        FileIO io = new InMemoryFileIO() {
            @Override
            public OutputFile newOutputFile(String location) {
                return new InMemoryOutputFile(location) {
                    @Override
                    public PositionOutputStream create() {
                        return full;
                    }
                };
            }
        };
        PartitionedBatchWriter writer = new PartitionedBatchWriter(
                PartitionSpec.unpartitioned(), Map.of(), LocationProviders.locationsFor("t", Map.of()), io);

        assertThatThrownBy(() ->
                        writer.write(List.of(Batches.of(TEXT, texts(5000, PartitionedBatchWriterTest::unique)))))
                .isInstanceOf(UncheckedIOException.class)
                .hasMessageContaining("No space left on device");
        assertThat(closes).hasValue(1);
    }

    private EncodingStats encodings(IntFunction<String> value) throws IOException {
        List<Record> rows = texts(45_000, value);
        List<DataFile> files = warehouse.write(TEXT, Map.of(TableProperties.PARQUET_DICT_SIZE_BYTES, "500000"), rows);
        assertThat(StoredRows.of(warehouse.io, TEXT, files).equals(rows)).isTrue();
        return firstChunk(files.get(0)).getEncodingStats();
    }

    private ColumnChunkMetaData firstChunk(DataFile file) throws IOException {
        try (ParquetFileReader reader = warehouse.open(file, directory)) {
            return reader.getRowGroups().get(0).getColumns().get(0);
        }
    }

    private static List<Record> texts(int count, IntFunction<String> value) {
        return IntStream.range(0, count)
                .mapToObj(i -> Batches.record(TEXT.asStruct(), value.apply(i)))
                .toList();
    }

    private static String unique(int number) {
        SplittableRandom random = new SplittableRandom(number);
        return new UUID(random.nextLong(), random.nextLong()).toString();
    }
}
