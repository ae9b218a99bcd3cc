package dev.firn.model.schema;

import static dev.firn.testing.DecodingTable.LIMITS;
import static dev.firn.testing.DecodingTable.columns;
import static dev.firn.testing.DecodingTable.fields;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TableDefinitionTest {
    private static final List<ColumnDefinition> COLUMNS = columns(
            "id int!",
            "ts timestamptz",
            "name string",
            "price decimal(9, 2)",
            "geo struct<lat: float>",
            "tags list<int>");

    @Test
    void typesAreParsedAsPeopleTypeThem() {
        NewTable table = new TableDefinition(
                        columns("a STRUCT< `x:y` : Decimal(5,1) NOT NULL, first name: array<map<uuid,fixed(4)>> >"),
                        null,
                        null,
                        null,
                        null)
                .newTable(LIMITS);
        assertThat(fields(table.schema().asStruct()))
                .isEqualTo("a: struct<x:y: decimal(5, 1), first name: list<map<uuid, fixed[4]>>>");
        assertThat(table.schema().findField("a.x:y").isRequired()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "a varchar",
                "a variant",
                "a decimal(39, 0)",
                "a decimal(2, 3)",
                "a fixed[0]",
                "a struct<>",
                "a list<int",
                "a int int",
                "a struct<b: int, B: int>",
                "a timestamp_ns",
                "a int;A int",
                "a.b int;a struct<b: int>",
                "_pos long",
                " int"
            })
    void unsoundColumnsAreInvalid(String declared) {
        assertThatThrownBy(() ->
                        new TableDefinition(columns(declared.split(";")), null, null, null, null).newTable(LIMITS))
                .isInstanceOf(InvalidDeclarationException.class);
    }

    @Test
    void typeMayNestAsDeepAsARecord() {
        assertThat(new TableDefinition(lists(63), null, null, null, null)
                        .newTable(LIMITS)
                        .schema()
                        .highestFieldId())
                .isEqualTo(64);
        assertThatThrownBy(() -> new TableDefinition(lists(64), null, null, null, null).newTable(LIMITS))
                .hasMessageContaining("firn.limits.depth");
    }

    private static List<ColumnDefinition> lists(int depth) {
        return columns("a " + "list<".repeat(depth) + "int" + ">".repeat(depth));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            name | identity
            identity(geo.lat) | identity
            YEAR( ts ) | year
            month(ts) | month
            days(TS) | day
            hour(ts) | hour
            bucket(16, id) | bucket[16]
            truncate(4,name) | truncate[4]
            void(price) | void
            """)
    void everyTransformCanBeDeclaredAtOnceOrLater(String term, String transform) {
        Table created = create(new TableDefinition(COLUMNS, List.of(term), null, null, null));
        Table changed = change(create(), new TableDefinition(null, List.of(term), null, null, null));
        assertThat(transforms(created)).containsExactly(transform);
        assertThat(transforms(changed)).containsExactly(transform);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "nope",
                "day(name)",
                "week(ts)",
                "bucket(id)",
                "bucket(0, id)",
                "day(3, ts)",
                "geo",
                "tags.element",
                "day(ts);hour(ts)",
                ""
            })
    void unsoundPartitioningIsInvalid(String terms) {
        assertThatThrownBy(() ->
                        new TableDefinition(COLUMNS, List.of(terms.split(";")), null, null, null).newTable(LIMITS))
                .isInstanceOf(InvalidDeclarationException.class)
                .hasMessageStartingWith("Cannot partition by");
    }

    @ParameterizedTest
    @ValueSource(strings = {"1", "2"})
    void partitioningIsReplacedOnlyWhenGiven(String version) {
        Table table = create(new TableDefinition(
                COLUMNS, List.of("day(ts)", "bucket(4, id)"), null, null, Map.of("format-version", version)));
        change(table, new TableDefinition(null, List.of("hour(ts)", "bucket(8, id)"), null, null, null));
        change(table, new TableDefinition(columns("more int"), null, null, null, null));
        assertThat(transforms(table)).filteredOn(name -> !name.equals("void")).containsExactly("hour", "bucket[8]");
        assertThat(change(table, new TableDefinition(null, List.of(), null, null, null))
                        .spec()
                        .isUnpartitioned())
                .isTrue();
    }

    @Test
    void columnsAreAddedAndWidenedAtEveryLevel() {
        Table table = change(
                create(),
                new TableDefinition(
                        columns(
                                "ID long",
                                "price decimal(12, 2)",
                                "geo struct<lat: double, lon: double>",
                                "geo.alt int",
                                "tags list<long>",
                                "k8s.pod string"),
                        null,
                        null,
                        null,
                        null));
        assertThat(fields(table.schema().asStruct()))
                .isEqualTo("id: long, ts: timestamptz, name: string, price: decimal(12, 2),"
                        + " geo: struct<lat: double, lon: double, alt: int>, tags: list<long>, k8s.pod: string");
        assertThat(table.schema().findField("id").isRequired()).isTrue();

        change(
                table,
                new TableDefinition(
                        List.of(new ColumnDefinition("id", null, false, null, "The key", null, null)),
                        null,
                        null,
                        null,
                        null));
        assertThat(table.schema().findField("id")).extracting("optional", "doc").containsExactly(true, "The key");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "id double",
                "price decimal(9, 3)",
                "geo string",
                "name list<int>",
                "name string!",
                "new int!",
                "geo struct<lat: float not null>"
            })
    void whatIcebergCannotChangeIsIncompatible(String column) {
        assertThatThrownBy(() -> new TableDefinition(columns(column), null, null, null, null).applyTo(create(), LIMITS))
                .isInstanceOf(IncompatibleDeclarationException.class);
    }

    @Test
    void newNamesMustFitBesideThoseOfTheTable() {
        Table table = create(
                new TableDefinition(columns("a-b int", "x.y int", "ts date"), List.of("day(ts)"), null, null, null));
        for (String column : List.of("a_x2Db int", "X struct<Y: int>", "ts_day int")) {
            assertThatThrownBy(
                            () -> new TableDefinition(columns(column), null, null, null, null).applyTo(table, LIMITS))
                    .isInstanceOf(IncompatibleDeclarationException.class);
        }
    }

    @Test
    void columnIsReplacedUnderItsNameInOneDeclaration() {
        TableDefinition declaration = new TableDefinition(
                List.of(rename("id", "old_id", "long"), columns("id double").get(0)), null, null, null, null);
        Table table = change(create(), declaration);
        assertThat(table.schema().findColumnName(1)).isEqualTo("old_id");
        assertThat(table.schema().findType("old_id")).hasToString("long");
        assertThat(table.schema().findType("id")).hasToString("double");
        assertThat(fields(create(declaration).schema().asStruct())).isEqualTo("old_id: long, id: double");
    }

    @Test
    void namesCanBeSwappedAndNestedOnesChanged() {
        Table table = change(
                create(),
                new TableDefinition(
                        List.of(
                                rename("id", "name", null),
                                rename("name", "id", null),
                                rename("geo.lat", "geo.y", null),
                                rename("ts", "TS", null)),
                        null,
                        null,
                        null,
                        null));
        assertThat(fields(table.schema().asStruct()))
                .startsWith("name: int, TS: timestamptz, id: string")
                .contains("struct<y: float>");
    }

    @ParameterizedTest
    @CsvSource({"id, name, has that name", "missing, other, neither column", "geo.lat, lat, stays in its struct"})
    void impossibleRenameIsIncompatible(String from, String to, String reason) {
        assertThatThrownBy(() -> new TableDefinition(List.of(rename(from, to, null)), null, null, null, null)
                        .applyTo(create(), LIMITS))
                .isInstanceOf(IncompatibleDeclarationException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void propertiesAreSetAndRemoved() {
        Map<String, String> properties = Map.of(
                "team", "growth",
                "firn.idempotency.window", "PT2H",
                "write.metadata.metrics.column.at", "full",
                "format-version", "3");
        Table table = change(create(), new TableDefinition(columns("at timestamp_ns"), null, null, null, properties));
        assertThat(TableUtil.formatVersion(table)).isEqualTo(3);
        change(table, new TableDefinition(null, null, null, null, Collections.singletonMap("team", null)));
        assertThat(table.properties())
                .containsEntry("firn.idempotency.window", "PT2H")
                .doesNotContainKey("team");

        assertThatThrownBy(
                        () -> change(table, new TableDefinition(null, null, null, null, Map.of("format-version", "2"))))
                .isInstanceOf(IncompatibleDeclarationException.class);
    }

    @ParameterizedTest
    @CsvSource({
        "write.data.path, /tmp/x",
        "write.metadata.path, /tmp/x",
        "write.location-provider.impl, a.B",
        "io-impl, a.B",
        "location, /tmp/x",
        "metadata_location, /tmp/x",
        "schema.name-mapping.default, []",
        "encryption.key-id, k",
        "s3.endpoint, x",
        "uuid, x",
        "firn.state.position, 1",
        "Firn.State.position, 1",
        "firn.schema.evolutoin, add",
        "firn.schema.evolution, sometimes",
        "firn.timestamp.epoch-unit, days",
        "firn.idempotency.window, 60",
        "firn.idempotency.window, -1h",
        "firn.idempotency.max-keys, 0",
        "firn.history.max-snapshots, many",
        "firn.maintenance.enabled, yes",
        "format-version, 4",
        "write.parquet.compression-codec, zip",
        "write.target-file-size-bytes, 1MB",
        "write.metadata.metrics.default, truncate(0)",
        "write.format.default, orc"
    })
    void propertyThatCouldDoHarmIsInvalid(String key, String value) {
        TableDefinition declaration = new TableDefinition(null, null, null, null, Map.of(key, value));
        assertThatThrownBy(() -> declaration.newTable(LIMITS))
                .isInstanceOf(InvalidDeclarationException.class)
                .hasMessageContaining(key);
        assertThatThrownBy(() -> declaration.applyTo(create(), LIMITS)).isInstanceOf(InvalidDeclarationException.class);
    }

    private static ColumnDefinition rename(String from, String to, String type) {
        return new ColumnDefinition(to, type, null, from, null, null, null);
    }

    private static List<String> transforms(Table table) {
        return table.spec().fields().stream()
                .map(field -> field.transform().toString())
                .toList();
    }

    private static Table create() {
        return create(new TableDefinition(COLUMNS, null, null, null, null));
    }

    private static Table create(TableDefinition declaration) {
        InMemoryCatalog catalog = new InMemoryCatalog();
        catalog.initialize("test", Map.of());
        catalog.createNamespace(Namespace.of("shop"));
        NewTable declared = declaration.newTable(LIMITS);
        Table table = catalog.createTable(
                TableIdentifier.of("shop", "orders"), declared.schema(), declared.spec(), declared.properties());
        assertChangesNothing(table, declaration);
        return table;
    }

    private static Table change(Table table, TableDefinition declaration) {
        declaration.applyTo(table, LIMITS);
        assertChangesNothing(table, declaration);
        return table;
    }

    private static void assertChangesNothing(Table table, TableDefinition declaration) {
        TableMetadata before = ((HasTableOperations) table).operations().refresh();
        declaration.applyTo(table, LIMITS);
        assertThat(((HasTableOperations) table).operations().refresh()).isSameAs(before);
    }
}
