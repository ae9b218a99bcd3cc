package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.api.inspect.TableDescription;
import dev.firn.api.inspect.TableSummary;
import dev.firn.table.status.TableStatus;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeyDeclarationTest extends UpsertFixture {
    @Test
    void keyIsDeclaredOverDuplicatesOnlyIfTheNewestAreToBeKept() {
        one.append(TABLE, "{\"id\":1,\"a\":1,\"b\":1}", "{\"id\":2,\"a\":1}", "{\"id\":3,\"a\":1}");
        one.append(TABLE, "{\"id\":1,\"a\":2}", "{\"id\":1,\"a\":3}", "{\"id\":2,\"a\":2}", "{\"id\":3,\"a\":2}");
        long head = two.table(TABLE).currentSnapshot().snapshotId();

        assertThatThrownBy(() -> declare("{'key': ['id']}")).hasMessageContainingAll("4 of the rows", "keep-newest");
        assertThat(rows()).hasSize(7);
        declare(
                "{'columns': [{'name': 'id', 'type': 'long', 'required': true}], 'key': ['ID'], 'onDuplicates': 'keep-newest'}");
        assertThat(two.table(TABLE).currentSnapshot().snapshotId()).isNotEqualTo(head);
        assertThat(two.table(TABLE).schema().identifierFieldNames()).containsExactly("id");
        TableMetadata keyed = two.tables.get(NAME).refresh();
        assertThat(TableDescription.of(
                                TableSummary.of(NAME, keyed, clock.instant(), null, TableStatus.OK),
                                keyed,
                                Optional.empty())
                        .key())
                .containsExactly("id");
        patch("{'id':1,'b':9}");
        delete("{'id':2}");

        assertThat(rows()).containsExactly("(1, 3, 9)", "(3, 2, null)");
    }

    @Test
    void deletedRowsAreNoDuplicatesAndDoNotCountOnceTheKeyIsGone() {
        declare("{'columns': [{'name': 'id', 'type': 'long'}], 'key': ['id']}");
        upsert("{'id':1}", "{'id':2}");
        upsert("{'id':1}");

        declare("{'key': []}");
        assertThat(TableSummary.of(NAME, two.tables.get(NAME).refresh(), clock.instant(), null, TableStatus.OK))
                .extracting(TableSummary::rows, TableSummary::deadRows)
                .containsExactly(2L, 1L);

        declare("{'key': ['id']}");
        declare("{'key': []}");
        one.append(TABLE, id(2));
        assertThatThrownBy(() -> declare("{'key': ['id']}")).hasMessageContaining("1 of the rows");
    }

    @Test
    void patchOfAKeyWithSeveralRowsWaitsUntilTheNewestIsKept() {
        one.append(TABLE, "{\"id\":1,\"a\":1}", "{\"id\":1,\"a\":2}");
        Table table = store.table(TABLE);
        table.updateSchema()
                .allowIncompatibleChanges()
                .requireColumn("id")
                .setIdentifierFields("id")
                .commit();
        table.updateProperties().set("firn.write.mode", "upsert").commit();

        assertThat(patch("{'id':1,'b':9}").errors().get(0).reason()).contains("several rows");
        assertThat(rows()).containsExactly("(1, 1)", "(1, 2)");

        declare("{'onDuplicates': 'keep-newest'}");
        one.replay.run(NAME);
        assertThat(rows()).containsExactly("(1, 2, 9)");
    }

    @Test
    void keyIsRefusedWhileALiveRowLacksIt() {
        one.append(TABLE, "{\"n\":1}", "{\"n\":2,\"id\":2}");
        assertThatThrownBy(() -> declare("{'key': ['id']}")).hasMessageContaining("some rows have no value for it");
        assertThatThrownBy(() -> declare("{'columns': [{'name': 'new', 'type': 'int'}], 'key': ['new']}"))
                .hasMessageContaining("some rows have no value for it");
        assertThat(two.table(TABLE).schema().identifierFieldIds()).isEmpty();
    }

    @Test
    void identifierFieldsAloneChangeNothing() {
        declare(
                "{'columns': [{'name': 'id', 'type': 'long'}], 'key': ['id'], 'properties': {'firn.write.mode': 'append'}}");
        one.append(TABLE, id(1), id(1));

        assertThat(ids()).containsExactly(1L, 1L);
    }

    @Test
    void anotherKeyGetsAnotherIndex() {
        declare("{'columns': [{'name': 'a', 'type': 'int'}, {'name': 'b', 'type': 'int'}], 'key': ['a']}");
        upsert("{'a':1,'b':2}");
        upsert("{'a':2,'b':1}");
        declare("{'key': ['b']}");
        upsert("{'a':3,'b':1}");

        assertThat(rows()).containsExactly("(1, 2)", "(3, 1)");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            'key': ['nope']                                                      | Cannot find key column nope
            'key': ['x']                                                         | Cannot use double column x in a key
            'key': ['l.element']                                                 | outside lists and maps
            'properties': {'firn.write.mode': 'upsert'}                          | a table that has no key
            'key': ['id'], 'properties': {'firn.upsert.version-column': 'x'}     | Invalid firn.upsert.version-column
            'key': ['id'], 'properties': {'firn.upsert.version-column': 'nope'}  | Invalid firn.upsert.version-column""")
    void unusableKeysAreRefusedForNewAndOldTables(String declared, String message) {
        String columns =
                "{'columns': [{'name': 'id', 'type': 'long'}, {'name': 'x', 'type': 'double'}, {'name': 'l', 'type': 'list<int>'}]";
        assertThatThrownBy(() -> declare(columns + ", " + declared + "}")).hasMessageContaining(message);
        declare(columns + "}");
        assertThatThrownBy(() -> declare("{" + declared + "}")).hasMessageContaining(message);
    }

    @Test
    void versionColumnCannotBeTakenAway() {
        declare(
                "{'columns': [{'name': 'id', 'type': 'long'}, {'name': 'v', 'type': 'long'}], 'key': ['id'], 'properties': {'firn.upsert.version-column': 'v'}}");

        assertThatThrownBy(() -> declare("{'columns': [{'name': 'v', 'drop': true}]}"))
                .hasMessageContaining("version-column");
        assertThatThrownBy(() -> declare("{'columns': [{'name': 'v', 'type': 'date', 'convert': true}]}"))
                .hasMessageContaining("version-column");
    }

    @Test
    void formatVersionOneIsRefused() {
        assertThatThrownBy(
                        () -> declare(
                                "{'columns': [{'name': 'id', 'type': 'long'}], 'key': ['id'], 'properties': {'format-version': '1'}}"))
                .hasMessageContaining("format-version as 2 or 3");
    }
}
