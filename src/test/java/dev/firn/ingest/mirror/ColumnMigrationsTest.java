package dev.firn.ingest.mirror;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.declaration.ColumnConversions;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.debezium.SourceColumn;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.debezium.SourceSchema;
import dev.firn.record.debezium.SourceTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.util.unit.DataSize;

/** A mirror follows the changes of its source's columns, or stops and says how to go on. */
class ColumnMigrationsTest extends MigrationFixture {
    @Test
    void renameStopsUntilItsRequestAndThenAdaptsLateEvents() {
        send(NAMED.row(1, 1, "ann"));

        String reason = refused(RENAMED.row(5, 2, "bob"));
        assertThat(reason)
                .contains("column name went while column full_name came", "\"rename\":{\"name\":\"full_name\"}");
        assertThat(rows()).containsExactly("id=1, name=ann");

        goOn(reason);
        send(RENAMED.row(5, 2, "bob"));
        send(NAMED.row(3, 3, "cy"), RENAMED.row(6, 4, "di"));

        assertThat(rows())
                .containsExactly(
                        "id=1, full_name=ann", "id=2, full_name=bob", "id=3, full_name=cy", "id=4, full_name=di");
        assertThat(types()).isEqualTo("id: int, full_name: string");
    }

    @Test
    void renameByADeclarationGoesOnToo() {
        send(NAMED.row(1, 1, "ann"));
        refused(RENAMED.row(5, 2, "bob"));

        two.declare(TABLE, "{\"columns\": [{\"name\": \"full_name\", \"renamedFrom\": \"name\"}]}");
        send(RENAMED.row(5, 2, "bob"), NAMED.row(3, 3, "cy"));

        assertThat(rows()).containsExactly("id=1, full_name=ann", "id=2, full_name=bob", "id=3, full_name=cy");
    }

    @Test
    void renameStopsAlsoIfItsNewNameComesFirst() {
        send(RENAMED.row(5, 2, "bob"));

        goOn(refused(NAMED.row(3, 1, "ann")));
        send(NAMED.row(3, 1, "ann"));

        assertThat(rows()).containsExactly("id=1, full_name=ann", "id=2, full_name=bob");
    }

    @Test
    void acceptingKeepsBothColumnsAndAMisspeltRenameIsNoAcceptance() {
        send(NAMED.row(1, 1, "ann"));
        String id = request(refused(RENAMED.row(5, 2, "bob"))).get("id").asString();

        two.migrations.decide(NAME, new SourceTable.Decision(id, Map.of("nmae", "full_name"), Map.of()));
        assertThat(refused(RENAMED.row(5, 2, "bob"))).contains("names nmae");
        two.migrations.decide(NAME, new SourceTable.Decision(id, Map.of(), Map.of()));
        send(RENAMED.row(5, 2, "bob"));

        assertThat(rows()).containsExactly("id=1, name=ann", "id=2, full_name=bob");
    }

    @Test
    void oneRequestCoversARenameADropAndANewColumn() {
        send(new Source("id int32!", "name string", "born Date").row(1, 1, "ann", 1));
        Event migrated = new Source("id int32!", "full_name string", "plan string! 'free'").row(2, 2, "bob", "pro");

        goOn(refused(migrated));
        send(migrated);

        assertThat(rows())
                .containsExactly("id=1, full_name=ann, born=1970-01-02, plan=free", "id=2, full_name=bob, plan=pro");
    }

    @Test
    void eventsWithoutASchemaOrAnOrderStopAtARenameWithinOneBatch() {
        Event[] events = {
            new Event("{'id':1}", "{'op':'c','after':{'id':1,'name':'ann'}}"),
            new Event("{'id':2}", "{'op':'c','after':{'id':2,'full_name':'bob'}}")
        };

        goOn(refused(events));
        send(events);

        assertThat(rows()).containsExactly("id=1, full_name=ann", "id=2, full_name=bob");
    }

    @Test
    void defaultReachesStoredRowsRowsOfTheSameBatchAndLateOnes() {
        send(BARE.row(1, 1));

        send(BARE.row(2, 2), WITH_PLAN.row(5, 3, "pro"));
        send(BARE.row(4, 4), WITH_PLAN.row(6, 5, "pro"));

        assertThat(rows())
                .containsExactly(
                        "id=1, plan=free", "id=2, plan=free", "id=3, plan=pro", "id=4, plan=free", "id=5, plan=pro");
    }

    @Test
    void defaultReachesRowsWhoseSchemaComesLast() {
        send(WITH_PLAN.row(5, 2, "pro"));
        send(BARE.row(1, 1));

        assertThat(rows()).containsExactly("id=1, plan=free", "id=2, plan=pro");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            int32! 0               | 0
            boolean! true          | true
            string! ''             | ""
            decimal(5,2)! 'AJY='   | 1.50
            Date! 20000            | 2024-10-04
            MicroTimestamp! 1500000 | 1970-01-01T00:00:01.500
            MicroTime! 60000000    | 00:01:00
            """)
    void defaultIsReadAsAValueOfItsType(String column, String stored) {
        send(BARE.row(1, 1));
        send(new Source("id int32!", "v " + column).row(2, 2, (Object) null));

        assertThat(rows()).containsExactly("id=1, v=" + stored, "id=2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            Date!        | do not say what earlier rows hold
            Date! 0      | do not say what earlier rows hold
            Date 20000   | only if it came with the column
            """)
    void newColumnWhoseOldValuesAreNotKnownStopsUntilTheyAreGiven(String column, String cause) {
        send(BARE.row(1, 1));
        Event event = new Source("id int32!", "day " + column).row(2, 2, 1);

        String reason = refused(event);
        assertThat(reason).contains(cause);
        String id = request(reason).get("id").asString();
        two.migrations.decide(NAME, new SourceTable.Decision(id, Map.of(), Map.of("day", "\"soon\"")));
        assertThat(refused(event)).contains("Cannot fill date column day with \"soon\"");
        two.migrations.decide(NAME, new SourceTable.Decision(id, Map.of(), Map.of("day", "\"2026-01-02\"")));
        send(event);

        assertThat(rows()).containsExactly("id=1, day=2026-01-02", "id=2, day=1970-01-02");
    }

    @Test
    void columnThatIsNeverStoredGetsNoDefault() {
        send(BARE.row(1, 1));
        two.declare(TABLE, "{\"properties\": {\"firn.schema.ignore-fields\": \"plan\"}}");

        send(WITH_PLAN.row(2, 2, "pro"));

        assertThat(types()).isEqualTo("id: int");
    }

    @Test
    void lateEventIsNoDrop() {
        send(BARE.row(1, 1));
        send(NAMED.row(5, 2, "bob"));
        send(BARE.row(3, 3));
        send(NAMED.row(6, 4, "di"));

        assertThat(rows()).containsExactly("id=1", "id=2, name=bob", "id=3", "id=4, name=di");
    }

    @Test
    void columnThatIsBackStopsAndAcceptingClearsOnlyItsOldValues() {
        send(NAMED.row(1, 1, "old"));
        send(BARE.row(3, 2));
        assertThat(rows()).containsExactly("id=1, name=old", "id=2");

        String reason = refused(NAMED.row(5, 3, "new"));
        assertThat(reason).contains("column name had gone and is back");
        goOn(reason);
        send(NAMED.row(5, 3, "new"), NAMED.row(2, 4, "late"));

        assertThat(rows()).containsExactly("id=1", "id=2", "id=3, name=new", "id=4");
    }

    @Test
    void widerTypesAreFollowedAlsoInTheKey() {
        Source narrow = new Source("id int32!", "ratio float", "total decimal(6,2)", "ship Date", "n int32");
        Source wide =
                new Source("id int64!", "ratio double", "total decimal(9,4)", "ship Timestamp", "n decimal(12,2)");
        send(narrow.row(1, 1, 0.1, 1.25, 1, 7));

        send(wide.row(5, 3_000_000_000L, 0.1, 1.2345, 1000, 0.5), narrow.row(3, 2, 0.1, 2.5, 2, 8));

        assertThat(rows())
                .containsExactly(
                        "id=1, ratio=0.10000000149011612, total=1.2500, ship=1970-01-02T00:00, n=7.00",
                        "id=2, ratio=0.10000000149011612, total=2.5000, ship=1970-01-03T00:00, n=8.00",
                        "id=3000000000, ratio=0.1, total=1.2345, ship=1970-01-01T00:00:01, n=0.50");
    }

    @Test
    void typeOfAnotherKindStopsAndAcceptingConverts() {
        send(new Source("id int32!", "code int32").row(1, 1, 100));
        Event text = new Source("id int32!", "code string").row(2, 2, "007");

        String reason = refused(text);
        assertThat(reason).contains("column code has changed from int to string");
        goOn(reason);
        send(text);

        assertThat(two.column(TABLE, "code")).containsExactlyInAnyOrder("100", "007");
    }

    @Test
    void tableFromBeforeItKeptItsSourcesSchemaStopsToo() {
        two.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}], \"key\": [\"id\"]}");
        two.append(TABLE, "{\"id\":1,\"name\":\"ann\"}");

        goOn(refused(RENAMED.row(5, 2, "bob")));
        send(RENAMED.row(5, 2, "bob"));

        assertThat(rows()).containsExactly("id=1, full_name=ann", "id=2, full_name=bob");
    }

    @Test
    void columnsMayVaryIfTheTableSaysSo() {
        send(NAMED.row(1, 1, "ann"));
        two.declare(TABLE, "{\"properties\": {\"firn.debezium.check-columns\": \"false\"}}");

        send(RENAMED.row(2, 2, "bob"), NAMED.row(3, 3, "cy"));

        assertThat(rows()).containsExactly("id=1, name=ann", "id=2, full_name=bob", "id=3, name=cy");
    }

    @Test
    void rowOfTheOldSchemaThatAnotherReplicaCommitsMeanwhileGetsTheDefault() {
        send(BARE.row(1, 1));
        beforeNextSwap(() -> send(two, WITH_PLAN.row(5, 3, "pro")));

        send(BARE.row(2, 2));

        assertThat(rows()).containsExactly("id=1, plan=free", "id=2, plan=free", "id=3, plan=pro");
    }

    @Test
    void backlogWithMigrationsLandsInANewTableAsOneBatch() {
        Source narrow = new Source("id int32!", "total decimal(6,2)");
        Source wide = new Source("id int64!", "total decimal(9,4)", "plan string! 'free'");

        send(narrow.row(0, 1, 1.25), wide.row(0, 3_000_000_000L, 1.2345, "pro"));

        assertThat(rows()).containsExactly("id=1, plan=free, total=1.2500", "id=3000000000, plan=pro, total=1.2345");
    }

    @Test
    void largeTableTakesNoChangeAndShowsNoColumnUntilItsRowsHaveTheDefault() {
        MaintenanceSettings usual = Replica.MAINTENANCE;
        MaintenanceSettings allLarge = new MaintenanceSettings(
                usual.interval(), usual.readerGrace(), usual.orphanAge(), 1, DataSize.ofBytes(0));
        BatchMigrations batch = new BatchMigrations(
                new SourceMigrations(
                        two.tables,
                        two.upserts,
                        new ColumnConversions(two.tables, two.maintenance(allLarge)),
                        new BatchDecoder(Replica.LIMITS),
                        Replica.LIMITS),
                NAME);
        SourceSchema withPlan = SourceSchema.of(List.of(
                new SourceColumn("id", "int", SourceColumn.OldRows.UNKNOWN, null),
                new SourceColumn("plan", "string", SourceColumn.OldRows.DEFAULT, "\"free\"")));
        SourcePosition position = SourcePosition.parse("-1:2:-1:-1:-1");
        send(BARE.row(1, 1));

        batch.advance(two.tables.get(NAME).refresh(), List.of(new SchemaRun(withPlan, Set.of(), position, position)));

        assertThat(types()).isEqualTo("id: int");
        assertThat(batch.areFollowedBy(two.tables.get(NAME).refresh(), List.of()))
                .isFalse();
        assertThatThrownBy(() -> batch.advance(two.tables.get(NAME).refresh(), List.of()))
                .hasMessageContaining("until its files are rewritten");
        send(BARE.row(1, 2), WITH_PLAN.row(2, 3, "pro"));
        assertThat(rows()).containsExactly("id=1, plan=free", "id=2, plan=free", "id=3, plan=pro");
    }

    @Test
    void storedStateMeansWhatItDidWhenItWasWritten() throws IOException {
        String stored = Files.readString(Path.of("src/test/resources/released/source-table.json"));
        Event migrated = new Source("id int32!", "full_name string", "plan string! 'free'").row(2, 2, "bob", "pro");
        send(NAMED.row(1, 1, "ann"));
        goOn(refused(migrated));
        send(migrated);

        assertThat(SourceTable.of(two.table(TABLE).properties()))
                .isEqualTo(SourceTable.of(Map.of(FirnTableProperties.SOURCE_TABLE, stored)));
    }
}
