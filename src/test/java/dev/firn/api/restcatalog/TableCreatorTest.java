package dev.firn.api.restcatalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.durability.DurabilityService;
import dev.firn.testing.Replica;
import dev.firn.testing.RestCatalogServer;
import dev.firn.testing.StoredRows;
import dev.firn.testing.TestCatalog;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.BaseTransaction;
import org.apache.iceberg.MetadataUpdate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Creation where the catalog behind Firn is itself a REST catalog. */
class TableCreatorTest {
    private static final TableName NAME = TableName.parse("mart.sums");
    private static final Schema SCHEMA = new Schema(Types.NestedField.optional(1, "id", Types.LongType.get()));

    @Test
    void stagedTableKeepsItsUuidRowsAndSchemaAndGetsTheCatalogsProperties(@TempDir Path directory) throws IOException {
        try (TestCatalog backend = new TestCatalog(directory);
                RestCatalogServer server = new RestCatalogServer(backend.catalog())) {
            Map<String, String> properties = new HashMap<>(RestCatalogServer.clientProperties(server.port()));
            properties.put("table-override.firn.maintenance.enabled", "false");
            try (TestCatalog rest = new TestCatalog(directory, properties)) {
                ((SupportsNamespaces) rest.catalog())
                        .createNamespace(NAME.identifier().namespace());
                TableCreator creator = new TableCreator(
                        rest.catalog(),
                        rest.store(),
                        new DurabilityService(new SimpleMeterRegistry()),
                        Replica.MAINTENANCE,
                        Ticker.SYSTEM);
                TableMetadata staged = creator.create(
                        NAME,
                        CreateTableRequest.builder()
                                .withName(NAME.table())
                                .withSchema(SCHEMA)
                                .setProperty(FirnTableProperties.MAINTENANCE_ENABLED, "true")
                                .stageCreate()
                                .build());
                BaseTransaction engine = (BaseTransaction) backend.catalog()
                        .buildTable(NAME.identifier(), SCHEMA)
                        .withLocation(staged.location())
                        .createTransaction();
                engine.newAppend()
                        .appendFile(WritableCatalogFixture.write(engine.table(), 7))
                        .commit();
                engine.updateSchema().addColumn("note", Types.StringType.get()).commit();
                List<MetadataUpdate> updates = new ArrayList<>(List.of(new MetadataUpdate.AssignUUID(staged.uuid())));
                updates.addAll(engine.currentMetadata().changes());
                updates.add(new MetadataUpdate.SetProperties(staged.properties()));

                creator.commit(NAME, updates);

                Table table = backend.table(NAME.toString());
                assertThat(table.uuid()).hasToString(staged.uuid());
                assertThat(StoredRows.of(table)).map(row -> row.getField("id")).containsExactly(7L);
                assertThat(table.schemas()
                                .get(table.currentSnapshot().schemaId())
                                .sameSchema(SCHEMA))
                        .isTrue();
                assertThat(table.schema().findField("note")).isNotNull();
                assertThat(table.properties()).containsEntry(FirnTableProperties.MAINTENANCE_ENABLED, "false");
            }
        }
    }
}
