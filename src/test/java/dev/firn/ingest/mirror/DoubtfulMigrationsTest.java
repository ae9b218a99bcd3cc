package dev.firn.ingest.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.debezium.SourcePosition;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Migrations that look like others, and events that look like migrations. */
class DoubtfulMigrationsTest extends MigrationFixture {
    private static final Source WITH_SUCCESSOR = new Source("id int32!", "name string", "n int32", "next string");
    private static final Source SUCCEEDED = new Source("id int32!", "n int32", "name string");

    @ParameterizedTest
    @ValueSource(strings = {"serial! 0", "string! 'CURRENT_USER'"})
    void defaultThatPostgresComputesFillsNoRow(String column) {
        send(BARE.row(1, 1));

        assertThat(refused(new Source("id int32!", "v " + column).row(2, 2, 2)))
                .contains("do not say what earlier rows hold in the new column v");
    }

    @Test
    void batchWithoutAnOrderGoesOnWhereItWasStopped() {
        Source renamed = new Source("id int32!", "tier string! 'free'");
        Event[] batch = {BARE.row(0, 2), WITH_PLAN.row(0, 3, "pro"), renamed.row(0, 4, "pro")};
        send(BARE.row(0, 1));

        goOn(refused(batch));
        send(batch);

        assertThat(rows()).containsExactly("id=1, tier=free", "id=2, tier=free", "id=3, tier=pro", "id=4, tier=pro");
    }

    @Test
    void oneMigrationBringsAWiderTypeAndADefault() {
        send(new Source("id int32!", "n int32").row(1, 1, 7));

        send(new Source("id int32!", "n decimal(12,2)", "plan string! 'free'").row(2, 2, 0.5, "pro"));

        assertThat(rows()).containsExactly("id=1, n=7.00, plan=free", "id=2, n=0.50, plan=pro");
    }

    @Test
    void columnThatTakesAnothersPlaceAndNameStops() {
        send(WITH_SUCCESSOR.row(1, 1, "old", 1, "new"));

        String reason = refused(SUCCEEDED.row(5, 2, 2, "new"));
        assertThat(reason).contains("\"rename\":{\"next\":\"name\"}");
        goOn(reason);
        send(SUCCEEDED.row(5, 2, 2, "new"), WITH_SUCCESSOR.row(2, 3, "old", 3, "new"));

        assertThat(rows()).containsExactly("id=1, n=1, name=new", "id=2, n=2, name=new", "id=3, n=3, name=new");
    }

    @Test
    void lateEventLosesTheDroppedColumnWhoseNameAnotherHasTaken() {
        send(WITH_SUCCESSOR.row(1, 1, "old", 1, "new"));
        send(new Source("id int32!", "n int32", "next string").row(3, 1, 1, "new"));

        goOn(refused(SUCCEEDED.row(5, 2, 2, "new")));
        send(SUCCEEDED.row(5, 2, 2, "new"), WITH_SUCCESSOR.row(2, 3, "old", 3, "new"));

        assertThat(rows()).containsExactly("id=1, n=1, name=new", "id=2, n=2, name=new", "id=3, n=3, name=new");
    }

    @Test
    void firstBatchLosesTheDroppedColumnWhoseNameAnotherHasTaken() {
        Event[] batch = {
            NAMED.row(1, 1, "old"), WITH_SUCCESSOR.row(2, 2, "old", 2, "new"), SUCCEEDED.row(5, 3, 3, "new")
        };

        goOn(refused(batch));
        send(batch);

        assertThat(rows()).containsExactly("id=1", "id=2, n=2, name=new", "id=3, n=3, name=new");
    }

    @Test
    void lateEventKeepsANewColumnThatHasAFormerName() {
        Source reused = new Source("id int32!", "full_name string", "name string");
        send(NAMED.row(1, 1, "ann"));
        goOn(refused(RENAMED.row(2, 1, "ann")));
        send(RENAMED.row(2, 1, "ann"), reused.row(3, 1, "ann", "a"));
        send(new Source("id int32!", "full_name string", "name string", "n int32").row(9, 1, "ann", "a", 1));

        send(reused.row(4, 2, "bob", "b"));

        assertThat(rows()).containsExactly("id=1, full_name=ann, name=a, n=1", "id=2, full_name=bob, name=b");
    }

    @Test
    void lateEventThatShowsAColumnWasGoneStops() {
        send(NAMED.row(1, 1, "old"));
        send(new Source("id int32!", "name string", "n int32").row(9, 2, "new", 1));

        assertThat(refused(BARE.row(5, 3))).contains("a late event lacks column name", "/resync");
    }

    @Test
    void lateEventFromAfterAColumnCameBackKeepsItsValue() {
        send(NAMED.row(1, 1, "old"), BARE.row(3, 2));
        goOn(refused(NAMED.row(9, 3, "new")));

        send(NAMED.row(9, 3, "new"), NAMED.row(5, 4, "new"), NAMED.row(2, 5, "old"));

        assertThat(rows()).containsExactly("id=1", "id=2", "id=3, name=new", "id=4, name=new", "id=5");
    }

    @Test
    void lateEventWithTheFirstNameOfANewColumnStops() {
        send(BARE.row(1, 1), RENAMED.row(9, 2, "bob"));

        goOn(refused(NAMED.row(5, 3, "cy")));
        send(NAMED.row(5, 3, "cy"));

        assertThat(rows()).containsExactly("id=1", "id=2, full_name=bob", "id=3, full_name=cy");
    }

    @Test
    void columnThatBecomesAnArrayStopsAndANewSnapshotTakesIt() {
        Event array = new Source("id int32!", "name array").row(2, 1, List.of(7));
        send(NAMED.row(1, 1, "ann"));

        assertThat(refused(array)).contains("column name has changed from string to a nested type");
        two.migrations.restart(NAME, SourcePosition.UNKNOWN);
        send(array);

        assertThat(rows()).containsExactly("id=1, name=[7]");
    }

    @Test
    void stopSaysThatAnIgnoredColumnWouldBeStoredUnderItsNewName() {
        send(BARE.row(1, 1));
        two.declare(TABLE, "{\"properties\": {\"firn.schema.ignore-fields\": \"name\"}}");
        send(NAMED.row(2, 1, "secret"));

        assertThat(refused(RENAMED.row(3, 1, "secret"))).contains("firn.schema.ignore-fields has column name");
        two.declare(TABLE, "{\"properties\": {\"firn.schema.ignore-fields\": \"name,full_name\"}}");
        send(RENAMED.row(3, 1, "secret"));

        assertThat(rows()).containsExactly("id=1");
    }

    @Test
    void newColumnByWhichTheTableIsPartitionedCanBeAccepted() {
        two.declare(TABLE, """
                {"columns": [{"name": "id", "type": "int"}, {"name": "plan", "type": "string"}],
                 "key": ["id"], "partitionBy": ["plan"]}""");
        send(BARE.row(1, 1));

        String reason = refused(WITH_PLAN.row(2, 2, "pro"));
        assertThat(reason).contains("accepting leaves its values as they are");
        goOn(reason);
        send(WITH_PLAN.row(2, 2, "pro"));

        assertThat(rows()).containsExactly("id=1", "id=2, plan=pro");
    }

    @Test
    void tableThatHasNotKeptItsSourcesSchemaFollowsNewTypes() {
        two.declare(TABLE, """
                {"columns": [{"name": "id", "type": "int"}], "key": ["id"],
                 "properties": {"firn.debezium.check-columns": "false"}}""");
        send(new Source("id int32!", "n int32", "code int32").row(1, 1, 1, 1));
        two.declare(TABLE, "{\"properties\": {\"firn.debezium.check-columns\": \"true\"}}");
        Event retyped = new Source("id int32!", "n int64", "code string").row(2, 2, 3_000_000_000L, "x");

        goOn(refused(retyped));
        send(retyped);

        assertThat(rows()).containsExactly("id=1, n=1, code=1", "id=2, n=3000000000, code=x");
    }
}
