package dev.firn.maintenance.rewrite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.testing.FaultyCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.parquet.ParquetUtil;
import org.apache.iceberg.types.Types;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.io.LocalOutputFile;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetentionTest extends MaintenanceFixture {
    @ParameterizedTest
    @CsvSource({"timestamptz, 1, full", "timestamp, 2, none", "date, 2, full", "timestamptz_ns, 3, full"})
    void removesOldRowsAndKeepsYoungAndUndatedOnes(String type, int version, String metrics) {
        declare(
                type,
                "\"format-version\": \"%d\", \"write.metadata.metrics.default\": \"%s\"".formatted(version, metrics),
                "");
        replica.append(TABLE, aged(type, 1, 40), aged(type, 2, 35));
        replica.append(TABLE, aged(type, 3, 40), aged(type, 4, 29), aged(type, 5, 32));
        replica.append(TABLE, aged(type, 6, 40), "{\"id\": 7}");

        assertThat(maintenance.runAll(NAME).rowsExpired()).isEqualTo(5);

        assertThat(ids()).containsExactly(4L, 7L);
        assertThat(maintenance.runAll(NAME).rowsExpired()).isZero();
        assertThat(replica.budget.usedBytes()).isZero();
    }

    @Test
    void theBackgroundDropsWholeFilesUnreadAndRewritesOnlyOverdueOnes() throws IOException {
        declare("timestamptz", "\"format-version\": \"2\"", "");
        replica.append(TABLE, aged("timestamptz", 1, 31));
        replica.append(TABLE, aged("timestamptz", 2, 30), aged("timestamptz", 3, 0));
        Files.write(path(files().get(0).location()), new byte[0]);
        clock.advance(Duration.ofHours(1));

        clock.jump(Duration.ofDays(365));
        replica.maintenance(SETTINGS).runIfDue(NAME, TaskType.RETENTION);
        clock.jump(Duration.ofDays(-365));
        maintenance.runIfDue(NAME, TaskType.RETENTION);
        assertThat(ids()).containsExactly(2L, 3L);

        clock.advance(Duration.ofDays(1));
        maintenance.runIfDue(NAME, TaskType.RETENTION);
        assertThat(ids()).containsExactly(3L);
        assertThat(metadata().snapshots())
                .extracting(Snapshot::operation)
                .contains("delete", "overwrite")
                .doesNotContain("replace");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "\"id desc\""})
    void anUpsertDuringTheRewriteIsKept(String sortBy) {
        declare(
                "timestamptz",
                "\"firn.write.mode\": \"upsert\"",
                "\"key\": [\"id\"], \"sortBy\": [%s],".formatted(sortBy));
        replica.append(
                TABLE,
                IntStream.range(0, 8)
                        .mapToObj(id -> aged("timestamptz", id, id % 3 == 1 ? 40 : 1))
                        .toArray(String[]::new));
        replica.append(TABLE, aged("timestamptz", 0, 2));
        beforeNext(
                FaultyCatalog.Step.WRITE,
                () -> replica.append(TABLE, aged("timestamptz", 4, 3), aged("timestamptz", 5, 3)));

        TaskOutcome outcome = new ExpireRowsTask(services())
                .run(requested(replica.tables.get(NAME).refresh()));

        assertThat(outcome).isEqualTo(TaskOutcome.DONE);
        assertThat(ids()).containsExactly(0L, 2L, 3L, 4L, 5L, 6L);
        assertThat(description().summary().deadRows()).isOne();
    }

    @Test
    void aLateOlderChangeDoesNotBringAnExpiredRowBack() {
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "ts", "type": "timestamptz"},
                             {"name": "v", "type": "long"}], "key": ["id"],
                 "properties": {"firn.retention.column": "ts", "firn.retention.age": "30d",
                                "firn.write.mode": "upsert", "firn.upsert.version-column": "v"}}""");
        // The first file is dropped whole, and the second is rewritten.
        replica.append(TABLE, versioned(1, 40, 5));
        replica.append(TABLE, versioned(2, 40, 5), versioned(3, 0, 5));
        assertThat(maintenance.runAll(NAME).rowsExpired()).isEqualTo(2);

        assertThat(replica.append(TABLE, versioned(1, 0, 4), versioned(2, 0, 4)).superseded())
                .isEqualTo(2);
        assertThat(ids()).containsExactly(3L);

        replica.append(TABLE, versioned(1, 0, 6));
        assertThat(ids()).containsExactly(1L, 3L);
    }

    @Test
    void youngRowsStayOnceAnEngineHasPromotedTheirDateToATimestamp() {
        declare("date", "\"format-version\": \"3\"", "");
        replica.append(TABLE, aged("date", 1, 3), aged("date", 2, 40));
        TableOperations engine = TaskContext.operations(table());
        engine.commit(
                engine.current(),
                engine.current()
                        .updateSchema(new Schema(
                                SCHEMA.findField("id"),
                                Types.NestedField.optional(2, "ts", Types.TimestampType.withoutZone()))));

        assertThat(maintenance.runAll(NAME).rowsExpired()).isOne();

        assertThat(ids()).containsExactly(1L);
    }

    @ParameterizedTest
    @CsvSource({"1", "2"})
    void youngRowsOfAnImportedFileInMillisecondsStay(int rows) throws IOException {
        declare("timestamptz", "\"format-version\": \"2\"", "");
        MessageType stored = MessageTypeParser.parseMessageType(
                "message m { optional int64 id = 1; optional int64 ts (TIMESTAMP(MILLIS, true)) = 2; }");
        Path file = directory.resolve("imported.parquet");
        try (ParquetWriter<Group> writer = ExampleParquetWriter.builder(new LocalOutputFile(file))
                .withConf(new PlainParquetConfiguration())
                .withType(stored)
                .build()) {
            writer.write(new SimpleGroup(stored).append("id", 1L).append("ts", clock.millis()));
            if (rows == 2) {
                long never = Instant.parse("9999-12-31T23:59:59Z").toEpochMilli();
                writer.write(new SimpleGroup(stored).append("id", 2L).append("ts", never));
            }
        }
        InputFile imported = table().io().newInputFile(file.toString());
        table().newAppend()
                .appendFile(DataFiles.builder(table().spec())
                        .withInputFile(imported)
                        .withMetrics(ParquetUtil.fileMetrics(imported, MetricsConfig.getDefault()))
                        .build())
                .commit();

        assertThat(maintenance.runAll(NAME).rowsExpired()).isZero();
        clock.advance(Duration.ofDays(31));
        assertThat(maintenance.runAll(NAME).rowsExpired()).isOne();
        assertThat(ids()).isEqualTo(range(2, rows + 1));
        assertThat(file).exists();
    }

    @Test
    void aRetentionThatIsLiftedMeanwhileRemovesNothing() {
        declare("date", "\"format-version\": \"2\"", "");
        replica.append(TABLE, aged("date", 1, 40), aged("date", 2, 0));
        beforeNextCommit(() -> replica.declare(TABLE, "{\"properties\": {\"firn.retention.age\": \"50d\"}}"));

        maintenance.runAll(NAME);

        assertThat(ids()).containsExactly(1L, 2L);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"properties": {"firn.retention.column": "id"}}             | name a date or timestamp column
            {"properties": {"firn.retention.column": null}}             | set or remove both
            {"properties": {"firn.retention.age": "30"}}                | use a duration
            {"properties": {"firn.dead-letters.retention": "0s"}}       | use a duration
            {"columns": [{"name": "ts", "type": "string", "convert": true}]}   | rows expire by it
            {"columns": [{"name": "at", "type": "date", "renamedFrom": "ts"}]} | name a date or timestamp column
            """)
    void aRetentionThatCannotWorkIsRefused(String declaration, String remedy) {
        declare("date", "\"format-version\": \"2\"", "");

        assertThatThrownBy(() -> replica.declare(TABLE, declaration)).hasMessageContaining(remedy);
    }

    @Test
    void oldDeadLettersExpireThoughAReplayHasListedThemAnew() {
        replica.declare(TABLE, "{\"properties\": {\"firn.dead-letters.retention\": \"7d\"}}");
        replica.append(TABLE, "{\"id\": 1}", "old");
        clock.advance(Duration.ofDays(5));
        replica.append(TABLE, "{\"id\": 2}", "young");
        replica.replay.run(NAME);
        clock.advance(Duration.ofDays(3));

        assertThat(maintenance.runAll(NAME).deadLettersExpired()).isOne();

        assertThat(replica.deadLetters(TABLE))
                .extracting(letter -> new String(letter.raw().bytes(), UTF_8))
                .containsExactly("young");
    }

    private void declare(String type, String properties, String more) {
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "ts", "type": "%s"}], %s
                 "properties": {"firn.retention.column": "ts", "firn.retention.age": "30d", %s}}""".formatted(type, more, properties));
    }

    private String versioned(long id, int days, long version) {
        return aged("timestamptz", id, days).replace("}", ", \"v\": %d}".formatted(version));
    }

    private String aged(String type, long id, int days) {
        String time = clock.instant()
                .minus(Duration.ofDays(days))
                .truncatedTo(ChronoUnit.SECONDS)
                .toString();
        return "{\"id\": %d, \"ts\": \"%s\"}"
                .formatted(
                        id,
                        type.equals("date")
                                ? time.substring(0, 10)
                                : type.equals("timestamp") ? time.replace("Z", "") : time);
    }
}
