package dev.firn.table.deletes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.scan.Scans;
import dev.firn.testing.Deletes;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeleteFileRewriterTest {
    private static final String TABLE = "shop.orders";
    private static final TableName NAME = TableName.parse(TABLE);

    @TempDir
    Path directory;

    private TestCatalog catalog;
    private FaultyCatalog faulty;
    private Replica firn;
    private DeleteFileRewriter rewriter;
    private DataFile first;
    private DataFile second;

    /** Two files, with the ids 0 to 9 and 10 to 19. */
    @BeforeEach
    void start() {
        catalog = new TestCatalog(directory);
        faulty = new FaultyCatalog(catalog.store());
        firn = new Replica(faulty);
        first = append(0);
        second = append(10);
        rewriter = new DeleteFileRewriter(firn.tables.get(NAME), firn.budget);
    }

    @AfterEach
    void stop() {
        firn.close();
        catalog.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void replacesOtherKindsInOneCommit(int version) throws IOException {
        deleteInBothFiles(1);
        Deletes.position(table(), first, 2);
        Deletes.where(table(), "id", 13L);
        Deletes.where(table(), "id", 99L);
        table().updateProperties()
                .set("format-version", Integer.toString(version))
                .commit();
        long before = table().currentSnapshot().snapshotId();

        rewriter.normalize();
        rewriter.normalize();

        assertThat(missing()).containsExactly(1L, 2L, 11L, 13L);
        assertThat(deletes()).hasSize(2).noneMatch(file -> DeleteFileRewriter.needsRewrite(file, version));
        assertThat(table().currentSnapshot().summary()).containsEntry("total-delete-files", "2");
        assertThat(table().currentSnapshot().parentId()).isEqualTo(before);
        assertThat(firn.budget.usedBytes()).isZero();
    }

    @Test
    void beginsAgainAfterAVectorOrAnEqualityDeleteThatCameMeanwhile() {
        table().updateProperties().set("format-version", "3").commit();
        Deletes.where(table(), "id", 3L);
        beforeNextCommit(() -> {
            Deletes.position(table(), first, 4);
            beforeNextCommit(() -> Deletes.where(table(), "id", 15L));
        });

        rewriter.normalize();

        assertThat(missing()).containsExactly(3L, 4L, 15L);
        assertThat(deletes()).hasSize(2).noneMatch(file -> DeleteFileRewriter.needsRewrite(file, 3));
    }

    @Test
    void anotherEnginesCompactionCannotUndoAnEqualityDeleteThatWasReplaced() {
        Snapshot start = table().currentSnapshot();
        Deletes.where(table(), "id", 3L);
        rewriter.normalize();

        RewriteFiles compaction = table().newRewrite()
                .validateFromSnapshot(start.snapshotId())
                .dataSequenceNumber(start.sequenceNumber())
                .deleteFile(first)
                .addFile(DataFiles.builder(table().spec())
                        .copy(first)
                        .withPath(first.location() + ".copy.parquet")
                        .build());

        assertThatThrownBy(compaction::commit).hasMessageContaining("new position delete");
    }

    @Test
    void foldsAtEightFilesAndLeavesOutWhatHasGoneMeanwhile() {
        for (int position = 0; position < 8; position++) {
            assertThat(rewriter.fold()).isFalse();
            Deletes.position(table(), first, position);
            Deletes.position(table(), second, position);
        }
        beforeNextCommit(() -> {
            Deletes.position(table(), first, 8);
            table().newDelete().deleteFile(second).commit();
        });

        assertThat(rewriter.fold()).isTrue();

        assertThat(firn.column(TABLE, "id")).containsExactly(9L);
        assertThat(deletes()).extracting(DeleteFile::recordCount).containsExactlyInAnyOrder(8L, 1L);
        assertThat(table().currentSnapshot().summary()).containsEntry("total-delete-files", "2");
        assertThat(LocalFileIO.path(first.location()).getParent().toFile().list())
                .hasSize(2 + 17 + 1);
    }

    private DataFile append(int from) {
        firn.append(
                TABLE,
                IntStream.range(from, from + 10)
                        .mapToObj("{\"id\": %d}"::formatted)
                        .toArray(String[]::new));
        return table().currentSnapshot().addedDataFiles(table().io()).iterator().next();
    }

    private void deleteInBothFiles(long position) throws IOException {
        PositionDeleteWriter<Record> writer = new GenericFileWriterFactory.Builder(table())
                .build()
                .newPositionDeleteWriter(
                        OutputFileFactory.builderFor(table(), 0, 0).build().newOutputFile(), table().spec(), null);
        try (writer) {
            Stream.of(first.location(), second.location())
                    .sorted()
                    .forEach(
                            path -> writer.write(PositionDelete.<Record>create().set(path, position)));
        }
        table().newRowDelta().addDeletes(writer.toDeleteFile()).commit();
    }

    private void beforeNextCommit(Runnable action) {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (step == FaultyCatalog.Step.SYNC) {
                    faulty.inject(FaultyCatalog.NONE);
                    action.run();
                }
            }
        });
    }

    private Table table() {
        return catalog.table(TABLE);
    }

    private List<DeleteFile> deletes() {
        List<DeleteFile> files = new ArrayList<>();
        Scans.forEachTask(table().newScan(), task -> files.addAll(task.deletes()));
        return files;
    }

    private List<Long> missing() {
        List<Object> ids = firn.column(TABLE, "id");
        return LongStream.range(0, 20).boxed().filter(id -> !ids.contains(id)).toList();
    }
}
