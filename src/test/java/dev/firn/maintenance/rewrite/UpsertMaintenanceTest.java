package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.api.inspect.TableSummary;
import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.table.TableName;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.deletes.DeleteFileWriter;
import dev.firn.table.scan.PositionDeleteReader;
import dev.firn.table.scan.Scans;
import dev.firn.testing.Deletes;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.util.unit.DataSize;

class UpsertMaintenanceTest extends MaintenanceFixture {
    private final Set<Long> live = new TreeSet<>();

    @ParameterizedTest
    @CsvSource({"2, false", "3, false", "2, true", "3, true"})
    void carriesLateDeletesOverToSeveralFiles(int version, boolean sorted) {
        // With this budget a sort spills.
        limitMemory(DataSize.ofKilobytes(1500));
        declare(version, sorted ? "\"part desc\"" : "");
        for (long from = 0; from < 9000; from += 3000) {
            append(from, from + 3000);
        }
        append(9000, 9002);
        List<DataFile> inputs = files();
        delete(0, 17, 2999, 3000, 6001);

        beforeNext(FaultyCatalog.Step.WRITE, () -> {
            delete(1, 18, 3001, 5999);
            beforeNextCommit(() -> {
                delete(16, 2998, 8999);
                table().newDelete().deleteFile(inputs.get(3)).commit();
                live.removeAll(range(9000, 9002));
            });
        });

        rewriteIntoSmallFiles();

        assertThat(ids()).containsExactlyElementsOf(live);
        assertThat(files())
                .hasSizeGreaterThan(1)
                .extracting(DataFile::location)
                .doesNotContainAnyElementsOf(locations(inputs));
        assertThat(total("total-position-deletes")).isEqualTo(9);
        assertThat(replica.registry
                        .get("firn.compaction.carried.deletes")
                        .counter()
                        .count())
                .isEqualTo(9);
        assertThat(replica.budget.usedBytes()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"2, false", "3, false", "2, true", "3, true"})
    void landsThoughAnInputHasGone(int version, boolean anotherHasDeletes) {
        settled(version);
        beforeNextCommit(() -> {
            table().newDelete().deleteFile(files().get(1)).commit();
            live.removeAll(range(2, 4));
            if (anotherHasDeletes) {
                delete(0);
            }
        });

        maintenance.runIfDue(NAME, TaskType.MINOR_COMPACTION);

        assertThat(ids()).containsExactlyElementsOf(live);
        assertThat(files()).hasSize(1);
    }

    @Test
    void leavesOutAFileWhoseRowsHaveAllDied() {
        settled(2);
        beforeNextCommit(() -> delete(0, 1, 2, 3, 4, 5));

        maintenance.runIfDue(NAME, TaskType.MINOR_COMPACTION);

        assertThat(total("total-data-files") + total("total-delete-files")).isZero();
        assertThat(onDisk())
                .filteredOn(file -> file.toString().contains("/data/"))
                .hasSize(3 + 6);
    }

    @Test
    void forgetsALateDeleteThatIsRolledBackAndGivesWayIfAnAppliedOneIs() {
        settled(2);
        long undeleted = head();
        delete(0);
        beforeNextCommit(() -> table().manageSnapshots().rollbackTo(undeleted).commit());
        maintenance.runIfDue(NAME, TaskType.MINOR_COMPACTION);
        assertThat(runs(TaskType.MINOR_COMPACTION, "conflict")).isOne();

        clock.advance(Duration.ofMinutes(11));
        beforeNext(FaultyCatalog.Step.WRITE, () -> {
            delete(3);
            beforeNextCommit(
                    () -> table().manageSnapshots().rollbackTo(undeleted).commit());
        });
        maintenance.runIfDue(NAME, TaskType.MINOR_COMPACTION);

        assertThat(ids()).isEqualTo(range(0, 6));
        assertThat(files()).hasSize(1);
    }

    @Test
    void aRewriteThatLosesItsSwapCarriesTheWinnersDelete() {
        settled(3);
        AtomicInteger swaps = new AtomicInteger();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                if (swaps.incrementAndGet() == 1) {
                    Deletes.position(table(), files().get(0), 1);
                }
                swap.apply();
            }
        });

        maintenance.runIfDue(NAME, TaskType.MINOR_COMPACTION);

        assertThat(swaps).hasValue(2);
        assertThat(ids()).containsExactly(0L, 2L, 3L, 4L, 5L);
        assertThat(files()).hasSize(1);
    }

    @Test
    void aConversionCarriesLateDeletesOver() {
        declare(2, "");
        append(0, 900);
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"part\", \"type\": \"string\", \"convert\": true}]}");
        maintenance = replica.maintenance(
                new MaintenanceSettings(Duration.ofMinutes(1), GRACE, Duration.ofDays(3), 1, DataSize.ofBytes(1)));
        beforeNext(FaultyCatalog.Step.WRITE, () -> beforeNextCommit(() -> delete(7)));

        maintenance.runAll(NAME);

        assertThat(runs(TaskType.CONVERSION, "conflict")).isZero();
        assertThat(table().schema().findType("part")).isEqualTo(Types.StringType.get());
        assertThat(ids()).hasSize(899).containsExactlyElementsOf(live);
    }

    @Test
    void foldsDeleteFilesAndRewritesOnlyForManyDeadRows() {
        declare(2, "");
        append(0, 80);
        List<DataFile> before = files();
        delete(LongStream.range(0, 11).toArray());

        maintenance.runIfDue(NAME, TaskType.MINOR_COMPACTION);
        maintenance.runIfDue(NAME, TaskType.DELETES);
        maintenance.look(NAME);
        assertThat(locations(files())).isEqualTo(locations(before));
        assertThat(replica.registry.get("firn.table.delete.files").gauge().value())
                .isOne();
        assertThat(replica.registry.get("firn.table.deleted.rows").gauge().value())
                .isEqualTo(11);

        delete(11);
        maintenance.runIfDue(NAME, TaskType.MINOR_COMPACTION);
        assertThat(files()).extracting(DataFile::recordCount).containsExactly(68L);
    }

    @ParameterizedTest
    @CsvSource({"DATA, DELETES", "DELETES, MINOR_COMPACTION"})
    void changesNothingWhileAManifestIsCutOff(ManifestContent content, TaskType task) throws IOException {
        settled(2);
        delete(0, 2, 4);
        ManifestFile manifest = SnapshotFiles.currentManifests(table()).stream()
                .filter(each -> each.content() == content)
                .findFirst()
                .orElseThrow();
        cutOffAfterHeader(manifest);
        long before = head();

        assertThatThrownBy(() -> maintenance.runIfDue(NAME, task)).hasMessageContaining(manifest.path());
        assertThatThrownBy(() -> append(0, 6)).hasStackTraceContaining(manifest.path());

        assertThat(head()).isEqualTo(before);
    }

    @Test
    void aPuffinFileIsKeptWhileAnyOfItsVectorsIsLiveAndFreedAfter() {
        settled(3);
        table().updateProperties().set("firn.history.max-snapshots", "1").commit();
        delete(0, 2);
        Path shared = path(table().currentSnapshot()
                .addedDeleteFiles(table().io())
                .iterator()
                .next()
                .location());

        delete(1);
        expireAndSweep();
        assertThat(shared).exists();
        assertThat(ids()).containsExactly(3L, 4L, 5L);

        delete(3);
        maintenance.runIfDue(NAME, TaskType.EXPIRY);
        clock.advance(PAST_GRACE);
        maintenance.runIfDue(NAME, TaskType.CLEANUP);
        assertThat(shared).doesNotExist();
    }

    @Test
    void mergesTheManifestsThatAreLeftAfterOneWasReplaced() {
        settled(3);
        beforeNext(
                FaultyCatalog.Step.WRITE,
                () -> table().newDelete().deleteFile(files().get(0)).commit());

        maintenance.runIfDue(NAME, TaskType.MANIFESTS);

        assertThat(runs(TaskType.MANIFESTS, "done")).isOne();
        assertThat(table().currentSnapshot().dataManifests(table().io()))
                .filteredOn(ManifestFile::hasExistingFiles)
                .hasSize(1);
        assertThat(ids()).isEqualTo(range(2, 6));
    }

    @Test
    void theSummaryCountsLiveRowsAndTheNewestStayNewestAfterARewriteOfOldOnes() {
        declare(2, "");
        append(0, 100);
        append(100, 101);
        delete(LongStream.range(0, 15).toArray());
        TableSummary summary = description().summary();
        assertThat(List.of(summary.rows(), summary.deadRows())).containsExactly(86L, 15L);

        maintenance.runIfDue(NAME, TaskType.MINOR_COMPACTION);
        assertThat(files()).extracting(DataFile::recordCount).containsExactly(85L, 1L);

        Deletes.where(table(), "id", 20L);
        assertThat(description().summary().deadRows()).isNull();
    }

    private void declare(int version, String sortBy) {
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "part", "type": "int"}], "key": ["id"], "sortBy": [%s],
                 "properties": {"format-version": "%d", "firn.write.mode": "upsert"}}""".formatted(sortBy, version));
    }

    private void settled(int version) {
        declare(version, "");
        LongStream.of(0, 2, 4).forEach(from -> append(from, from + 2));
        clock.advance(Duration.ofMinutes(11));
    }

    private void append(long from, long to) {
        replica.append(
                TABLE,
                range(from, to).stream().map(id -> row(id, id * 7919 % 1000)).toArray(String[]::new));
        live.addAll(range(from, to));
    }

    /** As another engine would: in version 2 with a file for each row, and in version 3 with new vectors in one file. */
    private void delete(long... ids) {
        Table table = table();
        Map<DataFile, PositionDeleteIndex> vectors = new HashMap<>();
        RowDelta delta = table.newRowDelta().validateFromSnapshot(head());
        DeleteFileWriter writer = new DeleteFileWriter(metadata(), table.locationProvider(), table.io());
        Scans.forEachTask(table.newScan(), task -> {
            List<Object> stored = StoredRows.of(table.io(), table.schema(), List.of(task.file())).stream()
                    .map(row -> row.getField("id"))
                    .toList();
            LongStream.of(ids).filter(stored::contains).forEach(id -> {
                PositionDeleteIndex positions =
                        vectors.computeIfAbsent(task.file(), file -> PositionDeleteReader.newIndex());
                positions.delete(stored.indexOf(id));
                if (TableUtil.formatVersion(table) == 2) {
                    writer.write(vectors).forEach(delta::addDeletes);
                    vectors.clear();
                } else {
                    task.deletes()
                            .forEach(old ->
                                    new PositionDeleteReader(table, replica.budget).addTo(positions, task.file(), old));
                    task.deletes().forEach(delta::removeDeletes);
                }
                live.remove(id);
            });
        });
        Deletes.inOnePuffinFile(table, vectors).forEach(delta::addDeletes);
        delta.commit();
    }

    /** Rewrites the files as one group, which a plan would not do with a target that gives several files. */
    private void rewriteIntoSmallFiles() {
        OpenTable managed = replica.tables.get(NAME);
        TableMetadata planned = TableMetadata.buildFrom(managed.refresh())
                .setProperties(Map.of("write.target-file-size-bytes", "6000"))
                .build();
        TaskContext context = requested(planned);
        List<FileScanTask> tasks = new ArrayList<>();
        Scans.forEachTask(context.view().newScan(), tasks::add);
        new CompactionTask(services())
                .runAndCommit(RewritePlan.of("compaction", context, List.of(tasks), RowEdit.NONE), context);
    }

    private void expireAndSweep() {
        maintenance.runIfDue(NAME, TaskType.EXPIRY);
        clock.advance(Duration.ofDays(4));
        maintenance.runIfDue(NAME, TaskType.CLEANUP);
        maintenance.runIfDue(NAME, TaskType.ORPHANS);
        assertThat(runs(TaskType.CLEANUP, "done")).isOne();
    }

    private long head() {
        return table().currentSnapshot().snapshotId();
    }

    private long total(String key) {
        return Long.parseLong(table().currentSnapshot().summary().get(key));
    }

    private static List<String> locations(List<DataFile> files) {
        return files.stream().map(DataFile::location).toList();
    }
}
