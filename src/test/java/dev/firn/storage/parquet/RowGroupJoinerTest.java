package dev.firn.storage.parquet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.apache.iceberg.TableProperties.PARQUET_PAGE_ROW_LIMIT;
import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.parquet.reader.InvalidParquetException;
import dev.firn.testing.Batches;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;
import org.apache.parquet.column.page.DataPageV1;
import org.apache.parquet.column.page.PageReader;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Copied pages against the same rows encoded anew. A failure replays from its seed. */
class RowGroupJoinerTest {
    private static final int SEEDS = Integer.getInteger("test.seeds", 30);
    private static final Schema TEXT = new Schema(optional(1, "text", Types.StringType.get()));
    private static final Map<String, String> SMALL_PAGES = Map.of(PARQUET_PAGE_ROW_LIMIT, "100");

    private final TestWarehouse warehouse = new TestWarehouse();
    private final MemoryBudget budget = new MemoryBudget(64 << 20);

    @TempDir
    Path directory;

    @Test
    void rowsMetricsAndIndexesAreThoseOfEncodingAnew() throws IOException {
        int compared = 0;
        for (int seed = 0; seed < SEEDS; seed++) {
            try {
                compared += compare(seed) ? 1 : 0;
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("seed " + seed, e);
            }
        }
        // The others have a NaN, a UUID or an unbounded value where no statistics can be worked out.
        assertThat(compared).isGreaterThan(SEEDS / 2);
        assertThat(budget.usedBytes()).isZero();
    }

    @Test
    void plainPagesKeepTheirBytes() throws IOException {
        List<DataFile> files = List.of(texts(SMALL_PAGES, 0, 100, 100), texts(SMALL_PAGES, 100, 100, 100));

        DataFile joined = join(TEXT, SMALL_PAGES, files);

        assertThat(chunkBytes(joined)).isEqualTo(chunkBytes(files.get(0)) + chunkBytes(files.get(1)));
    }

    @Test
    void pagesAfterAFullDictionaryArePlainAndNoneAfterThemUsesIt() throws IOException {
        Map<String, String> properties =
                Map.of(PARQUET_PAGE_ROW_LIMIT, "100", TableProperties.PARQUET_DICT_SIZE_BYTES, "300");
        List<DataFile> files = IntStream.of(0, 10, 20, 30, 40, 0)
                .mapToObj(first -> texts(properties, first, 10, 100))
                .toList();

        DataFile joined = join(TEXT, properties, files);

        warehouse.assertHolds(TEXT, List.of(joined), StoredRows.of(warehouse.io, TEXT, files));
        try (ParquetFileReader reader = warehouse.open(joined, directory)) {
            PageReader pages = reader.readNextRowGroup()
                    .getPageReader(
                            reader.getFileMetaData().getSchema().getColumns().get(0));
            assertThat(pages.readDictionaryPage().getDictionarySize()).isEqualTo(30);
            assertThat(Stream.generate(pages::readPage)
                            .limit(6)
                            .map(page -> ((DataPageV1) page).getValueEncoding().usesDictionary()))
                    .containsExactly(true, true, true, false, false, false);
        }
    }

    @Test
    void longBoundsSurviveTheIndexThatTruncatesThem() {
        Map<String, String> properties =
                Map.of(PARQUET_PAGE_ROW_LIMIT, "5", TableProperties.DEFAULT_WRITE_METRICS_MODE, "full");
        List<Record> rows = IntStream.range(10, 30)
                .mapToObj(i -> Batches.record(TEXT.asStruct(), "x".repeat(100) + i))
                .toList();
        DataFile file = warehouse.write(TEXT, properties, rows).get(0);

        DataFile twice = join(TEXT, properties, List.of(join(TEXT, properties, List.of(file))));

        assertThat(twice.lowerBounds()).isEqualTo(file.lowerBounds()).isNotEmpty();
        assertThat(twice.upperBounds()).isEqualTo(file.upperBounds());
    }

    @Test
    void rowGroupsStayWithinTheMemoryAndTheTablesSize() {
        Map<String, String> limited =
                Map.of(PARQUET_PAGE_ROW_LIMIT, "100", TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, "3000");
        List<DataFile> files = IntStream.range(0, 40)
                .mapToObj(i -> texts(SMALL_PAGES, 1000 + 100 * i, 100, 100))
                .toList();

        assertThat(join(TEXT, SMALL_PAGES, files).splitOffsets()).hasSize(1);
        assertThat(join(TEXT, limited, files).splitOffsets()).hasSize(20);
        assertThat(warehouse
                        .join(TEXT, SMALL_PAGES, files, new MemoryBudget(20_000))
                        .orElseThrow()
                        .get(0)
                        .splitOffsets())
                .hasSizeBetween(5, 20);
    }

    @Test
    void aDictionaryHidesNoneOfARowGroupsSize() {
        // Each file has 100 values of 13 bytes with their lengths, and all are the same.
        Map<String, String> limited =
                Map.of(PARQUET_PAGE_ROW_LIMIT, "100", TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, "3900");
        List<DataFile> files =
                Stream.generate(() -> texts(SMALL_PAGES, 1000, 1, 100)).limit(6).toList();

        DataFile joined = join(TEXT, limited, files);

        assertThat(joined.splitOffsets()).hasSize(2);
        assertThat(join(TEXT, limited, List.of(joined)).splitOffsets()).hasSize(2);
    }

    @Test
    void takesNoFileThatEncodingWouldChange() throws IOException {
        DataFile file = texts(SMALL_PAGES, 0, 100, 100);
        List<Record> rows = StoredRows.of(warehouse.io, TEXT, List.of(file));
        Schema renamed = new Schema(optional(1, "words", Types.StringType.get()));
        Schema replaced = new Schema(optional(2, "text", Types.StringType.get()));
        Map<String, String> tighter =
                Map.of(PARQUET_PAGE_ROW_LIMIT, "100", TableProperties.PARQUET_COMPRESSION_LEVEL, "9");

        assertThat(warehouse.join(TEXT, SMALL_PAGES, List.of(file), budget)).isPresent();
        assertThat(warehouse.join(renamed, SMALL_PAGES, List.of(file), budget)).isEmpty();
        assertThat(warehouse.join(replaced, SMALL_PAGES, List.of(file), budget)).isEmpty();
        assertThat(warehouse.join(TEXT, tighter, List.of(file), budget)).isEmpty();
        assertThat(warehouse.join(TEXT, SMALL_PAGES, List.of(texts(SMALL_PAGES, 0, 19, 19)), budget))
                .isEmpty();
        assertThat(warehouse.join(
                        TEXT, SMALL_PAGES, List.of(warehouse.writeWithIceberg(TEXT, SMALL_PAGES, rows)), budget))
                .isEmpty();
        assertThat(budget.usedBytes()).isZero();
    }

    @Test
    void noDamagedByteOfAPageOrItsHeaderIsPassedOn() throws IOException {
        DataFile file = texts(SMALL_PAGES, 0, 10, 200);
        List<Record> rows = StoredRows.of(warehouse.io, TEXT, List.of(file));
        byte[] whole = Files.readAllBytes(warehouse.copy(file, directory.resolve("whole")));
        int length = chunkBytes(file).length();
        int refused = 0;
        for (int bit = 0; bit < Byte.SIZE * length; bit++) {
            byte[] damaged = whole.clone();
            damaged[4 + bit / Byte.SIZE] ^= (byte) (1 << bit % Byte.SIZE);
            warehouse.io.addFile(file.location(), damaged);
            try {
                warehouse.assertHolds(TEXT, List.of(join(TEXT, SMALL_PAGES, List.of(file))), rows);
            } catch (InvalidParquetException e) {
                refused++;
            }
        }
        assertThat(refused).isGreaterThan(7 * length);
        assertThat(budget.usedBytes()).isZero();
    }

    /** Files whose columns differ in their nulls and repeats are joined, and the result is joined with more of them. */
    private boolean compare(int seed) throws IOException {
        RandomTable table = new RandomTable(seed);
        Schema schema = table.schema();
        Map<String, String> properties = properties(table.random());
        List<Record> rows = new ArrayList<>();
        List<DataFile> files = new ArrayList<>();
        for (int part = 0; part < 6; part++) {
            RandomTable habits = table.random().nextInt(3) == 0 ? new RandomTable(-seed - part) : table;
            List<Record> more = habits.rows(schema, 100 + table.random().nextInt(150));
            rows.addAll(more);
            files.addAll(warehouse.write(schema, properties, more));
            if (part % 3 == 2) {
                Optional<List<DataFile>> joined = warehouse.join(schema, properties, files, budget);
                if (joined.isEmpty()) {
                    return false;
                }
                files = new ArrayList<>(joined.get());
            }
        }

        warehouse.assertHolds(schema, files, rows);
        assertThat(files).hasSize(1);
        assertThat(metricsOf(files.get(0)))
                .isEqualTo(metricsOf(warehouse.write(schema, properties, rows).get(0)));
        try (ParquetFileReader reader = warehouse.open(files.get(0), directory)) {
            assertThat(reader.getRowGroups()).hasSize(1);
            StatisticsCheck.assertStatisticsDescribeValues(reader);
        }
        return true;
    }

    private static List<Object> metricsOf(DataFile file) {
        return Arrays.asList(
                file.recordCount(),
                file.valueCounts(),
                file.nullValueCounts(),
                file.nanValueCounts(),
                file.lowerBounds(),
                file.upperBounds());
    }

    static Map<String, String> properties(Random random) {
        return Map.of(
                PARQUET_PAGE_ROW_LIMIT,
                List.of("70", "400").get(random.nextInt(2)),
                TableProperties.PARQUET_DICT_SIZE_BYTES,
                List.of("200", "2000", "100000").get(random.nextInt(3)),
                TableProperties.PARQUET_COMPRESSION,
                List.of("zstd", "gzip", "snappy", "uncompressed").get(random.nextInt(4)),
                TableProperties.DEFAULT_WRITE_METRICS_MODE,
                List.of("full", "truncate(16)").get(random.nextInt(2)));
    }

    private DataFile join(Schema schema, Map<String, String> properties, List<DataFile> files) {
        List<DataFile> joined =
                warehouse.join(schema, properties, files, budget).orElseThrow();
        assertThat(joined).hasSize(1);
        return joined.get(0);
    }

    private DataFile texts(Map<String, String> properties, int first, int distinct, int rows) {
        return warehouse
                .write(
                        TEXT,
                        properties,
                        IntStream.range(0, rows)
                                .mapToObj(row -> Batches.record(TEXT.asStruct(), "text " + (first + row % distinct)))
                                .toList())
                .get(0);
    }

    private String chunkBytes(DataFile file) throws IOException {
        String all = Files.readString(
                warehouse.copy(file, directory.resolve(UUID.randomUUID().toString())), ISO_8859_1);
        return all.substring(4, 4 + Math.toIntExact(file.columnSizes().get(1)));
    }
}
