package dev.firn.table.deletes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.table.scan.PositionDeleteReader;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Table;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeleteFileWriterTest {
    private static final String TABLE = "shop.orders";

    @TempDir
    Path directory;

    private TestCatalog catalog;
    private Replica firn;

    @BeforeEach
    void start() {
        catalog = new TestCatalog(directory);
        firn = new Replica(catalog.store());
    }

    @AfterEach
    void stop() {
        firn.close();
        catalog.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void icebergReadsTheDeletesAndEachNamesOneDataFile(int version) {
        Table table = create(version);
        Map<DataFile, PositionDeleteIndex> positions = new HashMap<>();
        table.newScan().planFiles().forEach(task -> positions.put(task.file(), positions(LongStream.of(0, 2))));

        List<DeleteFile> written = writer(table).write(positions);
        firn.tables.get(TableName.parse(TABLE)).commit(attempt -> {
            RowDelta delta = attempt.table().newRowDelta();
            written.forEach(delta::addDeletes);
            delta.commit();
            return true;
        });

        assertThat(firn.column(TABLE, "id")).containsExactlyInAnyOrder(2L, 5L);
        assertThat(written.stream().map(DeleteFile::location).distinct()).hasSize(2);
        for (FileScanTask task : firn.table(TABLE).newScan().planFiles()) {
            assertThat(task.deletes())
                    .singleElement()
                    .extracting(DeleteFile::referencedDataFile)
                    .isEqualTo(task.file().location());
        }
        if (version == 2) {
            int path = MetadataColumns.DELETE_FILE_PATH.fieldId();
            assertThat(written)
                    .allSatisfy(file -> assertThat(List.of(
                                    file.lowerBounds().get(path),
                                    file.upperBounds().get(path)))
                            .containsOnly(UTF_8.encode(file.referencedDataFile())));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void positionsOfSeveralRowGroupsComeBackAndNoneWritesNothing(int version) {
        Table table = create(version);
        DataFile file = DataFiles.builder(table.spec())
                .copy(table.newScan().planFiles().iterator().next().file())
                .withRecordCount(2_000_000)
                .build();
        PositionDeleteIndex many = positions(LongStream.range(0, 530_000).map(i -> 3 * i));

        List<DeleteFile> written = writer(table).write(Map.of(file, many));
        PositionDeleteIndex read = PositionDeleteReader.newIndex();
        new PositionDeleteReader(table, firn.budget).addTo(read, file, written.get(0));

        assertThat(written).singleElement().extracting(DeleteFile::recordCount).isEqualTo(530_000L);
        assertThat(read.serialize()).isEqualTo(many.serialize());
        assertThat(writer(table).write(Map.of(file, PositionDeleteReader.newIndex())))
                .isEmpty();
    }

    private Table create(int version) {
        firn.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "shop", "type": "string"}],
                 "partitionBy": ["shop"], "properties": {"format-version": "%d"}}""".formatted(version));
        firn.append(
                TABLE,
                IntStream.rangeClosed(1, 6)
                        .mapToObj(id -> "{\"id\": %d, \"shop\": \"%s\"}".formatted(id, id <= 3 ? "a" : "b"))
                        .toArray(String[]::new));
        return firn.table(TABLE);
    }

    private DeleteFileWriter writer(Table table) {
        return new DeleteFileWriter(
                firn.tables.get(TableName.parse(TABLE)).refresh(), table.locationProvider(), table.io());
    }

    private static PositionDeleteIndex positions(LongStream values) {
        PositionDeleteIndex index = PositionDeleteReader.newIndex();
        values.forEach(index::delete);
        return index;
    }
}
