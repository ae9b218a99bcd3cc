package dev.firn.ingest.mirror;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.debezium.SourceColumn;
import dev.firn.record.debezium.SourceColumn.OldRows;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.debezium.SourceSchema;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** A mirror whose source gets another key, and one that starts again from a new snapshot. */
class KeyMigrationsTest extends MigrationFixture {
    @Test
    void keyThatGainsAColumnStopsUntilItIsAccepted() {
        send(BARE.row(1, 1));
        Event tenant = new Source("id int32!", "tenant int32! 1")
                .keyedBy("id", "tenant")
                .row(2, 1, 2);

        String reason = refused(tenant);
        assertThat(reason).contains("the message key has columns id, tenant while the table's key has column id");
        goOn(reason);
        send(tenant);

        assertThat(rows()).containsExactly("id=1, tenant=1", "id=1, tenant=2");
        assertThat(refused(BARE.row(1, 7))).doesNotContain("/migration").contains("/resync");
    }

    @Test
    void tombstoneWithAnotherKeyStopsUnlessTheKeyDiffersOnPurpose() {
        send(NAMED.row(1, 1, "ann"));
        Event tombstone = new Event("{'id':1,'name':'bob'}", null);

        assertThat(refused(tombstone)).contains(FirnTableProperties.CHECK_KEY);
        assertThat(rows()).hasSize(1);
        two.declare(TABLE, "{\"properties\": {\"firn.debezium.check-key\": \"false\"}}");
        send(tombstone);

        assertThat(rows()).isEmpty();
    }

    @Test
    void lateEventFromAnotherPartitionStopsIfTheKeyHasAnotherTypeSince() {
        send(BARE.row(1, 1));
        SourceSchema narrow = SourceSchema.of(List.of(new SourceColumn("id", "int", OldRows.UNKNOWN, null)));
        SourceSchema wide = SourceSchema.of(List.of(new SourceColumn("id", "long", OldRows.UNKNOWN, null)));
        BatchMigrations batch = new BatchMigrations(two.migrations, NAME);
        List<SchemaRun> runs = List.of(run(wide, "-1:5:-1:0:0"), run(narrow, "-1:3:-1:1:0"));

        batch.advance(two.tables.get(NAME).refresh(), runs);

        assertThatThrownBy(() -> batch.advance(two.tables.get(NAME).refresh(), runs))
                .hasMessageContainingAll("has come late", "/resync");
    }

    @Test
    void formerSchemaOfTheSameMillisecondInAnotherPartitionIsLate() {
        send(BARE.row(0, 1));
        SourceColumn id = new SourceColumn("id", "int", OldRows.UNKNOWN, null);
        SourceSchema bare = SourceSchema.of(List.of(id));
        SourceSchema named = SourceSchema.of(List.of(id, new SourceColumn("name", "string", OldRows.NULL, null)));
        new BatchMigrations(two.migrations, NAME)
                .advance(two.tables.get(NAME).refresh(), List.of(run(named, "-1:-1:7:0:0")));

        assertThat(new BatchMigrations(two.migrations, NAME)
                        .areFollowedBy(two.tables.get(NAME).refresh(), List.of(run(bare, "-1:-1:7:1:0"))))
                .isTrue();
    }

    @Test
    void renamedKeyColumnKeepsItsRows() {
        send(NAMED.row(1, 1, "ann"));
        Event renamed = new Source("user_id int32!", "name string").row(2, 1, "anna");

        goOn(refused(renamed));
        send(renamed);

        assertThat(rows()).containsExactly("user_id=1, name=anna");
    }

    @Test
    void resyncTakesOnTheNewColumnsAndKeyAndPassesOverOlderEvents() {
        Source old = new Source("id int32!", "zip string", "born Date");
        Source rebuilt = new Source("code string!", "zip int32");
        send(old.row(1, 1, "01234", 1), old.row(2, 2, "99999", 2));
        Matcher from = Pattern.compile("\"from\":\"([^\"]+)\"").matcher(refused(rebuilt.row(5, "c", 777)));
        assertThat(from.find()).isTrue();

        two.migrations.restart(NAME, SourcePosition.parse(from.group(1)));
        send(old.row(3, 3, "5", 3));
        send(rebuilt.row(5, "c", 777), old.row(4, 4, "6", 4), rebuilt.row(9, "a", 1234));

        assertThat(rows()).containsExactly("code=a, zip=1234", "code=c, zip=777");
        assertThat(types()).isEqualTo("code: string, zip: int");
        assertThat(two.table(TABLE).schema().identifierFieldNames()).containsExactly("code");
        assertThat(two.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void resyncWithoutMessageKeysGivesTheKeyItsNewType() {
        two.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}], \"key\": [\"id\"]}");
        send(new Event(null, BARE.row(1, 1).value()));
        Event text = new Event(null, new Source("id string!").row(2, "a").value());
        refused(text);

        two.migrations.restart(NAME, SourcePosition.UNKNOWN);
        send(text, text);

        assertThat(rows()).containsExactly("id=a");
    }

    @Test
    void updateWithAnotherKeyMovesItsRowUnlessItIsBad() {
        String update = "{'op':'u','before':{'id':%d,'n':1},'after':{'id':%d,'n':%s}}";
        send(new Event("{'id':1}", "{'op':'c','after':{'id':1,'n':1}}"));

        send(new Event(null, update.formatted(1, 2, 5)), new Event(null, update.formatted(2, 3, "'bad'")));

        assertThat(rows()).containsExactly("id=2, n=5");
        assertThat(two.deadLetters(TABLE)).hasSize(1);
    }

    @Test
    void resyncWaitsForTheOwnerIfAKeyColumnHasGoneAndNoMessageKeySaysMore() {
        send(NAMED.row(1, 1, "ann"));
        Event rekeyed = new Event(
                null,
                new Source("code string!", "name string").row(2, "a", "bob").value());
        two.migrations.restart(NAME, SourcePosition.UNKNOWN);

        assertThat(refused(rekeyed)).contains("the events lack column id of the table's key");
    }

    private static SchemaRun run(SourceSchema schema, String position) {
        return new SchemaRun(schema, Set.of("id"), SourcePosition.parse(position), SourcePosition.parse(position));
    }
}
