package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.table.deadletter.DeadLetter;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.assertj.core.util.Lists;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A deleted row stays deleted through rollbacks, truncates and changes of key. */
class DeletedVersionsTest extends UpsertFixture {
    @BeforeEach
    void declareVersioned() {
        declare("""
                {'columns': [{'name': 'a', 'type': 'int'}, {'name': 'b', 'type': 'int'}, {'name': 'v', 'type': 'int'},
                  {'name': 'w', 'type': 'int'}], 'key': ['a'], 'properties': {'firn.upsert.version-column': 'v'}}""");
    }

    @Test
    void rollbackPastATruncateBringsBackTheVersionsSinceTheTruncateBefore() {
        delete("{'a':1,'v':9}");
        truncate();
        long standing = delete("{'a':2,'v':9}").snapshotId();
        truncate();
        assertThat(upsert("{'a':2,'v':1}").superseded()).isZero();
        truncate();

        rollBackTo(standing);
        upsert("{'a':1,'v':5}", "{'a':2,'v':5}");

        assertThat(rows()).containsExactly("(1, null, 5, null)");
    }

    @Test
    void truncateStillSupersedesALetterAfterALaterOneIsRolledBack() {
        upsert("{'a':1,'v':1,'b':3000000000}");
        truncate();
        long standing = upsert("{'a':2,'v':1}").snapshotId();
        truncate();
        rollBackTo(standing);

        declare("{'columns': [{'name': 'b', 'type': 'long'}]}");
        one.replay.run(NAME);

        assertThat(rows()).containsExactly("(2, null, 1, null)");
    }

    @Test
    void deleteThatIsRolledBackWhileTheKeyIsOffLeavesNoVersion() {
        long standing = upsert("{'a':2,'v':1}").snapshotId();
        delete("{'a':1,'v':9}");
        declare("{'key': []}");
        rollBackTo(standing);
        declare("{'key': ['a']}");

        assertThat(upsert("{'a':1,'v':5}").superseded()).isZero();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"{'key': ['b']}", "{'key': ['a', 'b']}", "{'properties': {'firn.upsert.version-column': 'w'}}"})
    void recordThatIsOlderThanADeleteUnderAFormerKeyIsADeadLetter(String change) {
        delete("{'a':1,'v':9}", "{'a':2,'v':9}");
        declare(change);

        IngestResult late = upsert("{'a':1,'b':1,'v':5,'w':1}", "{'a':2,'b':2,'v':9,'w':1}");
        one.replay.run(NAME);

        assertThat(late.rejected()).isOne();
        assertThat(rows()).containsExactly("(2, 2, 9, 1)");
        assertThat(one.deadLetters(TABLE))
                .singleElement()
                .extracting(DeadLetter::reason)
                .asString()
                .contains("former key");
    }

    @Test
    void rowsThatAreAboutToExpireLeaveTheirVersions() {
        declare("{'columns': [{'name': 'day', 'type': 'date'}]}");
        upsert("{'a':1,'v':5,'day':'1970-01-02'}", "{'a':2,'v':5,'day':'2020-01-01'}");
        Table table = store.table(TABLE);

        new ExpiringKeys(two.upserts, two.tables.get(NAME))
                .keep(
                        two.tables.get(NAME).refresh(),
                        Lists.newArrayList(table.newScan().planFiles()),
                        table.schema().findField("day").fieldId(),
                        day -> day < 10,
                        () -> {});
        table.newDelete().deleteFromRowFilter(Expressions.alwaysTrue()).commit();
        upsert("{'a':1,'v':4}", "{'a':2,'v':4}");

        assertThat(rows()).containsExactly("(2, null, 4, null, null)");
        assertThat(two.budget.usedBytes()).isZero();
    }

    private void truncate() {
        one.tables.get(NAME).commit(attempt -> {
            Truncation.stage(attempt);
            return true;
        });
    }

    private void rollBackTo(long snapshotId) {
        store.table(TABLE).manageSnapshots().rollbackTo(snapshotId).commit();
    }
}
