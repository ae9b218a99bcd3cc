package dev.firn.ingest.declaration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;

class TableTemplateTest extends TwoReplicas {
    private static final String[] EVENTS = {
        "[0].tables=web.*, shop.or*",
        "[0].columns[0].name=id",
        "[0].columns[0].type=int",
        "[0].columns[0].required=true",
        "[0].columns[1].name=ts",
        "[0].columns[1].type=timestamptz",
        "[0].partition-by=day(ts), bucket(4, id)",
        "[0].sort-by=ts desc",
        "[0].properties.team.owner_id=7",
        "[1].tables=shop.*",
        "[1].columns[0].name=id",
        "[1].columns[0].type=string",
        "[1].key=id"
    };

    @Test
    void firstTemplateThatMatchesDeclaresTheTableAndRecordsAddTheRest() {
        try (Replica replica = start(EVENTS)) {
            IngestResult result =
                    replica.append(TABLE, "{\"id\":1,\"ts\":1700000000,\"geo\":{\"lat\":1.5}}", "{\"ts\":1}");

            assertThat(List.of(result.accepted(), result.rejected())).containsExactly(1, 1);
            assertThat(result.addedColumns()).contains("geo").doesNotContain("id", "ts");
        }
        Table table = two.table(TABLE);
        assertThat(table.schema().findType("id")).isEqualTo(Types.IntegerType.get());
        assertThat(table.spec().fields())
                .extracting(field -> field.transform().toString())
                .containsExactly("day", "bucket[4]");
        assertThat(table.sortOrder().fields()).singleElement().matches(field -> field.sourceId() == 2);
        assertThat(table.properties())
                .containsEntry("team.owner_id", "7")
                .containsEntry("firn.auto-created", "true")
                .containsEntry("firn.state.inferred-columns", "3-4");
        assertThat(two.table(NAME.deadLetters().toString()).spec().isUnpartitioned())
                .isTrue();
    }

    @Test
    void keyOfATemplateMakesAnUpsertTable() {
        try (Replica replica = start(EVENTS)) {
            replica.append("shop.users", "{\"id\":\"a\"}");
        }

        assertThat(two.table("shop.users").schema().identifierFieldNames()).containsExactly("id");
        assertThat(two.table("shop.users").properties()).containsEntry(FirnTableProperties.WRITE_MODE, "upsert");
    }

    @Test
    void declaredAndUnmatchedTablesGetNoTemplate() {
        try (Replica replica = start(EVENTS)) {
            replica.declare(TABLE, "{}");
            replica.append(TABLE, id(1));
            replica.append("other.rows", id(1));
        }

        assertThat(List.of(two.table(TABLE), two.table("other.rows")))
                .allSatisfy(table -> assertThat(table.schema().columns()).hasSize(1));
    }

    @Test
    void strictRequestIsJudgedByTheTemplateBeforeItsTableIsCreated() {
        try (Replica replica = start(EVENTS)) {
            assertThatThrownBy(() -> Replica.await(
                            replica.submit(TABLE, Replica.Mode.STRICT_REQUEST, null, List.of(), "{\"id\":\"text\"}")))
                    .isInstanceOf(BatchRejectedException.class);
        }

        assertThat(two.tables.list()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "[1].tables=users | Invalid tables [users]",
                "[1].columns[0].type=strng | strng",
                "[1].partition-by=day(absent) | absent",
                "[1].sort-by=absent | absent",
                "[1].key=absent | key column absent",
                "[1].properties.write.data.path=/etc | write.data.path",
                "[1].properties.firn.auto-created=false | firn.auto-created"
            })
    void badTemplateStopsTheStartWithItsCause(String setting, String cause) {
        String[] settings = Stream.concat(Stream.of(EVENTS), Stream.of(setting)).toArray(String[]::new);

        assertThatThrownBy(() -> start(settings)).hasMessageContainingAll("Invalid firn.templates[1]", cause);
    }

    private Replica start(String... settings) {
        MapConfigurationPropertySource source = new MapConfigurationPropertySource();
        for (String setting : settings) {
            source.put("firn.templates" + setting.split("=")[0], setting.split("=")[1]);
        }
        IngestSettings bound = new Binder(source).bindOrCreate("firn", IngestSettings.class);
        return new Replica(store.store(), clock, Replica.UNPACED, Replica.LIMITS, ThreadPools.writer(), bound);
    }
}
