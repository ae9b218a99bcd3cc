package dev.firn.api.restcatalog;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.storage.durability.LocalFileIO;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.GenericStatisticsFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.BadRequestException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.mapping.MappingUtil;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.io.LocalOutputFile;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The writes that would reach beyond a caller's rights, or a table's own files. */
class RefusedWritesTest extends WritableCatalogFixture {
    @Test
    void writesNeedTheAdminScopeOnEachTableThatTheyName() throws IOException {
        TableIdentifier own = TableIdentifier.of("web", "team_a");
        TableIdentifier secret = TableIdentifier.of("web", "secret");
        try (RESTCatalog team = client(TEAM);
                RESTCatalog producer = client(PRODUCER)) {
            team.createTable(own, SCHEMA);
            assertThat(Stream.<ThrowingCallable>of(
                            () -> team.createTable(TableIdentifier.of("web", "other"), SCHEMA),
                            () -> team.renameTable(own, TableIdentifier.of("web", "other")),
                            () -> team.renameTable(secret, TableIdentifier.of("web", "team_b")),
                            () -> team.dropTable(secret),
                            () -> team.createNamespace(Namespace.of("team")),
                            () -> team.dropNamespace(Namespace.of("web")),
                            () -> team.setProperties(Namespace.of("web"), Collections.singletonMap("a", "b")),
                            () -> producer.loadTable(own)
                                    .updateProperties()
                                    .set("a", "b")
                                    .commit(),
                            () -> producer.dropTable(own)))
                    .allSatisfy(write -> assertThatThrownBy(write).isInstanceOf(ForbiddenException.class));
        }
        json(
                firn.send("POST", "/iceberg/v1/namespaces/web/tables/secret", "{}", "Authorization", "Bearer " + TEAM),
                403);
        json(firn.send("DELETE", "/v1/tables/web.secret", "", "Authorization", "Bearer " + PRODUCER), 403);
    }

    @Test
    void deadLettersThatWereSetAsideKeepTheRightsOfTheirTable() {
        String withBadRecord = "{\"id\": 1}\n[2]";
        post("app.orders_20240101", withBadRecord);
        post("app.orders", withBadRecord);
        String aside =
                "orders_%.8s__dead_letters".formatted(firn.table("app.orders").uuid());
        firn.bean(Catalog.class).dropTable(TableIdentifier.of("app", "orders"), false);
        post("app.orders", withBadRecord);

        assertThat(List.of("/v1/tables/app.%s/records", "/iceberg/v1/namespaces/app/tables/%s"))
                .allSatisfy(route -> {
                    json(firn.send("GET", route.formatted(aside), "", "Authorization", "Bearer " + DAYS), 403);
                    json(firn.send("GET", route.formatted(aside), "", "Authorization", "Bearer " + ORDERS), 200);
                });
        assertThat(json(
                                firn.send(
                                        "GET",
                                        "/iceberg/v1/namespaces/app/tables",
                                        "",
                                        "Authorization",
                                        "Bearer " + DAYS),
                                200)
                        .findValuesAsString("name"))
                .containsExactlyInAnyOrder("orders_20240101", "orders_20240101__dead_letters");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"action": "set-properties", "updates": {"firn.state.commit": "1"}}               | Firn's own
            {"action": "remove-properties", "removals": ["firn.state.commit"]}                | Firn's own
            {"action": "set-properties", "updates": {"my.password": "x"}}                     | credential
            {"action": "set-properties", "updates": {"write.data.path": "/elsewhere"}}        | reserved
            {"action": "set-properties", "updates": {"write.metadata.path": "/elsewhere"}}    | reserved
            {"action": "set-properties", "updates": {"write.location-provider.impl": "a.B"}}  | reserved
            {"action": "set-properties", "updates": {"s3.endpoint": "x"}}                     | reserved
            {"action": "set-properties", "updates": {"commit.retry.num-retries": "many"}}     | whole number
            {"action": "set-properties", "updates": {"schema.name-mapping.default": "["}}     | specification
            {"action": "set-properties", "updates": {"firn.write.mode": "upsert"}}            | has no key
            {"action": "set-properties", "updates": {"firn.retention.age": "1d"}}             | set or remove both
            {"action": "remove-properties", "removals": ["firn.auto-created"]}                | reserved
            {"action": "set-location", "location": "/elsewhere"}                              | location or UUID
            {"action": "assign-uuid", "uuid": "2cc52516-5e73-41f2-b139-545d41a4e151"}         | location or UUID
            {"action": "upgrade-format-version", "format-version": 4}                         | use 1 to 3
            {"action": "set-default-spec", "spec-id": 9}                                      | Invalid updates
            {"action": "remove-encryption-key", "key-id": "a"}                                | encryption
            {"action": "explode"}                                                             | Invalid body
            {"action": "add-snapshot", "snapshot": {"snapshot-id": 1, "sequence-number": 9, "timestamp-ms": 1, "manifests": []}} | manifest list
            {"action": "add-snapshot", "snapshot": {"snapshot-id": 1, "sequence-number": 9, "timestamp-ms": 1, "manifest-list": "x", "summary": {"operation": "append", "firn.commit": "1"}}} | Firn's own
            """)
    void updateIsRefused(String update, String reason) {
        Map<String, String> before = firn.table("web.secret").properties();

        HttpResponse<String> reply = send(
                "POST",
                "/iceberg/v1/namespaces/web/tables/secret",
                "{\"requirements\": [], \"updates\": [" + update + "]}");

        assertThat(json(reply, 400).at("/error/message").stringValue()).contains(reason);
        assertThat(firn.table("web.secret").properties()).isEqualTo(before);
    }

    @Test
    void newTableNeedsAFolderOfItsOwnInItsNamespace() {
        String web = "file://" + directory.resolve("warehouse/web");
        TableIdentifier name = TableIdentifier.of("web", "placed");
        post("web.placed", "{\"id\": 1}");
        engine.dropTable(name, false);
        firn.bean(Catalog.class)
                .buildTable(TableIdentifier.of("web", "nested"), SCHEMA)
                .withProperty("write.data.path", web + "/placed-00000001/in")
                .create();
        assertThat(List.of(
                        "file://" + directory.resolve("outside"),
                        web,
                        web + "/secret",
                        web + "/secret/data",
                        web + "/placed",
                        web + "/placed-00000001",
                        web + "/future",
                        web + "/../billing",
                        web + "/..",
                        "file://" + directory.resolve("warehouse/billing")))
                .allSatisfy(location -> {
                    assertThatThrownBy(() -> engine.buildTable(name, SCHEMA)
                                    .withLocation(location)
                                    .create())
                            .isInstanceOf(BadRequestException.class)
                            .hasMessageContaining("Cannot create a table at");
                    assertThat(json(commitNew("placed", UUID.randomUUID(), location), 400)
                                    .toString())
                            .contains("Cannot create a table at");
                });
        assertThat(json(commitNew("placed", firn.table("web.secret").uuid(), web + "/placed-00000002"), 400)
                        .toString())
                .contains("UUID of another");
        assertThat(directory.resolve("outside")).doesNotExist();

        json(commitNew("placed", UUID.randomUUID(), web + "/placed-00000002"), 200);
    }

    @Test
    void namesAndPropertiesOfNewTablesAndNamespacesAreChecked() {
        assertThat(Stream.<ThrowingCallable>of(
                        () -> engine.createTable(TableIdentifier.of("web", "a__dead_letters"), SCHEMA),
                        () -> engine.createTable(TableIdentifier.of("web", "a.b"), SCHEMA),
                        () -> engine.createTable(TableIdentifier.of("web", "../a"), SCHEMA),
                        () -> engine.renameTable(
                                TableIdentifier.of("web", "secret"), TableIdentifier.of("web", "a__dead_letters")),
                        () -> engine.createTable(
                                TableIdentifier.of("web", "a"), SCHEMA, null, Map.of("firn.state.owner", "x")),
                        () -> engine.createTable(
                                TableIdentifier.of("web", "a"), SCHEMA, null, Map.of("write.data.path", "/x")),
                        () -> engine.createTable(
                                TableIdentifier.of("web", "a"), SCHEMA, null, Map.of("firn.write.mode", "upsert")),
                        () -> engine.createNamespace(Namespace.of("web", "secret")),
                        () -> engine.createNamespace(Namespace.of("a"), Collections.singletonMap("location", "/x")),
                        () -> engine.setProperties(Namespace.of("web"), Collections.singletonMap("location", "/x"))))
                .allSatisfy(write -> assertThatThrownBy(write).isInstanceOf(BadRequestException.class));
        json(
                send("POST", "/iceberg/v1/namespaces/web/register", "{\"name\": \"a\", \"metadata-location\": \"x\"}"),
                403);
        json(send("POST", "/iceberg/v1/namespaces", "null"), 400);
        json(send("POST", "/iceberg/v1/namespaces", " ".repeat((2 << 20) + 1)), 413);
    }

    @Test
    void newTableKeepsEnginesTuningAndDropsTheirConnectionSettings() {
        Map<String, String> tuning = Map.of(
                "connector", "iceberg",
                "catalog-type", "rest",
                "write.parquet.row-group-limit", "1000",
                "write.parquet.row-group-size", "1000",
                "write.parquet.row-groups-per-file", "1",
                "write.delete.parquet.compression-codec", "zstd",
                "commit.status-check.num-retries", "5");
        Map<String, String> connection = Map.of(
                "uri", "http://127.0.0.1:8080/iceberg",
                "warehouse", "/elsewhere",
                "token", "s3cret",
                "io-impl", "a.B",
                "s3.secret-access-key", "s3cret");

        engine.buildTable(TableIdentifier.of("web", "flink"), SCHEMA)
                .withProperties(tuning)
                .withProperties(connection)
                .create();
        engine.buildTable(TableIdentifier.of("web", "staged"), SCHEMA)
                .withProperties(tuning)
                .withProperties(connection)
                .createTransaction()
                .commitTransaction();

        assertThat(List.of("web.flink", "web.staged")).allSatisfy(table -> {
            post(table, "{\"id\": 1}");
            assertThat(firn.table(table).properties())
                    .containsAllEntriesOf(tuning)
                    .doesNotContainKeys(connection.keySet().toArray(String[]::new));
        });
    }

    @Test
    void propertyOfAColumnIsNoSecretWhateverTheColumnsName() {
        TableIdentifier name = TableIdentifier.of("web", "logins");
        Map<String, String> ofColumns = Map.of(
                "write.metadata.metrics.column.password", "none",
                "write.parquet.bloom-filter-enabled.column.user.api_key", "false");
        Schema schema = new Schema(
                Types.NestedField.optional(1, "password", Types.StringType.get()),
                Types.NestedField.optional(
                        2,
                        "user",
                        Types.StructType.of(Types.NestedField.optional(3, "api_key", Types.StringType.get()))));

        engine.createTable(name, schema, null, ofColumns);

        assertThat(engine.loadTable(name).properties()).containsAllEntriesOf(ofColumns);
    }

    @Test
    void commitMayNameNoFileOutsideItsTable() throws IOException {
        Table secret = firn.table("web.secret");
        DataFile theirs = secret.newScan().planFiles().iterator().next().file();
        Table table = engine.createTable(TableIdentifier.of("web", "thief"), SCHEMA);
        table.newAppend().appendFile(write(table, 1)).commit();
        Path link = Files.createSymbolicLink(
                LocalFileIO.path(table.location() + "/data/link.parquet"), LocalFileIO.path(theirs.location()));
        String dotted =
                table.location() + "/../secret/data/" + link.toRealPath().getFileName();
        long head = table.currentSnapshot().snapshotId();
        Transaction staged =
                engine.buildTable(TableIdentifier.of("web", "thief2"), SCHEMA).createTransaction();
        staged.newAppend().appendFile(theirs).commit();

        assertThat(Stream.<ThrowingCallable>of(
                        () -> table.newAppend().appendFile(theirs).commit(),
                        () -> table.newAppend().appendFile(theirs).stageOnly().commit(),
                        () -> table.newAppend().appendFile(at(theirs, dotted)).commit(),
                        () -> table.newAppend()
                                .appendFile(at(theirs, link.toString()))
                                .commit(),
                        () -> table.newRowDelta()
                                .addDeletes(FileMetadata.deleteFileBuilder(table.spec())
                                        .ofPositionDeletes()
                                        .withPath(theirs.location())
                                        .withFileSizeInBytes(1)
                                        .withRecordCount(1)
                                        .build())
                                .commit(),
                        () -> table.updateStatistics()
                                .setStatistics(new GenericStatisticsFile(head, theirs.location(), 1, 1, List.of()))
                                .commit(),
                        staged::commitTransaction))
                .allSatisfy(write -> assertThatThrownBy(write).hasMessageContaining("outside the table's location"));

        // Another table's manifest list, and a copy of it, which names that table's manifests.
        String list = secret.currentSnapshot().manifestListLocation();
        Path copy = Files.copy(LocalFileIO.path(list), LocalFileIO.path(table.location() + "/metadata/copy.avro"));
        assertThat(addSnapshot("thief", list)).contains("outside the table's location");
        assertThat(addSnapshot("thief", copy.toString())).contains("outside the table's location");
        assertThat(addSnapshot("thief", copy + ".absent")).contains("Cannot find");
        assertThat(addSnapshot("thief", Files.writeString(copy, "no Avro").toString()))
                .contains("Invalid manifest");
        assertThat(firn.table("web.thief").snapshots()).hasSize(1);
    }

    @Test
    void manifestOrListThatIsCutOffOrInflatesTooFarIsRefused() throws IOException {
        Table table = engine.createTable(TableIdentifier.of("web", "damaged"), SCHEMA);
        Snapshot snapshot = table.newAppend().appendFile(write(table, 1)).apply();
        String list = snapshot.manifestListLocation();
        Path manifest =
                LocalFileIO.path(snapshot.allManifests(table.io()).get(0).path());
        byte[] whole = Files.readAllBytes(manifest);

        Files.write(manifest, Arrays.copyOf(whole, whole.length - 20));
        assertThat(addSnapshot("damaged", list)).contains("Invalid manifest");
        writeZeros(manifest, 33);
        assertThat(addSnapshot("damaged", list)).contains("over 32 MB");
        writeZeros(LocalFileIO.path(list), 17);
        assertThat(addSnapshot("damaged", list)).contains("over 16 MB");
    }

    @Test
    void linkDoesNotMakeAnotherFolderTheTables() throws IOException {
        Table secret = firn.table("web.secret");
        DataFile theirs = secret.newScan().planFiles().iterator().next().file();
        Table table = engine.createTable(TableIdentifier.of("web", "linked"), SCHEMA);
        Files.createSymbolicLink(
                LocalFileIO.path(table.location() + "/data"), LocalFileIO.path(secret.location() + "/data"));
        Path folder = Files.createSymbolicLink(
                directory.resolve("warehouse/web/away"), Files.createDirectory(directory.resolve("away")));

        assertThatThrownBy(() -> table.newAppend().appendFile(theirs).commit())
                .hasMessageContaining("outside the table's location");
        json(commitNew("away", UUID.randomUUID(), "file://" + folder), 400);
        engine.createTable(TableIdentifier.of("web", "away"), SCHEMA);
        assertThat(directory.resolve("away")).isEmptyDirectory();
    }

    @Test
    void filesThatATableHasImportedMayBeListedAgain() throws IOException {
        Table table = engine.createTable(TableIdentifier.of("web", "imports"), SCHEMA);
        DataFile imported =
                firn.table("web.secret").newScan().planFiles().iterator().next().file();
        DataFile own = write(table, 1);
        firn.table("web.imports")
                .newAppend()
                .appendFile(imported)
                .appendFile(own)
                .commit();

        table.newDelete().deleteFile(own).commit();

        assertThat(ids("web.imports")).containsExactly(42L);
    }

    private static HttpResponse<String> commitNew(String table, UUID uuid, String location) {
        return send("POST", "/iceberg/v1/namespaces/web/tables/" + table, """
                {"requirements": [{"type": "assert-create"}], "updates": [
                  {"action": "assign-uuid", "uuid": "%s"},
                  {"action": "add-schema", "schema": %s}, {"action": "set-current-schema", "schema-id": -1},
                  {"action": "add-spec", "spec": {"spec-id": 0, "fields": []}}, {"action": "set-default-spec", "spec-id": -1},
                  {"action": "add-sort-order", "sort-order": {"order-id": 0, "fields": []}},
                  {"action": "set-default-sort-order", "sort-order-id": -1},
                  {"action": "set-location", "location": "%s"}]}
                """.formatted(
                        uuid, SchemaParser.toJson(SCHEMA), location));
    }

    /** The reason for which a snapshot with this manifest list is refused. */
    private static String addSnapshot(String table, String manifestList) {
        String body = """
                {"requirements": [], "updates": [{"action": "add-snapshot",
                  "snapshot": {"snapshot-id": 1, "sequence-number": 9, "timestamp-ms": 1, "manifest-list": "%s"}}]}
                """.formatted(manifestList);
        return json(send("POST", "/iceberg/v1/namespaces/web/tables/" + table, body), 400)
                .at("/error/message")
                .stringValue();
    }

    private static void writeZeros(Path file, int megabytes) throws IOException {
        try (DataFileWriter<Object> writer = new DataFileWriter<>(new GenericDatumWriter<>())) {
            writer.setCodec(CodecFactory.deflateCodec(1))
                    .create(SchemaBuilder.builder().bytesType(), file.toFile())
                    .append(ByteBuffer.allocate(megabytes << 20));
        }
    }

    private static DataFile at(DataFile file, String location) {
        return DataFiles.builder(PartitionSpec.unpartitioned())
                .copy(file)
                .withPath(location)
                .build();
    }

    @Test
    void fileWithoutIdsIsRefusedOnceItsColumnsNameIsReused() throws IOException {
        Table table = engine.buildTable(TableIdentifier.of("web", "mapped"), SCHEMA)
                .withProperties(Map.of(
                        TableProperties.DEFAULT_NAME_MAPPING,
                        NameMappingParser.toJson(MappingUtil.create(SCHEMA)),
                        TableProperties.MANIFEST_MIN_MERGE_COUNT,
                        "2"))
                .create();
        table.newAppend().appendFile(withoutIds(table, "id")).commit();
        send("PUT", "/v1/tables/web.mapped", "{\"columns\": [{\"name\": \"old\", \"renamedFrom\": \"id\"}]}");
        post("web.mapped", "{\"id\": 2}");
        table.refresh();

        DataFile misread = withoutIds(table, "id");
        assertThatThrownBy(() -> table.newAppend().appendFile(misread).commit())
                .isInstanceOf(BadRequestException.class)
                .hasMessageContaining("gives the name id");
        table.newAppend()
                .appendFile(withoutIds(table, "old"))
                .appendFile(write(table, 3))
                .commit();

        assertThat(ids("web.mapped")).containsExactlyInAnyOrder(null, null, 2L, 3L);
    }

    private static DataFile withoutIds(Table table, String column) throws IOException {
        MessageType stored = MessageTypeParser.parseMessageType("message m { optional int64 %s; }".formatted(column));
        String location = table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet");
        Path file = LocalFileIO.path(location);
        Files.createDirectories(file.getParent());
        try (ParquetWriter<Group> writer = ExampleParquetWriter.builder(new LocalOutputFile(file))
                .withConf(new PlainParquetConfiguration())
                .withType(stored)
                .build()) {
            writer.write(new SimpleGroup(stored).append(column, 1L));
        }
        return DataFiles.builder(table.spec())
                .withPath(location)
                .withFileSizeInBytes(Files.size(file))
                .withRecordCount(1)
                .build();
    }
}
