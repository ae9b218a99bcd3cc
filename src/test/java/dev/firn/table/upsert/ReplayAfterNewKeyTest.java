package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.table.deadletter.DeadLetter;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A number past {@code int} makes a dead letter under the key {@code a}, which is replayed under another key. */
class ReplayAfterNewKeyTest extends UpsertFixture {
    @BeforeEach
    void declareWithARow() {
        declare("""
                {'columns': [{'name': 'a', 'type': 'int'}, {'name': 'b', 'type': 'int'}, {'name': 'n', 'type': 'int'}],
                 'key': ['a']}""");
        upsert("{'a':1,'b':1,'n':1}");
    }

    @Test
    void letterNeitherReplacesAnotherRowNorBringsBackAnOldOne() {
        upsert("{'a':2,'b':1,'n':3000000000}", "{'a':3,'b':3,'n':3000000000}", "{'a':3,'b':4,'n':4}");

        replayAfter("'key': ['b']");

        assertThat(rows()).containsExactly("(1, 1, 1)", "(3, 4, 4)");
        assertThat(one.deadLetters(TABLE))
                .extracting(DeadLetter::reason)
                .hasSize(2)
                .allMatch(reason -> reason.contains("another key"));
    }

    @Test
    void letterLandsIfBothKeysNameTheSameRow() {
        upsert("{'a':1,'b':1,'n':3000000000}", "{'a':1,'b':2,'n':3000000000}");

        replayAfter("'key': ['a', 'b']");

        assertThat(rows()).containsExactly("(1, 1, 3000000000)");
        assertThat(one.deadLetters(TABLE)).hasSize(1);
    }

    @Test
    void letterThatLackedTheFormerKeyLandsByTheNewOne() {
        upsert("{'b':2,'n':2}");
        declare("{'key': ['b']}");
        declare("{'columns': [{'name': 'a', 'drop': true}]}");

        one.replay.run(NAME);

        assertThat(rows()).containsExactly("(1, 1)", "(2, 2)");
    }

    @Test
    void letterLandsOnceItsOwnKeyIsDeclaredAgain() {
        upsert("{'a':2,'b':1,'n':3000000000}");
        replayAfter("'key': ['b']");

        replayAfter("'key': ['a']");

        assertThat(rows()).containsExactly("(1, 1, 1)", "(2, 1, 3000000000)");
    }

    @Test
    void keyThatAnotherEngineChangesCountsToo() {
        upsert("{'a':2,'b':1,'n':3000000000}");
        store.table(TABLE)
                .updateSchema()
                .allowIncompatibleChanges()
                .requireColumn("b")
                .setIdentifierFields("b")
                .commit();

        replayAfter("'properties': {}");

        assertThat(rows()).containsExactly("(1, 1, 1)");
        assertThat(one.deadLetters(TABLE)).hasSize(1);
    }

    private void replayAfter(String declared) {
        declare("{'columns': [{'name': 'n', 'type': 'long'}], " + declared + "}");
        one.replay.run(NAME);
    }
}
