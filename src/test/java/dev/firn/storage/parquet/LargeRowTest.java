package dev.firn.storage.parquet;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.testing.Batches;
import dev.firn.testing.StoredRows;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows that are compressed straight from their vectors. */
class LargeRowTest {
    private static final Schema SCHEMA = new Schema(
            optional(1, "text", Types.StringType.get()),
            optional(2, "numbers", Types.ListType.ofOptional(3, Types.LongType.get())),
            optional(4, "words", Types.ListType.ofOptional(5, Types.ListType.ofOptional(6, Types.StringType.get()))),
            optional(7, "ids", Types.ListType.ofOptional(8, Types.UUIDType.get())));

    private final TestWarehouse warehouse = new TestWarehouse();

    @ParameterizedTest
    @ValueSource(strings = {"zstd", "gzip", "snappy", "uncompressed"})
    void readBackAmongSmallRows(String codec) {
        Random random = new Random(1);
        Record small = Batches.record(
                SCHEMA.asStruct(), "m", List.of(1L), List.of(List.of("a"), List.of()), List.of(new UUID(1, 2)));
        List<Record> rows = new ArrayList<>(Collections.nCopies(100, small));
        for (int times : new int[] {1, 13}) {
            String word = "w".repeat(60 * times);
            rows.add(Batches.record(
                    SCHEMA.asStruct(),
                    "z" + "é".repeat(600_000 * times),
                    withNulls(160_000, i -> random.nextLong()),
                    withNulls(30, i -> withNulls(800, j -> word + random.nextInt())),
                    withNulls(80_000, i -> new UUID(i, random.nextLong()))));
            rows.add(small);
        }

        List<DataFile> files = warehouse.write(SCHEMA, Map.of(TableProperties.PARQUET_COMPRESSION, codec), rows);

        assertThat(StoredRows.of(warehouse.io, SCHEMA, files).equals(rows)).isTrue();
        CharSequence upper = Conversions.fromByteBuffer(
                Types.StringType.get(), files.get(0).upperBounds().get(1));
        assertThat(upper.toString()).startsWith("zéé");
    }

    @ParameterizedTest
    @ValueSource(strings = {"zstd", "gzip", "snappy"})
    void areNotCopied(String codec) {
        int columnBytes = 32_000_000;
        Record row = Batches.record(
                SCHEMA.asStruct(), "a".repeat(columnBytes), Collections.nCopies(columnBytes / Long.BYTES, 7L));
        List<ColumnBatch> batches = List.of(Batches.of(SCHEMA, List.of(row)));
        Map<String, String> properties = Map.of(TableProperties.PARQUET_COMPRESSION, codec);
        warehouse.write(SCHEMA, properties, List.of(Batches.record(SCHEMA.asStruct(), "loads the classes")));
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();

        warehouse.write(PartitionSpec.unpartitioned(), properties, batches);

        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(columnBytes);
    }

    private static <T> List<T> withNulls(int count, IntFunction<T> value) {
        return IntStream.range(0, count)
                .mapToObj(i -> i % 11 == 5 ? null : value.apply(i))
                .toList();
    }
}
