package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.ConcurrentChangeException;
import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.schedule.TaskType;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OutdatedFilesTest extends MaintenanceFixture {
    private static final String ADAPT = "\"properties\": {\"firn.schema.on-mismatch\": \"adapt\"}";

    @ParameterizedTest
    @CsvSource({"PARQUET, OUTDATED_FILES", "AVRO, OUTDATED_FILES", "PARQUET, COMPACTION"})
    void rowsThatAnEngineWroteBeforeAConversionAndCommittedAfterAreConverted(FileFormat format, TaskType task)
            throws IOException {
        create();
        trickle(0, 10);
        DataFile late = write(table().location() + "/data/" + format.addExtension("late"), format, 10);
        convert("id", "string");
        trickle(11, 40);
        table().newAppend().appendFile(late).commit();
        clock.advance(GRACE);

        maintenance.runIfDue(NAME, task);

        assertThat(files()).extracting(DataFile::location).doesNotContain(late.location());
        assertThat(replica.column(TABLE, "id"))
                .containsExactlyInAnyOrderElementsOf(
                        range(0, 40).stream().map(String::valueOf).toList());
        assertThat(maintenance.runAll(NAME).skipped()).isEmpty();
    }

    @Test
    void lateValueThatDoesNotFitARequiredColumnIsRescued() throws IOException {
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\", \"required\": true}]}");
        replica.append(TABLE, "{\"id\": 1}");
        DataFile late = write(table().location() + "/data/late.parquet", FileFormat.PARQUET, 3_000_000_000L);
        convert("id", "int");
        table().newAppend().appendFile(late).commit();

        maintenance.runAll(NAME);

        assertThat(replica.column(TABLE, "id")).containsExactlyInAnyOrder(1, null);
        assertThat(rescued()).containsExactly("{\"/id\":3000000000}");
    }

    @Test
    void rescuedValuesFollowRenamesAndDropsAtEveryDepth() {
        replica.declare(TABLE, """
                {"columns": [{"name": "a b", "type": "long"}, {"name": "c", "type": "long"},
                 {"name": "card", "type": "struct<n: long, cvc: long>"},
                 {"name": "items", "type": "list<struct<n: long, cvc: long>>"}], %s}""".formatted(ADAPT));
        replica.append(TABLE, """
                {"A b": "one", "c": "two", "card": {"n": "x", "cvc": "1 2"}, "items": [{"n": "y", "cvc": 731}]}""", "{\"card\": {\"cvc\": \"3 4\"}}");
        replica.declare(TABLE, """
                {"columns": [{"name": "c", "renamedFrom": "a b"}, {"name": "a/b", "renamedFrom": "c"},
                 {"name": "card.cvc", "drop": true}, {"name": "items.element.cvc", "drop": true},
                 {"name": "items.element.m", "renamedFrom": "items.element.n"}]}""");

        maintenance.runIfDue(NAME, TaskType.OUTDATED_FILES);

        assertThat(rescued())
                .containsExactly("{\"/c\":\"one\",\"/a~1b\":\"two\",\"/card/n\":\"x\",\"/items\":[{\"m\":\"y\"}]}");
        assertThat(maintenance.runAll(NAME).compaction().filesBefore()).isZero();
    }

    @Test
    void valuesOfANewColumnUnderAFormerNameStayWhereTheyAre() {
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"n\", \"type\": \"long\"}], %s}".formatted(ADAPT));
        replica.append(TABLE, "{\"n\": \"old\"}");
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"m\", \"renamedFrom\": \"n\"}]}");
        replica.append(TABLE, "{\"n\": 1}");
        replica.append(TABLE, "{\"n\": \"new\"}");

        convert("m", "string");
        maintenance.runAll(NAME);

        assertThat(replica.column(TABLE, "m")).containsExactlyInAnyOrder("old", null, null);
        assertThat(rescued()).containsExactly("{\"/n\":\"new\"}");
    }

    @Test
    void valuesThatAConversionRescuedFollowALaterRename() {
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "n", "type": "string"}], "key": ["id"], %s}""".formatted(ADAPT));
        replica.append(TABLE, "{\"id\": 1, \"n\": \"x\"}");
        convert("n", "long");
        maintenance.runIfDue(NAME, TaskType.OUTDATED_FILES);
        assertThat(rescued()).containsExactly("{\"/n\":\"x\"}");

        replica.declare(TABLE, "{\"columns\": [{\"name\": \"m\", \"renamedFrom\": \"n\"}]}");
        maintenance.rewriteOutdatedIfSmall(NAME);

        assertThat(rescued()).containsExactly("{\"/m\":\"x\"}");
    }

    @Test
    void renameRewritesNoFileWhoseRescuedValuesAreOfOtherColumns() {
        replica.declare(TABLE, "{%s}".formatted(ADAPT));
        replica.append(TABLE, "{\"n\": 1, \"other\": 1}");
        replica.append(TABLE, "{\"other\": \"x\"}");
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"m\", \"renamedFrom\": \"n\"}]}");
        long before = table().currentSnapshot().snapshotId();

        maintenance.runIfDue(NAME, TaskType.OUTDATED_FILES);

        assertThat(table().currentSnapshot().snapshotId()).isEqualTo(before);
    }

    @Test
    void erasureRewritesTheFilesThatHoldADroppedColumnOnce() {
        replica.append(TABLE, "{\"id\": 1, \"card\": {\"kind\": \"visa\", \"cvc\": 731}}");
        int cvc = table().schema().findField("card.cvc").fieldId();
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"card.cvc\", \"drop\": true}]}");

        assertThat(maintenance.erase(NAME).skipped()).isEmpty();

        assertThat(table().newScan().includeColumnStats().planFiles())
                .singleElement()
                .satisfies(task ->
                        assertThat(task.file().columnSizes()).isNotEmpty().doesNotContainKey(cvc));
        assertThat(maintenance.erase(NAME).compaction().filesBefore()).isZero();
    }

    @Test
    void onlyAnErasureRemovesTheRescuedValuesOfIgnoredFields() {
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"n\", \"type\": \"long\"}], %s}".formatted(ADAPT));
        replica.append(TABLE, "{\"n\": [{\"pin\": 1, \"m\": 2}]}", "{\"n\": \"x\"}");
        replica.append(TABLE, "{\"_file\": \"secret\"}");
        replica.declare(TABLE, "{\"properties\": {\"firn.schema.ignore-fields\": \"*.pin, _file\"}}");
        maintenance.runAll(NAME);
        assertThat(rescued()).hasSize(3);

        assertThat(maintenance.erase(NAME).skipped()).isEmpty();

        assertThat(rescued()).containsExactlyInAnyOrder("{\"/n\":[{\"m\":2}]}", "{\"/n\":\"x\"}");
        assertThat(maintenance.erase(NAME).compaction().filesBefore()).isZero();
    }

    @Test
    void rewriteThatBeganBeforeAnErasureIsNotCommittedAfterIt() {
        create();
        trickle(0, 2);
        TaskContext planned = requested(metadata());
        replica.tables.get(NAME).commit(attempt -> {
            RewriteBase.voidEarlierRewrites(attempt);
            return true;
        });
        CompactionTask compaction = new CompactionTask(services());

        assertThatThrownBy(() -> compaction.run(planned)).isInstanceOf(ConcurrentChangeException.class);
    }

    private void convert(String column, String type) {
        replica.declare(
                TABLE,
                "{\"columns\": [{\"name\": \"%s\", \"type\": \"%s\", \"convert\": true}]}".formatted(column, type));
        assertThat(replica.conversions.finishIfSmall(NAME)).isTrue();
    }

    private List<Object> rescued() {
        return replica.column(TABLE, "_rescued").stream()
                .filter(Objects::nonNull)
                .toList();
    }
}
