package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.TaskContext;
import dev.firn.table.scan.Scans;
import dev.firn.testing.Deletes;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.io.LocalInputFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** When compaction copies pages. Copied pages keep the 50 rows of their files, where the encoder would put 100 in each. */
class CopiedPagesTest extends MaintenanceFixture {
    private static final String PAGE_ROWS = TableProperties.PARQUET_PAGE_ROW_LIMIT;

    @ParameterizedTest
    @ValueSource(strings = {"2", "3"})
    void copiesPagesAgainAndAgainAndKeepsTheLineage(String version) throws IOException {
        create(PAGE_ROWS, "100", "format-version", version);
        for (int round = 1; round <= 3; round++) {
            append(4 * round - 4, 4 * round);
            List<List<Object>> before = rowsWithLineage();

            maintenance.runAll(NAME);

            assertThat(pagesOfRowGroups()).containsExactly(4 * round);
            assertThat(rowsWithLineage()).isEqualTo(before).hasSize(200 * round);
        }
        assertThat(replica.budget.usedBytes()).isZero();
    }

    @Test
    void decodesAShortRunBesideAFileWithDeletes() throws IOException {
        create(PAGE_ROWS, "100");
        append(0, 4);
        Deletes.position(table(), files().get(1), 0);

        maintenance.runAll(NAME);

        assertThat(pagesOfRowGroups()).containsExactly(2);
        assertThat(ids()).hasSize(199).doesNotContain(50L);
    }

    @Test
    void decodesFilesOfAnOlderSchemaAndKeepsTheOrder() throws IOException {
        create(PAGE_ROWS, "100");
        append(0, 4);
        table().updateSchema().deleteColumn("part").commit();
        for (long from = 200; from < 350; from += 50) {
            replica.append(
                    TABLE,
                    range(from, from + 50).stream()
                            .map(id -> "{\"id\": %d}".formatted(id))
                            .toArray(String[]::new));
        }

        maintenance.runAll(NAME);

        assertThat(pagesOfRowGroups()).containsExactly(2, 3);
        assertThat(StoredRows.of(table()))
                .extracting(row -> row.getField("id"))
                .containsExactlyElementsOf(range(0, 350));
    }

    @ParameterizedTest
    @ValueSource(strings = {"bloom", "sort"})
    void decodesForABloomFilterOrASortOrder(String change) throws IOException {
        create(PAGE_ROWS, "100");
        append(0, 4);
        if (change.equals("sort")) {
            table().replaceSortOrder().desc("id").commit();
        } else {
            table().updateProperties()
                    .set("write.parquet.bloom-filter-enabled.column.id", "true")
                    .commit();
        }

        maintenance.runAll(NAME);

        assertThat(pagesOfRowGroups()).containsExactly(2);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void carriesLateDeletesOverToCopiedPages(int version) throws IOException {
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long", "required": true}, {"name": "part", "type": "int"}],
                 "key": ["id"], "properties": {"firn.write.mode": "upsert", "format-version": "%d", "%s": "100"}}""".formatted(version, PAGE_ROWS));
        append(0, 4);
        beforeNext(FaultyCatalog.Step.WRITE, () -> replica.append(TABLE, row(0, 7), row(120, 7)));
        TaskContext context = requested(metadata());
        List<FileScanTask> tasks = new ArrayList<>();
        Scans.forEachTask(context.view().newScan(), tasks::add);

        new CompactionTask(services())
                .runAndCommit(RewritePlan.of("compaction", context, List.of(tasks), RowEdit.NONE), context);

        assertThat(replica.registry
                        .get("firn.compaction.carried.deletes")
                        .counter()
                        .count())
                .isEqualTo(2);
        assertThat(ids()).isEqualTo(range(0, 200));
        assertThat(StoredRows.of(table()))
                .filteredOn(row -> row.getField("part").equals(7))
                .extracting(row -> row.getField("id"))
                .containsExactlyInAnyOrder(0L, 120L);
    }

    @Test
    void namesAFileWithADamagedPage() throws IOException {
        create(PAGE_ROWS, "100");
        append(0, 3);
        Path damaged = path(files().get(1).location());
        byte[] bytes = Files.readAllBytes(damaged);
        bytes[60] ^= 1;
        Files.write(damaged, bytes);

        assertThatThrownBy(() -> maintenance.runAll(NAME))
                .hasMessageContainingAll("Cannot compact", damaged.toString());
        maintenance.runAll(NAME);

        assertThat(files()).extracting(DataFile::recordCount).containsExactly(50L, 100L);
        assertThat(replica.budget.usedBytes()).isZero();
    }

    private void append(long firstFile, long endFile) {
        for (long file = firstFile; file < endFile; file++) {
            replica.append(
                    TABLE,
                    range(50 * file, 50 * file + 50).stream()
                            .map(id -> row(id, 0))
                            .toArray(String[]::new));
        }
    }

    private List<List<Object>> rowsWithLineage() {
        Schema schema = RewriteTarget.schemaOf(metadata());
        return StreamSupport.stream(
                        IcebergGenerics.read(table()).project(schema).build().spliterator(), false)
                .map(row -> schema.columns().stream()
                        .map(column -> row.getField(column.name()))
                        .toList())
                .sorted(Comparator.comparing(row -> (Long) row.get(0)))
                .toList();
    }

    private List<Integer> pagesOfRowGroups() throws IOException {
        assertThat(files()).hasSize(1);
        try (ParquetFileReader file =
                ParquetFileReader.open(new LocalInputFile(path(files().get(0).location())))) {
            List<Integer> pages = new ArrayList<>();
            for (BlockMetaData group : file.getRowGroups()) {
                pages.add(file.readOffsetIndex(group.getColumns().get(0)).getPageCount());
            }
            return pages;
        }
    }
}
