package dev.firn.storage.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.Batches;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.InclusiveMetricsEvaluator;
import org.apache.iceberg.parquet.ParquetUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.UUIDUtil;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Firn's encoder against the libraries, on seeded schemas, values and settings. A failure replays from its seed. */
class DifferentialTest {
    private static final int SEEDS = Integer.getInteger("test.seeds", 40);

    private final TestWarehouse warehouse = new TestWarehouse();

    static IntStream seeds() {
        return IntStream.range(0, SEEDS);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void rowsAndMetricsMatchIceberg(int seed, @TempDir Path directory) throws IOException {
        RandomTable table = new RandomTable(seed);
        Schema schema = table.schema();
        List<Record> rows = table.rows(schema, 1 + table.random().nextInt(seed % 4 == 0 ? 5 : 1500));
        Map<String, String> properties = properties(table.random());

        List<DataFile> files = warehouse.write(PartitionSpec.unpartitioned(), properties, table.batches(schema, rows));

        warehouse.assertHolds(schema, files, rows);
        assertThat(files).hasSize(1);
        DataFile file = files.get(0);
        DataFile expected = warehouse.writeWithIceberg(schema, properties, rows);
        assertThat(file.recordCount()).isEqualTo(expected.recordCount());
        assertThat(file.valueCounts()).as("values of %s", schema).isEqualTo(expected.valueCounts());
        assertThat(file.nullValueCounts()).as("nulls of %s", schema).isEqualTo(expected.nullValueCounts());
        assertThat(file.nanValueCounts()).as("NaNs of %s", schema).isEqualTo(expected.nanValueCounts());
        assertThat(file.lowerBounds())
                .as("lower bounds of %s", schema)
                .isEqualTo(usable(expected.lowerBounds(), expected, schema));
        assertThat(file.upperBounds())
                .as("upper bounds of %s", schema)
                .isEqualTo(usable(expected.upperBounds(), expected, schema));
        assertThat(file.columnSizes().keySet()).isEqualTo(expected.columnSizes().keySet());
        assertThat(file.sortOrderId()).isZero();
        assertThat(file.fileSizeInBytes())
                .isEqualTo(warehouse.io.newInputFile(file.location()).getLength());
        try (ParquetFileReader reader = warehouse.open(file, directory)) {
            Metrics footer = ParquetUtil.footerMetrics(
                    reader.getFooter(), Stream.empty(), MetricsConfig.from(properties, schema, null));
            assertThat(file.columnSizes()).isEqualTo(footer.columnSizes());
            assertThat(file.splitOffsets()).isEqualTo(ParquetUtil.getSplitOffsets(reader.getFooter()));
            StatisticsCheck.assertStatisticsDescribeValues(reader);
        }
    }

    @ParameterizedTest
    @MethodSource("primitives")
    void pruningKeepsEveryMatchingRow(Type type) {
        Schema schema = new Schema(
                Types.NestedField.required(1, "id", Types.IntegerType.get()),
                Types.NestedField.required(2, "value", type));
        RandomTable table = new RandomTable(type.toString().hashCode());
        List<Record> rows = IntStream.range(0, 200)
                .mapToObj(id -> Batches.record(schema.asStruct(), id, table.primitive(type)))
                .toList();
        List<DataFile> files =
                warehouse.write(schema, Map.of(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, "100"), rows);
        InternalRecordWrapper internal = new InternalRecordWrapper(schema.asStruct());

        for (Record row : rows.subList(0, 6)) {
            Expression filter = equalTo(type, internal.wrap(row).get(1, Object.class));
            assertThat(new InclusiveMetricsEvaluator(schema, filter).eval(files.get(0)))
                    .as("file for %s", filter)
                    .isTrue();
            assertThat(StoredRows.of(warehouse.io, schema, files, filter))
                    .as("row groups for %s", filter)
                    .extracting(found -> found.get(0))
                    .contains(row.get(0));
        }
        assertThat(StoredRows.of(warehouse.io, schema, files, Expressions.equal("id", 7)))
                .hasSizeBetween(1, 20);
    }

    static List<Type> primitives() {
        return RandomTable.PRIMITIVES;
    }

    /** Without those bounds of UUID columns by which Iceberg's Java library would skip its own file. */
    private static Map<Integer, ByteBuffer> usable(Map<Integer, ByteBuffer> bounds, DataFile file, Schema schema) {
        Map<Integer, ByteBuffer> usable = new HashMap<>(bounds);
        usable.keySet()
                .removeIf(id -> schema.findType(id) instanceof Types.UUIDType
                        && UUIDUtil.convert(file.lowerBounds().get(id).duplicate())
                                        .compareTo(UUIDUtil.convert(
                                                file.upperBounds().get(id).duplicate()))
                                > 0);
        return usable;
    }

    private static Expression equalTo(Type type, Object value) {
        if (value instanceof Number number && Double.isNaN(number.doubleValue())) {
            return Expressions.isNaN("value");
        }
        return type instanceof Types.TimestampNanoType
                ? Expressions.predicate(Expression.Operation.EQ, "value", Expressions.nanos((Long) value))
                : Expressions.equal("value", value);
    }

    private static Map<String, String> properties(Random random) {
        Map<String, String> properties = new HashMap<>();
        Map<String, List<String>> choices = new TreeMap<>(Map.of(
                TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, List.of("8000", "50000"),
                TableProperties.PARQUET_PAGE_SIZE_BYTES, List.of("100", "3000"),
                TableProperties.PARQUET_PAGE_ROW_LIMIT, List.of("7", "100"),
                TableProperties.PARQUET_DICT_SIZE_BYTES, List.of("10", "600"),
                TableProperties.PARQUET_COMPRESSION, List.of("gzip", "snappy", "uncompressed"),
                TableProperties.DEFAULT_WRITE_METRICS_MODE,
                        List.of("full", "counts", "none", "truncate(1)", "truncate(3)"),
                TableProperties.METRICS_MAX_INFERRED_COLUMN_DEFAULTS, List.of("3", "100")));
        choices.forEach((name, values) -> {
            if (random.nextBoolean()) {
                properties.put(name, values.get(random.nextInt(values.size())));
            }
        });
        return properties;
    }
}
