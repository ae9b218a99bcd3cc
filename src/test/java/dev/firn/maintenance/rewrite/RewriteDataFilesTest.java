package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.Report;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.testing.Deletes;
import dev.firn.testing.Replica;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RewriteDataFilesTest extends MaintenanceFixture {
    @ParameterizedTest
    @ValueSource(strings = {"1", "2", "3"})
    void mergesEachPartitionOfEachSpecApart(String version) {
        create(byPart(), "format-version", version);
        replica.append(TABLE, row(0, 1), row(1, 2));
        replica.append(TABLE, row(2, 1), row(3, 2));
        table().updateSpec().addField(Expressions.truncate("id", 100)).commit();
        trickle(4, 6);

        Report report = maintenance.runAll(NAME);

        assertThat(ids()).isEqualTo(range(0, 6));
        assertThat(files()).extracting(DataFile::specId).containsExactlyInAnyOrder(0, 0, 1);
        assertThat(report.compaction().filesBefore()).isEqualTo(6);
        assertThat(report.compaction().filesAfter()).isEqualTo(3);
        assertThat(IcebergGenerics.read(table())
                        .where(Expressions.equal("part", 2))
                        .build())
                .extracting(row -> row.getField("id"))
                .containsExactlyInAnyOrder(1L, 3L);
    }

    @Test
    void keepsEveryValueAcrossSchemaChanges() {
        replica.declare(TABLE, """
                {"columns": [{"name": "n", "type": "int"}, {"name": "gone", "type": "string"},
                  {"name": "f", "type": "float"}, {"name": "d", "type": "decimal(20, 3)"}, {"name": "u", "type": "uuid"},
                  {"name": "b", "type": "binary"}, {"name": "t", "type": "time"}, {"name": "day", "type": "date"},
                  {"name": "at", "type": "timestamptz"}, {"name": "m", "type": "map<string, list<long>>"},
                  {"name": "geo", "type": "struct<zone: string, lat: double>"}],
                 "partitionBy": ["day", "geo.zone"]}""");
        replica.append(TABLE, """
                {"n": 1, "gone": "x", "f": 0.1, "d": "-12345678901234567.891", "u": "0193f0c2-7d1e-7abc-8def-0123456789ab",\
                 "b": "AP8=", "t": "23:59:59.999999", "day": "1500-01-02", "at": "0001-01-01T00:00:00.000001Z",\
                 "m": {"é": [1, null], "none": []}, "geo": {"lat": -0.0}}""");
        table().updateSchema()
                .deleteColumn("gone")
                .updateColumn("n", Types.LongType.get())
                .renameColumn("f", "g")
                .commit();
        replica.append(TABLE, "{\"n\": 5000000000, \"day\": \"1500-01-02\", \"added\": \"new\"}");
        List<Record> before = stored();

        maintenance.runAll(NAME);

        assertThat(files()).hasSize(1);
        assertThat(stored()).hasSize(2).isEqualTo(before);
        assertThat(stored().get(1).getField("geo")).isNull();
    }

    @Test
    void keepsRowsThatCameBeforeAnyColumn() {
        replica.append(TABLE, "{}", "{\"id\": null}");
        replica.append(TABLE, "{}");
        assertThat(maintenance.runAll(NAME).skipped()).anyMatch(why -> why.contains("no columns"));
        replica.append(TABLE, "{\"id\": 7}");

        maintenance.runAll(NAME);

        assertThat(files()).hasSize(1);
        assertThat(replica.column(TABLE, "id")).containsExactly(null, null, null, 7L);
    }

    @Test
    void rewritesEachRowOnlyAFewTimes() {
        create();
        for (int id = 0; id < 64; id++) {
            trickle(id, id + 1);
            maintenance.runIfDue(NAME, TaskType.COMPACTION);
        }

        long rewritten = metadata().snapshots().stream()
                .filter(snapshot -> snapshot.operation().equals("replace"))
                .mapToLong(snapshot -> Long.parseLong(snapshot.summary().get("added-records")))
                .sum();
        assertThat(rewritten).isBetween(64L, 2 * 64L);
        assertThat(files()).hasSize(1);
        assertThat(replica.column(TABLE, "id")).isEqualTo(range(0, 64));
    }

    @Test
    void mergesAFewFilesOnlyOnceThePartitionHasSettled() {
        create();
        trickle(0, 3);
        maintenance.runIfDue(NAME, TaskType.COMPACTION);
        assertThat(files()).hasSize(3);

        clock.advance(Duration.ofMinutes(11));
        maintenance.runIfDue(NAME, TaskType.COMPACTION);

        assertThat(files()).hasSize(1);
    }

    @Test
    void staysUnderTheTargetFileSize() {
        create();
        trickle(0, 6);
        long target = files().get(0).fileSizeInBytes() * 7 / 2;
        table().updateProperties()
                .set("write.target-file-size-bytes", Long.toString(target))
                .commit();

        maintenance.runAll(NAME);

        assertThat(files()).extracting(DataFile::recordCount).containsExactly(3L, 3L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"2", "3"})
    void appliesDeletesAndDropsThem(String version) {
        create("format-version", version);
        replica.append(TABLE, row(0, 0), row(1, 0), row(2, 9));
        trickle(3, 5);
        Deletes.position(table(), files().get(0), 1);
        Deletes.where(table(), "part", 9);
        replica.append(TABLE, row(5, 9));
        table().updateSchema().deleteColumn("part").commit();

        maintenance.runAll(NAME);

        assertThat(files()).extracting(DataFile::recordCount).containsExactly(4L);
        assertThat(ids()).containsExactly(0L, 3L, 4L, 5L);
        assertThat(table().currentSnapshot().summary()).containsEntry("total-position-deletes", "0");
    }

    @Test
    void removesAFileWhoseRowsAreAllDeleted() {
        create();
        trickle(0, 1);
        Deletes.position(table(), files().get(0), 0);

        maintenance.runIfDue(NAME, TaskType.COMPACTION);

        assertThat(files()).isEmpty();
        assertThat(onDisk())
                .filteredOn(file -> file.toString().endsWith(".parquet"))
                .hasSize(2);
    }

    @Test
    void keepsRowLineage() {
        create("format-version", "3");
        replica.append(TABLE, row(0, 0), row(1, 0), row(2, 0));
        trickle(3, 5);
        Deletes.position(table(), files().get(0), 0);
        List<Record> first = lineage();
        maintenance.runAll(NAME);
        assertThat(lineage()).isEqualTo(first);
        trickle(5, 6);
        List<Record> second = lineage();

        maintenance.runAll(NAME);

        assertThat(files()).hasSize(1);
        assertThat(lineage()).isEqualTo(second);
        assertThat(first).extracting(row -> row.getField("_row_id")).containsExactly(1L, 2L, 3L, 4L);
        assertThat(first)
                .extracting(row -> row.getField("_last_updated_sequence_number"))
                .containsExactly(1L, 1L, 2L, 3L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"PARQUET", "AVRO"})
    void rowsInheritTheSequenceNumberOfTheirDataAndNotOfTheirFile(FileFormat format) throws IOException {
        create("format-version", "3");
        trickle(0, 2);
        table().newRewrite()
                .dataSequenceNumber(1)
                .deleteFile(files().get(0))
                .addFile(write(table().location() + "/data/" + format.addExtension("rewritten"), format, 0))
                .commit();

        maintenance.runAll(NAME);

        assertThat(lineage())
                .extracting(row -> row.getField("_last_updated_sequence_number"))
                .containsExactlyInAnyOrder(1L, 2L);
    }

    @Test
    void readsAnotherEnginesAvroFiles() throws IOException {
        create();
        trickle(0, 1);
        table().newAppend()
                .appendFile(write(table().location() + "/data/one.avro", FileFormat.AVRO, 1))
                .commit();

        maintenance.runAll(NAME);

        assertThat(files()).extracting(DataFile::format).containsExactly(FileFormat.PARQUET);
        assertThat(ids()).isEqualTo(range(0, 2));
    }

    @ParameterizedTest
    @ValueSource(strings = {"2", "3"})
    void givesWayToAPositionDeleteThatCameMeanwhile(String version) {
        settled("format-version", version);
        beforeNextCommit(() -> Deletes.position(table(), files().get(0), 0));

        maintenance.runIfDue(NAME, TaskType.COMPACTION);

        assertThat(ids()).isEqualTo(range(1, 3));
        assertThat(runs(TaskType.COMPACTION, "conflict")).isEqualTo(1);
        assertThat(onDisk())
                .filteredOn(file -> file.toString().contains("/data/"))
                .hasSize(4);
    }

    @Test
    void keepsAnEqualityDeleteThatCameMeanwhileInForce() {
        settled();
        beforeNextCommit(() -> Deletes.where(table(), "id", 0L));

        maintenance.runIfDue(NAME, TaskType.COMPACTION);

        assertThat(files()).hasSize(1);
        assertThat(ids()).isEqualTo(range(1, 3));
    }

    @Test
    void doesNotLetIcebergDropAnEqualityDeleteThatCameMeanwhile() {
        settled();
        beforeNextCommit(() -> {
            Deletes.where(table(), "id", 0L);
            trickle(3, 4);
        });

        maintenance.runIfDue(NAME, TaskType.COMPACTION);

        assertThat(ids()).isEqualTo(range(1, 4));
    }

    @Test
    void givesWayToTheRollbackOfADelete() {
        settled();
        long undeleted = table().currentSnapshot().snapshotId();
        Deletes.position(table(), files().get(0), 0);
        beforeNextCommit(() -> table().manageSnapshots().rollbackTo(undeleted).commit());

        maintenance.runIfDue(NAME, TaskType.COMPACTION);

        assertThat(ids()).isEqualTo(range(0, 3));
    }

    @Test
    void givesWayToAnotherReplicaThatMergedTheSameFiles() {
        settled();
        try (Replica other = new Replica(store.store(), clock)) {
            beforeNextCommit(() -> other.maintenance(SETTINGS).runAll(NAME));
            maintenance.runIfDue(NAME, TaskType.COMPACTION);
        }

        assertThat(ids()).isEqualTo(range(0, 3));
        assertThat(runs(TaskType.COMPACTION, "conflict")).isEqualTo(1);
    }

    @Test
    void landsAfterItsStartingSnapshotHasExpired() {
        settled("firn.history.max-snapshots", "2");
        long start = table().currentSnapshot().snapshotId();
        beforeNextCommit(() -> {
            trickle(3, 6);
            maintenance.runIfDue(NAME, TaskType.EXPIRY);
        });

        maintenance.runIfDue(NAME, TaskType.COMPACTION);

        assertThat(table().snapshot(start)).isNull();
        assertThat(files()).hasSize(4);
        assertThat(ids()).isEqualTo(range(0, 6));
    }

    @Test
    void namesADamagedFileAndThenMergesTheOthers() throws IOException {
        create();
        trickle(0, 3);
        String damaged = files().get(1).location();
        Files.write(path(damaged), new byte[0]);

        assertThatThrownBy(() -> maintenance.runAll(NAME)).hasMessageStartingWith("Cannot compact " + damaged);
        assertThat(files()).hasSize(3);
        assertThat(replica.registry
                        .counter("firn.maintenance.failures", "task", "compaction")
                        .count())
                .isEqualTo(1);

        assertThat(maintenance.runAll(NAME).skipped()).anyMatch(why -> why.contains(damaged));
        assertThat(files()).extracting(DataFile::recordCount).containsExactly(1L, 2L);
    }

    private void settled(String... properties) {
        create(properties);
        trickle(0, 3);
        clock.advance(Duration.ofMinutes(11));
    }

    /** What the files themselves hold, without values from partitions. */
    private List<Record> stored() {
        return StoredRows.of(table().io(), table().schema(), files());
    }

    private List<Record> lineage() {
        List<Record> rows = new ArrayList<>();
        Schema schema = MetadataColumns.schemaWithRowLineage(SCHEMA);
        IcebergGenerics.read(table()).project(schema).build().forEach(row -> {
            Record plain = GenericRecord.create(schema);
            schema.columns().forEach(column -> plain.setField(column.name(), row.getField(column.name())));
            rows.add(plain);
        });
        rows.sort(Comparator.comparing(row -> (Long) row.getField("id")));
        return rows;
    }
}
