package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode.Operation;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A number past {@code int} makes a dead letter, which fits once its column is widened. */
class ReplayOrderTest extends UpsertFixture {
    private static final String DECLARED =
            "{'columns': [{'name': 'id', 'type': 'int'}, {'name': 'n', 'type': 'int'}], 'key': ['id']}";

    @Test
    void letterLandsUnlessItsKeyHasChangedSince() {
        declare(DECLARED);
        upsert("{'id':1,'n':1}", "{'id':2,'n':1}", "{'id':3,'n':1}");
        upsert("{'id':4,'n':1}", bad(1, 0), bad(2, 0), bad(3, 0), bad(4, 0), bad(5, 0), "{'id':5,'n':1}");
        send(two, Operation.UPSERT, "{'id':2,'n':2}");
        send(two, Operation.DELETE, "{'id':3}");
        two.maintenance(Replica.MAINTENANCE).runAll(NAME);
        one.replay.run(NAME);
        assertThat(one.deadLetters(TABLE)).hasSize(5);

        widenAndReplay();

        assertThat(rows()).containsExactly("(1, 3000000000)", "(2, 2)", "(4, 3000000000)", "(5, 1)");
        assertThat(one.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void lettersOfOneKeyKeepTheirOrderAroundAChange() {
        declare(DECLARED);
        upsert("{'id':1,'n':3000000000,'note':'old'}");
        upsert("{'id':1,'n':1,'note':'new'}");
        patch(bad(1, 1));
        patch(bad(1, 2));

        widenAndReplay();

        assertThat(rows()).containsExactly("(1, 3000000002, new)");
    }

    @Test
    void keyIsNoLongerLoggedOnceItHasChanged() throws IOException {
        declare(DECLARED);
        upsert(bad(1, 0));
        upsert("{'id':1,'n':1}");
        List<Path> logs = files("_firn-watched-keys");

        upsert("{'id':1,'n':2}");

        assertThat(files("_firn-watched-keys")).isNotEmpty().isEqualTo(logs);
    }

    @Test
    void letterWhoseKeyCouldNotBeReadLandsOnlyIfItIsProvenCurrent() {
        declare(DECLARED);
        upsert("{'id':3000000001,'n':1}", "{'id':3000000002,'n':1}");
        declare("{'columns': [{'name': 'id', 'type': 'long'}]}");
        upsert("{'id':3000000002,'n':2}");

        one.replay.run(NAME);
        assertThat(rows()).containsExactly("(3000000001, 1)", "(3000000002, 2)");

        delete("{'id':3000000002}");
        one.replay.run(NAME);
        assertThat(rows()).containsExactly("(3000000001, 1)");
        assertThat(one.deadLetters(TABLE))
                .singleElement()
                .extracting(DeadLetter::reason)
                .asString()
                .contains("Cannot tell whether");
    }

    @Test
    void letterFromBeforeTheKeyNeverReplacesARow() {
        declare(DECLARED.replace(", 'key': ['id']", ""));
        one.append(TABLE, bad(1, 0).replace('\'', '"'), bad(2, 0).replace('\'', '"'), "{\"id\":2,\"n\":2}");
        declare("{'key': ['id']}");
        one.replay.run(NAME);

        widenAndReplay();

        assertThat(rows()).containsExactly("(1, 3000000000)", "(2, 2)");
        assertThat(one.deadLetters(TABLE)).hasSize(1);
    }

    @Test
    void changeThatWasRolledBackDoesNotSupersedeALetter() {
        declare(DECLARED);
        upsert("{'id':1,'n':1}", bad(1, 0));
        long standing = two.table(TABLE).currentSnapshot().snapshotId();
        upsert("{'id':1,'n':2}");
        store.table(TABLE).manageSnapshots().rollbackTo(standing).commit();

        widenAndReplay();

        assertThat(rows()).containsExactly("(1, 3000000000)");
        assertThat(one.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void letterStaysIfALaterPatchHasLeftSomeOfItsFields() {
        declare(DECLARED);
        upsert("{'id':1,'n':1}", "{'id':2,'n':1}");
        patch(bad(1, 0), bad(2, 0));
        patch("{'id':1,'note':'hi'}", "{'id':2,'note':'hi'}");
        upsert("{'id':2,'n':2}");

        widenAndReplay();

        assertThat(rows()).containsExactly("(1, 1, hi)", "(2, 2, null)");
        assertThat(one.deadLetters(TABLE))
                .singleElement()
                .extracting(DeadLetter::reason)
                .asString()
                .contains("Cannot tell whether");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            UPSERT | {'id':1,'v':4,'n':2} | (1, 3000000000, 5) | 0
            UPSERT | {'id':1,'v':5,'n':2} | (1, 2, 5)          | 0
            UPSERT | {'id':1,'v':6,'n':2} | (1, 2, 6)          | 0
            PATCH  | {'id':1,'n':3}       | (1, 3, 4)          | 1
            PATCH  | {'id':1,'v':6}       | (1, 1, 6)          | 1
            PATCH  | {'id':2,'n':3}       | (1, 3000000000, 5) | 1
            DELETE | {'id':1,'v':5}       | ""                 | 0
            DELETE | {'id':1}             | ""                 | 1""")
    void letterWithAVersionUndoesNoLaterChange(Operation operation, String later, String row, int lettersLeft) {
        declare("""
                {'columns': [{'name': 'id', 'type': 'int'}, {'name': 'n', 'type': 'int'}, {'name': 'v', 'type': 'int'}],
                 'key': ['id'], 'properties': {'firn.upsert.version-column': 'v'}}""");
        upsert("{'id':1,'v':4,'n':1}", "{'id':1,'v':5,'n':3000000000}");
        send(two, operation, later);

        widenAndReplay();

        assertThat(String.join("", rows())).isEqualTo(row);
        assertThat(one.deadLetters(TABLE)).hasSize(lettersLeft);
    }

    @Test
    void letterDoesNotUndoAnotherEnginesDelete() {
        declare(DECLARED);
        upsert("{'id':1,'n':1}", bad(1, 0));
        store.table(TABLE)
                .newDelete()
                .deleteFromRowFilter(Expressions.alwaysTrue())
                .commit();
        upsert("{'id':2,'n':1}");

        widenAndReplay();

        assertThat(rows()).containsExactly("(2, 1)");
        assertThat(one.deadLetters(TABLE)).hasSize(1);
    }

    @Test
    void letterDoesNotReplaceARowThatWasAppendedWhileTheKeyWasOff() {
        declare(DECLARED);
        upsert(bad(1, 0));
        declare("{'key': []}");
        one.append(TABLE, "{\"id\":1,\"n\":2}");
        declare("{'key': ['id']}");

        widenAndReplay();

        assertThat(rows()).containsExactly("(1, 2)");
    }

    @Test
    void lettersWhoseKeyCouldNotBeReadKeepTheirOrder() {
        declare(DECLARED);
        upsert("{'id':3000000001,'n':3000000000}", "{'id':3000000001,'n':2}");
        declare("{'columns': [{'name': 'id', 'type': 'long'}]}");
        one.replay.run(NAME);

        widenAndReplay();

        assertThat(rows()).containsExactly("(3000000001, 2)");
        assertThat(one.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void rollbackPastASecondDeleteKeepsTheVersionOfTheFirst() {
        declare("""
                {'columns': [{'name': 'id', 'type': 'int'}, {'name': 'v', 'type': 'int'}], 'key': ['id'],
                 'properties': {'firn.upsert.version-column': 'v'}}""");
        delete("{'id':1,'v':5}");
        long standing = two.table(TABLE).currentSnapshot().snapshotId();
        delete("{'id':1,'v':9}");
        store.table(TABLE).manageSnapshots().rollbackTo(standing).commit();

        assertThat(upsert("{'id':1,'v':4}").superseded()).isOne();
        assertThat(upsert("{'id':1,'v':6}").superseded()).isZero();
    }

    private static String bad(int id, int n) {
        return "{'id':%d,'n':%d}".formatted(id, 3_000_000_000L + n);
    }

    private void widenAndReplay() {
        declare("{'columns': [{'name': 'n', 'type': 'long'}]}");
        two.replay.run(NAME);
    }
}
