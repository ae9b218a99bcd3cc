package dev.firn.storage.parquet;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.testing.Batches;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.iceberg.util.StructLikeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class PartitioningTest {
    private static final Map<String, BiConsumer<PartitionSpec.Builder, String>> TRANSFORMS = Map.of(
            "identity", PartitionSpec.Builder::identity,
            "bucket[5]", (spec, column) -> spec.bucket(column, 5),
            "truncate[3]", (spec, column) -> spec.truncate(column, 3),
            "year", PartitionSpec.Builder::year,
            "month", PartitionSpec.Builder::month,
            "day", PartitionSpec.Builder::day,
            "hour", PartitionSpec.Builder::hour);

    private final TestWarehouse warehouse = new TestWarehouse();

    static List<Type> primitives() {
        return RandomTable.PRIMITIVES;
    }

    @ParameterizedTest
    @MethodSource("primitives")
    void everyTransformOfANestedFieldAgreesWithIceberg(Type type) {
        Types.StructType inner = Types.StructType.of(optional(3, "key", type));
        Schema schema = new Schema(required(1, "id", Types.IntegerType.get()), optional(2, "outer", inner));
        RandomTable table = new RandomTable(type.toString().hashCode());
        List<Record> structs = new ArrayList<>(Arrays.asList(null, Batches.record(inner)));
        IntStream.range(0, 5).forEach(i -> structs.add(Batches.record(inner, table.primitive(type))));
        List<Record> rows = IntStream.range(0, 100)
                .mapToObj(id -> Batches.record(
                        schema.asStruct(), id, structs.get(table.random().nextInt(structs.size()))))
                .toList();

        TRANSFORMS.forEach((name, transform) -> {
            if (Transforms.fromString(name).canTransform(type)) {
                PartitionSpec.Builder spec = PartitionSpec.builderFor(schema);
                transform.accept(spec, "outer.key");
                assertPartitioned(spec.build(), rows, table.batches(schema, rows));
            }
        });
    }

    @Test
    void neighboursAcrossAnHourAndTheEpochPartWays() {
        Schema schema =
                new Schema(required(1, "ts", Types.TimestampType.withZone()), required(2, "n", Types.DoubleType.get()));
        long hour = TimeUnit.HOURS.toMicros(1);
        List<Record> rows = LongStream.of(-hour - 1, -hour, -1, 0, 1, hour - 1, hour, hour + 1, 0, -1)
                .boxed()
                .flatMap(micros -> Stream.of(0.0, -0.0, Double.NaN)
                        .map(n -> Batches.record(schema.asStruct(), DateTimeUtil.timestamptzFromMicros(micros), n)))
                .toList();

        assertPartitioned(
                PartitionSpec.builderFor(schema)
                        .hour("ts")
                        .identity("n")
                        .alwaysNull("n")
                        .build(),
                rows,
                List.of(Batches.of(schema, rows)));
    }

    @Test
    void thousandsOfShortAndLongTextsAgreeWithIceberg() {
        Schema schema = new Schema(optional(1, "key", Types.StringType.get()));
        List<Record> rows = IntStream.range(0, 6000)
                .map(row -> row / 2 % 2000)
                .mapToObj(key -> Batches.record(schema.asStruct(), "é".repeat(key % 80) + key))
                .toList();

        assertPartitioned(
                PartitionSpec.builderFor(schema).bucket("key", 5).build(), rows, List.of(Batches.of(schema, rows)));
    }

    @Test
    void partitionValuesNeverReachThePath() {
        Schema schema = new Schema(optional(1, "key", Types.StringType.get()));
        List<Record> rows = Stream.of("../../etc", "a/b", "", "null", null, "%2F?#", "é".repeat(5000))
                .map(key -> Batches.record(schema.asStruct(), (Object) key))
                .toList();
        PartitionSpec spec = PartitionSpec.builderFor(schema).identity("key").build();

        assertThat(assertPartitioned(spec, rows, List.of(Batches.of(schema, rows))))
                .hasSize(7)
                .allSatisfy(file ->
                        assertThat(file.location()).matches(TestWarehouse.LOCATION + "/data/[0-9a-f-]{36}\\.parquet"));
    }

    @Test
    void batchesOfOlderSchemasCommitIntoTheTablesPartitions() throws IOException {
        Schema old = new Schema(required(1, "n", Types.IntegerType.get()), required(2, "x", Types.FloatType.get()));
        try (InMemoryCatalog catalog = new InMemoryCatalog()) {
            catalog.initialize("test", Map.of());
            catalog.createNamespace(Namespace.of("a"));
            Table table = catalog.createTable(TableIdentifier.of("a", "b"), old);
            table.updateSchema()
                    .updateColumn("n", Types.LongType.get())
                    .updateColumn("x", Types.DoubleType.get())
                    .addColumn("later", Types.UUIDType.get())
                    .commit();
            table.updateSpec()
                    .addField(Expressions.truncate("n", 10))
                    .addField("x")
                    .addField("later")
                    .commit();
            Types.StructType type = table.schema().asStruct();
            Record recent = Batches.record(type, 1L << 40, 2.5, new UUID(-1, 2));
            List<ColumnBatch> batches = List.of(
                    Batches.of(old, List.of(Batches.record(old.asStruct(), -11, 1.5f))),
                    Batches.of(table.schema(), List.of(recent)),
                    Batches.of(new Schema(old.columns()), List.of(Batches.record(old.asStruct(), -12, 1.5f))));

            List<DataFile> files = new PartitionedBatchWriter(
                            table.spec(), table.properties(), table.locationProvider(), table.io())
                    .write(batches);
            files.forEach(file -> table.newAppend().appendFile(file).commit());

            assertThat(files).extracting(DataFile::recordCount).containsExactly(2L, 1L);
            assertThat(files.get(0).partition().get(0, Long.class)).isEqualTo(-20);
            assertThat(StoredRows.of(table))
                    .containsExactlyInAnyOrder(
                            Batches.record(type, -11L, 1.5), Batches.record(type, -12L, 1.5), recent);
        }
    }

    @Test
    void fiveThousandPartitionsGetAFileEach() {
        Schema schema = new Schema(required(1, "key", Types.IntegerType.get()));
        List<Record> rows = IntStream.range(0, 15_000)
                .mapToObj(i -> Batches.record(schema.asStruct(), i % 5000))
                .toList();

        List<DataFile> files = warehouse.write(
                PartitionSpec.builderFor(schema).identity("key").build(), Map.of(), List.of(Batches.of(schema, rows)));

        assertThat(files).hasSize(5000).allMatch(file -> file.recordCount() == 3);
        assertThat(files.stream()
                        .map(file -> file.partition().get(0, Integer.class))
                        .distinct()
                        .count())
                .isEqualTo(5000);
    }

    private List<DataFile> assertPartitioned(PartitionSpec spec, List<Record> rows, List<ColumnBatch> batches) {
        StructLikeMap<List<Record>> expected = StructLikeMap.create(spec.partitionType());
        for (Record row : rows) {
            PartitionKey key = new PartitionKey(spec, spec.schema());
            key.partition(new InternalRecordWrapper(spec.schema().asStruct()).wrap(row));
            expected.computeIfAbsent(key, absent -> new ArrayList<>()).add(row);
        }

        List<DataFile> files = warehouse.write(spec, Map.of(), batches);

        assertThat(files).as("%s", spec).hasSize(expected.size());
        for (DataFile file : files) {
            warehouse.assertHolds(spec.schema(), List.of(file), expected.remove(file.partition()));
        }
        return files;
    }
}
