package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode.Operation;
import dev.firn.testing.Deletes;
import dev.firn.testing.TableModel;
import dev.firn.testing.TableModel.Change;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.util.ContentFileUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two replicas follow a model while another engine works on their table. */
class OtherEnginesTest extends UpsertFixture {
    private static final int KEYS = 30;
    private static final int STEPS = 18;
    private static final Operation[] OPERATIONS = {Operation.UPSERT, Operation.UPSERT, Operation.PATCH, Operation.DELETE
    };

    @ParameterizedTest
    @CsvSource({"2, false, 1", "3, false, 2", "2, true, 3"})
    void tableFollowsItsModel(int formatVersion, boolean versioned, long seed) throws IOException {
        Random random = new Random(seed);
        TableModel model = new TableModel(versioned);
        one.declare(TABLE, model.declaration(formatVersion, "\"commit.manifest.min-count-to-merge\": \"5\""));
        change(random, model, Operation.UPSERT);
        for (int step = 0; step < STEPS; step++) {
            Table table = store.table(TABLE);
            switch (step % 6) {
                case 0 -> duplicate(table, random, model);
                case 1 -> deleteByEquality(table, random, versioned ? null : model);
                case 2 -> {
                    change(random, model.copy(), Operation.DELETE);
                    change(random, model.copy(), Operation.UPSERT);
                    store.table(TABLE)
                            .manageSnapshots()
                            .rollbackTo(table.currentSnapshot().snapshotId())
                            .commit();
                }
                case 3 ->
                    table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
                case 4 -> rewrite(table);
                default ->
                    table.updateProperties()
                            .set("format-version", step > STEPS / 3 ? "3" : "" + formatVersion)
                            .commit();
            }
            change(random, model, OPERATIONS[random.nextInt(OPERATIONS.length)]);
            model.check(two, TABLE);
            assertThat(summary("total-equality-deletes")).isEqualTo("0");
        }
        assertThat(two.table(TABLE).newScan().planFiles())
                .flatMap(FileScanTask::deletes)
                .allMatch(ContentFileUtil::isDV);
    }

    @Test
    void anotherEnginesExpiryLeavesLiveVectors() {
        declare("{'columns': [{'name': 'id', 'type': 'int'}], 'key': ['id'], 'properties': {'format-version': '3'}}");
        upsert("{'id':1}", "{'id':2}", "{'id':3}");
        upsert("{'id':4}", "{'id':5}");
        delete("{'id':1}", "{'id':4}");
        delete("{'id':2}");
        upsert("{'id':6}");

        store.table(TABLE).expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();

        assertThat(rows()).containsExactly("(3)", "(5)", "(6)");
    }

    @Test
    void tableThatIsCreatedAgainHasNoneOfTheOldKeys() {
        String declared = "{'columns': [{'name': 'id', 'type': 'int'}], 'key': ['id']}";
        declare(declared);
        upsert("{'id':1}", "{'id':2}");
        upsert("{'id':3}");
        store.catalog().dropTable(NAME.identifier(), false);
        declare(declared);

        assertThat(patch("{'id':1}").rejected()).isEqualTo(1);
        assertThat(rows()).isEmpty();
    }

    private void change(Random random, TableModel model, Operation operation) {
        List<Change> changes = Stream.generate(() -> TableModel.randomChange(random, operation, random.nextInt(KEYS)))
                .limit(10)
                .toList();
        send(
                random.nextBoolean() ? one : two,
                operation,
                changes.stream().map(Change::json).toArray(String[]::new));
        changes.forEach(model::apply);
    }

    /** Appends two more rows for a key, which is then upserted with a version that none of them beats. */
    private void duplicate(Table table, Random random, TableModel model) throws IOException {
        Change last = new Change(Operation.UPSERT, random.nextInt(KEYS), "z0", 1, 5);
        Record row = GenericRecord.create(table.schema()).copy(Map.of("id", last.id(), "zone", "z1", "n", 0L, "v", 5L));
        table.newAppend().appendFile(write(table, List.of(row, row))).commit();
        upsert(last.json());
        model.apply(last);
    }

    /** Without a model, it deletes a key that no row has. */
    private static void deleteByEquality(Table table, Random random, TableModel model) {
        long id = model == null ? KEYS : random.nextInt(KEYS);
        for (String zone : List.of("z0", "z1")) {
            Deletes.where(
                    table, GenericRecord.create(table.spec().partitionType()).copy("zone", zone), "id", id);
        }
        if (model != null) {
            model.forget(id);
        }
    }

    /** Writes all rows anew, and leaves the delete files dangling. */
    private void rewrite(Table table) throws IOException {
        OverwriteFiles overwrite = table.newOverwrite().overwriteByRowFilter(Expressions.alwaysTrue());
        for (List<Record> rows : two.rows(TABLE).stream()
                .collect(Collectors.groupingBy(row -> row.getField("zone")))
                .values()) {
            overwrite.addFile(write(table, rows));
        }
        overwrite.commit();
    }

    static DataFile write(Table table, List<Record> rows) throws IOException {
        PartitionKey partition = new PartitionKey(table.spec(), table.schema());
        partition.partition(rows.get(0));
        DataWriter<Record> writer = new GenericFileWriterFactory.Builder(table)
                .build()
                .newDataWriter(
                        OutputFileFactory.builderFor(table, 0, 0).build().newOutputFile(), table.spec(), partition);
        try (writer) {
            rows.forEach(writer::write);
        }
        return writer.toDataFile();
    }
}
