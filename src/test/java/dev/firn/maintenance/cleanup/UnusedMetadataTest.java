package dev.firn.maintenance.cleanup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.table.TableName;
import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.Deletes;
import dev.firn.testing.FaultyCatalog;
import java.io.IOException;
import java.util.stream.IntStream;
import org.apache.iceberg.TableProperties;
import org.junit.jupiter.api.Test;

class UnusedMetadataTest extends MaintenanceFixture {
    private static final String MAX = "firn.history.max-snapshots";

    @Test
    void columnsThatComeFasterThanTheBackgroundLeaveTheMetadataSmall() {
        createWithLargeSchema();

        for (int i = 0; i < 20; i++) {
            addColumn(i);
            assertThat(path(metadata().metadataFileLocation()).toFile().length())
                    .isLessThan(4_600_000);
        }

        assertThat(table().snapshots())
                .hasSizeGreaterThan(4)
                .allMatch(snapshot -> table().schemas().containsKey(snapshot.schemaId()));
        assertThat(ids()).isEqualTo(range(0, 20));
    }

    @Test
    void explicitHistoryIsNotShortened() {
        createWithLargeSchema(TableProperties.MAX_SNAPSHOT_AGE_MS, "3600000");

        IntStream.range(0, 12).forEach(this::addColumn);

        assertThat(table().snapshots()).hasSizeGreaterThanOrEqualTo(12);
        assertThat(table().schemas()).hasSizeGreaterThanOrEqualTo(12);
    }

    @Test
    void expiryKeepsFormerNames() {
        create(MAX, "2");
        String swap = """
                {"columns": [{"name": "id", "renamedFrom": "part"}, {"name": "part", "renamedFrom": "id"}]}""";
        replica.declare(TABLE, swap);
        IntStream.range(0, 4).forEach(this::addColumn);

        maintenance.runAll(NAME);
        replica.declare(TABLE, swap);

        assertThat(table().schemas()).containsOnlyKeys(0, table().schema().schemaId());
        assertThat(table().schema().findField("id").fieldId()).isEqualTo(2);
    }

    @Test
    void renameOntoALaterColumnStillClashesAfterExpiry() {
        create(MAX, "2");
        IntStream.range(0, 4).forEach(this::addColumn);
        maintenance.runAll(NAME);

        assertThatThrownBy(() -> replica.declare(TABLE, """
                {"columns": [{"name": "label_0", "renamedFrom": "part"}, {"name": "part"}]}""")).hasMessageContaining("a column has that name already");
    }

    @Test
    void expiryKeepsTheSchemaOfADroppedColumnThatAnEqualityDeleteUses() {
        create(MAX, "2");
        replica.append(TABLE, row(0, 7), row(1, 8));
        Deletes.where(table(), "part", 7);
        table().updateSchema().deleteColumn("part").commit();
        IntStream.range(2, 8).forEach(this::addColumn);

        maintenance.runIfDue(NAME, TaskType.EXPIRY);
        assertThat(table().schemas()).containsOnlyKeys(0, table().schema().schemaId());

        maintenance.runAll(NAME);
        assertThat(ids()).isEqualTo(range(1, 8));
    }

    @Test
    void expiryRemovesOnlyTheSpecsThatNoManifestHas() {
        create(MAX, "2");
        trickle(0, 1);
        replica.declare(TABLE, "{\"partitionBy\": [\"id\"]}");
        replica.declare(TABLE, "{\"partitionBy\": [\"part\"]}");
        trickle(1, 7);

        maintenance.runIfDue(NAME, TaskType.EXPIRY);

        assertThat(table().specs()).containsOnlyKeys(0, 2);
        assertThat(ids()).isEqualTo(range(0, 7));
    }

    @Test
    void expiryGoesOnWhereTheCatalogCannotRemoveSchemas() {
        create(MAX, "2");
        IntStream.range(0, 6).forEach(this::addColumn);
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                faulty.inject(FaultyCatalog.NONE);
                throw new CatalogRefusalException("commit", 400, new IOException("Unknown action remove-schemas"));
            }
        });

        maintenance.runIfDue(NAME, TaskType.EXPIRY);

        assertThat(table().snapshots()).hasSize(2);
        assertThat(table().schemas()).hasSize(7);
    }

    /** A long comment makes a schema as large as 5,000 columns would, and is quicker to write. */
    private void createWithLargeSchema(String... properties) {
        create(properties);
        table().updateSchema().updateColumnDoc("part", "x".repeat(400_000)).commit();
    }

    private void addColumn(int id) {
        replica.append(TABLE, "{\"id\": %d, \"label_%d\": \"x\"}".formatted(id, id));
    }
}
