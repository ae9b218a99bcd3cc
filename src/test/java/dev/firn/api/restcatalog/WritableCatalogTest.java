package dev.firn.api.restcatalog;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.WatchedDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NamespaceNotEmptyException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** The writes that engines may make. */
class WritableCatalogTest extends WritableCatalogFixture {
    @Test
    void engineCreatesChangesAndPurgesATableInANamespaceOfItsOwn() throws IOException {
        Namespace mart = Namespace.of("mart");
        TableIdentifier name = TableIdentifier.of(mart, "sums");
        assertThatThrownBy(() -> engine.createTable(name, SCHEMA)).isInstanceOf(NoSuchNamespaceException.class);
        engine.createNamespace(mart, Collections.singletonMap("owner", "ana"));
        engine.setProperties(mart, Collections.singletonMap("comment", "sums"));
        assertThatThrownBy(() -> engine.createNamespace(mart)).isInstanceOf(AlreadyExistsException.class);

        Table table = engine.buildTable(name, SCHEMA)
                .withSortOrder(SortOrder.builderFor(SCHEMA).asc("id").build())
                .create();
        table.newAppend().appendFile(write(table, 1)).commit();
        table.updateSchema().addColumn("note", Types.StringType.get()).commit();
        table.updateProperties().set("write.wap.enabled", "true").commit();
        post("mart.sums", "{\"id\": 2, \"note\": \"x\"}");

        assertThat(ids("mart.sums")).containsExactlyInAnyOrder(1L, 2L);
        assertThat(firn.table("mart.sums").sortOrder().isSorted()).isTrue();
        assertThat(engine.loadNamespaceMetadata(mart))
                .containsEntry("owner", "ana")
                .containsEntry("comment", "sums");
        assertThatThrownBy(() -> engine.createTable(name, SCHEMA)).isInstanceOf(AlreadyExistsException.class);
        assertThatThrownBy(() -> engine.dropNamespace(mart)).isInstanceOf(NamespaceNotEmptyException.class);
        assertThat(engine.dropTable(name, true)).isTrue();
        assertThat(engine.dropTable(name, true)).isFalse();
        assertThat(engine.dropNamespace(mart)).isTrue();
        assertThat(LocalFileIO.path(table.location())).doesNotExist();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void stagedTableAppearsWithItsRowsOrNotAtAll(int version) throws IOException {
        TableIdentifier name = TableIdentifier.of("web", "staged" + version);
        Transaction first = engine.buildTable(name, SCHEMA)
                .withProperty("format-version", "" + version)
                .createTransaction();
        Transaction second = engine.buildTable(name, SCHEMA).createTransaction();
        first.newAppend().appendFile(write(first.table(), 1)).commit();
        assertThat(engine.tableExists(name)).isFalse();

        first.commitTransaction();

        assertThatThrownBy(second::commitTransaction).isInstanceOf(AlreadyExistsException.class);
        assertThat(ids(name.toString())).containsExactly(1L);
        assertThat(TableUtil.formatVersion(firn.table(name.toString()))).isEqualTo(version);
    }

    @Test
    void deleteThatLostToIngestIsTriedAgainAndKeepsFirnsState() {
        post("web.users", "{\"id\": 1}", "Idempotency-Key", "a");
        Table table = engine.loadTable(TableIdentifier.of("web", "users"));
        TableOperations stale = ((HasTableOperations) table).operations();
        TableMetadata before = stale.current();
        post("web.users", "{\"id\": 2}");

        assertThatThrownBy(() -> stale.commit(
                        before,
                        TableMetadata.buildFrom(before)
                                .removeRef("main")
                                .setBranchSnapshot(before.currentSnapshot().snapshotId(), "main")
                                .build()))
                .isInstanceOf(CommitFailedException.class);
        table.newDelete().deleteFromRowFilter(Expressions.equal("id", 1)).commit();

        assertThat(table.properties().keySet()).noneMatch(key -> key.startsWith("firn.state."));
        assertThat(post("web.users", "{\"id\": 1}", "Idempotency-Key", "a")
                        .get("duplicate")
                        .asBoolean())
                .isTrue();
        assertThat(ids("web.users")).containsExactly(2L);
    }

    @Test
    void replacedTableKeepsItsStateAndARaceCannotSetItsSequenceBack() throws IOException {
        post("web.replaced", "{\"id\": 1}");
        Transaction replace =
                engine.buildTable(TableIdentifier.of("web", "replaced"), SCHEMA).replaceTransaction();
        replace.newAppend().appendFile(write(replace.table(), 7)).commit();
        post("web.replaced", "{\"id\": 2}");
        post("web.replaced", "{\"id\": 3}");

        assertThatThrownBy(replace::commitTransaction).isInstanceOf(CommitFailedException.class);
        Transaction again =
                engine.buildTable(TableIdentifier.of("web", "replaced"), SCHEMA).replaceTransaction();
        again.newAppend().appendFile(write(again.table(), 8)).commit();
        again.commitTransaction();

        assertThat(ids("web.replaced")).containsExactly(8L);
        assertThat(firn.table("web.replaced").currentSnapshot().sequenceNumber())
                .isEqualTo(5);
        assertThat(firn.table("web.replaced").properties()).containsEntry("firn.state.commit", "4");
    }

    @Test
    void requiredColumnCannotBeIgnored() {
        TableIdentifier name = TableIdentifier.of("web", "ignoring");
        Schema schema = new Schema(Types.NestedField.required(1, "id", Types.LongType.get()));

        assertThatThrownBy(() -> engine.buildTable(name, schema)
                        .withProperty("firn.schema.ignore-fields", "id")
                        .create())
                .hasMessageContaining("required column id");
        Table table = engine.createTable(name, schema);
        assertThatThrownBy(() -> table.updateProperties()
                        .set("firn.schema.ignore-fields", "i*")
                        .commit())
                .hasMessageContaining("required column id");
    }

    @Test
    void rollbackVoidsLaterKeysAndTheEngineCanCommitStraightAfterIt() throws IOException {
        post("web.undone", "{\"id\": 1}");
        long first = firn.table("web.undone").currentSnapshot().snapshotId();
        post("web.undone", "{\"id\": 2}", "Idempotency-Key", "a");
        Table table = engine.loadTable(TableIdentifier.of("web", "undone"));
        table.updateProperties().set(TableProperties.COMMIT_NUM_RETRIES, "0").commit();

        table.manageSnapshots().rollbackTo(first).commit();
        table.newAppend().appendFile(write(table, 3)).commit();

        post("web.undone", "{\"id\": 2}", "Idempotency-Key", "a");
        assertThat(ids("web.undone")).containsExactlyInAnyOrder(1L, 2L, 3L);
    }

    @Test
    void deadLettersFollowARenameAndGoWithADrop() {
        post("web.before", "[{\"id\": 1}, 7]");

        engine.renameTable(TableIdentifier.of("web", "before"), TableIdentifier.of("web", "after"));

        assertThat(tables()).contains("after", "after__dead_letters").noneMatch(name -> name.startsWith("before"));
        assertThat(json(send("GET", "/v1/tables/web.after/dead-letters", ""), 200)
                        .findValues("reason"))
                .hasSize(1);
        assertThat(engine.createTable(TableIdentifier.of("web", "before"), SCHEMA)
                        .location())
                .isNotEqualTo(firn.table("web.after").location());
        assertThatThrownBy(() ->
                        engine.renameTable(TableIdentifier.of("web", "after"), TableIdentifier.of("web", "secret")))
                .isInstanceOf(AlreadyExistsException.class);

        Path home = LocalFileIO.path(firn.table("web.after").location());
        assertThat(send("DELETE", "/v1/tables/web.after?purge=true", "").statusCode())
                .isEqualTo(204);
        assertThat(send("DELETE", "/v1/tables/web.after", "").statusCode()).isEqualTo(404);
        assertThat(tables()).noneMatch(name -> name.startsWith("after"));
        assertThat(home).doesNotExist();
    }

    @Test
    void filesOfTheEngineAreSyncedBeforeTheSwap() throws IOException {
        Table table = engine.createTable(TableIdentifier.of("web", "synced"), SCHEMA);
        DataFile file = write(table, 1);
        Path data = LocalFileIO.path(file.location());
        DISK.fail(call -> call.path().equals(data));
        assertThatThrownBy(() -> table.newAppend().appendFile(file).commit()).hasMessageContaining("503");
        assertThat(firn.table("web.synced").currentSnapshot()).isNull();
        DISK.heal();
        DISK.drain();
        List<Path> synced = new CopyOnWriteArrayList<>();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName name, PreparedCommit swap) {
                DISK.drain().stream()
                        .filter(call -> call.kind() != WatchedDisk.Kind.WRITE)
                        .forEach(call -> synced.add(call.path()));
                swap.apply();
            }
        });

        table.newAppend().appendFile(file).commit();

        Snapshot snapshot = table.currentSnapshot();
        assertThat(synced)
                .contains(
                        data,
                        data.getParent(),
                        data.getParent().getParent(),
                        LocalFileIO.path(snapshot.manifestListLocation()),
                        LocalFileIO.path(
                                snapshot.allManifests(table.io()).get(0).path()));
    }

    @Test
    void lostReplyOfTheCatalogIsResolvedAndAnOutcomeThatCannotBeKnownIsA500() throws IOException {
        Table table = engine.createTable(TableIdentifier.of("web", "unsure"), SCHEMA);
        afterSwap(() -> {});
        table.newAppend().appendFile(write(table, 1)).commit();

        afterSwap(() -> firn.bean(Catalog.class)
                .renameTable(TableIdentifier.of("web", "unsure"), TableIdentifier.of("web", "moved")));
        DataFile second = write(table, 2);
        assertThatThrownBy(() -> table.newAppend().appendFile(second).commit())
                .isInstanceOf(CommitStateUnknownException.class)
                .hasMessageContaining("500");

        assertThat(ids("web.moved")).containsExactlyInAnyOrder(1L, 2L);
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void capitalsInANewNameAreWarnedOf(CapturedOutput log) {
        post("web.Posted", "{\"id\": 1}");
        engine.createTable(TableIdentifier.of("web", "Created"), SCHEMA);
        post("web.plain", "{\"id\": 1}");

        assertThat(log.getOut().lines().filter(line -> line.contains("Trino cannot see")))
                .satisfiesExactly(
                        line -> assertThat(line).contains("web.Posted", "prefer web.posted"),
                        line -> assertThat(line).contains("web.Created"));
    }

    /** Applies each swap, then does this, and loses the reply. */
    private static void afterSwap(Runnable action) {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName name, PreparedCommit swap) {
                swap.apply();
                action.run();
                throw new CommitStateUnknownException(new IOException("Connection reset"));
            }
        });
    }

    private static List<String> tables() {
        return engine.listTables(Namespace.of("web")).stream()
                .map(TableIdentifier::name)
                .toList();
    }
}
