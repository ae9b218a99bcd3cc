package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.jdbc.UncheckedSQLException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EmbeddedCatalogTest {
    private static final TableName NAME = TableName.parse("shop.orders");

    @TempDir
    Path directory;

    @AutoClose
    TestCatalog store;

    @BeforeEach
    void open() {
        store = new TestCatalog(directory.resolve("dätä dir 100%?"));
    }

    private TablePointer create(Map<String, String> properties) {
        return Commits.create(store, NAME.toString(), properties);
    }

    private List<String> metadataDirectory(TablePointer handle) throws IOException {
        try (Stream<Path> files = Files.list(LocalFileIO.path(handle.current().location() + "/metadata"))) {
            return files.map(file -> file.getFileName().toString()).sorted().toList();
        }
    }

    private Connection sqlite() throws SQLException {
        return DriverManager.getConnection(
                "jdbc:sqlite:" + store.directory().resolve("catalog.db").toUri());
    }

    @Test
    void keptMetadataIsWhatTheFileHolds() throws IOException {
        TablePointer handle = create(Map.of());
        Commits.append(handle);
        Commits.append(handle);

        TableMetadata kept = handle.current();
        TableMetadata parsed = store.store().open(NAME).orElseThrow().current();
        assertThat(handle.refresh()).isSameAs(kept);
        assertThat(kept.changes()).isEmpty();
        assertThat(kept.previousFiles()).hasSize(2);
        assertThat(kept.metadataFileLocation())
                .isEqualTo(parsed.metadataFileLocation())
                .contains("/metadata/00002-");
        assertThat(TableMetadataParser.toJson(kept)).isEqualTo(TableMetadataParser.toJson(parsed));
        assertThat(Commits.dataFiles(store.table("shop.orders"))).isEqualTo(2);
    }

    @Test
    void keptMetadataIsParsedAfreshNowAndThen() {
        TablePointer handle = create(Map.of());
        Snapshot first = Commits.append(handle).next().currentSnapshot();
        for (int i = 1; i < JdbcTablePointer.COMMITS_BETWEEN_PARSES; i++) {
            assertThat(handle.refresh().snapshot(first.snapshotId())).isSameAs(first);
            Commits.append(handle);
        }
        assertThat(handle.refresh().snapshot(first.snapshotId())).isNotSameAs(first);
    }

    @Test
    void loserOfARaceChangesNothingAndDiscardsItsFiles() throws IOException {
        TablePointer handle = create(Map.of());
        TablePointer other = store.store().open(NAME).orElseThrow();
        Commits.Prepared loser = Commits.prepareAppend(handle);
        assertThat(loser.swap().canStillLand(handle.refresh())).isTrue();
        Commits.append(other);

        assertThatThrownBy(loser.swap()::apply).isInstanceOf(CommitFailedException.class);
        assertThat(loser.swap().canStillLand(handle.refresh())).isFalse();
        assertThat(metadataDirectory(handle)).hasSize(7);
        loser.files().discard();
        assertThat(metadataDirectory(handle)).hasSize(4);
        assertThat(Commits.dataFiles(store.table("shop.orders"))).isEqualTo(1);
    }

    @Test
    void swapLandsAtMostOnce() {
        TablePointer handle = create(Map.of());
        PreparedCommit swap = Commits.append(handle).swap();
        Commits.append(handle);
        assertThatThrownBy(swap::apply).isInstanceOf(CommitFailedException.class);
        assertThat(handle.refresh().snapshots()).hasSize(2);
    }

    @Test
    void refreshesNeverMoveTheHandleBehindItsOwnSwap() {
        TablePointer handle = create(Map.of());
        AtomicBoolean done = new AtomicBoolean();
        CompletableFuture<Void> refreshing = CompletableFuture.runAsync(() -> {
            while (!done.get()) {
                handle.refresh();
            }
        });
        try {
            for (int i = 1; i <= 20; i++) {
                Commits.append(handle);
                assertThat(handle.current().snapshots()).hasSize(i);
            }
        } finally {
            done.set(true);
        }
        refreshing.join();
    }

    @Test
    void discardSparesAFileThatWasThereBefore() {
        TablePointer handle = create(Map.of());
        UncommittedFiles files = handle.newFiles();
        OutputFile live = files.io().newOutputFile(handle.current().metadataFileLocation());
        assertThatThrownBy(live::create).isInstanceOf(AlreadyExistsException.class);
        files.discard();
        assertThat(live.toInputFile().exists()).isTrue();
    }

    @Test
    void metadataFollowsTheTablesCodecPathAndRetention() throws IOException {
        Path elsewhere = directory.resolve("elsewhere");
        TablePointer handle = create(Map.of(
                TableProperties.METADATA_COMPRESSION, "gzip",
                TableProperties.WRITE_METADATA_LOCATION, elsewhere + "/",
                TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED, "true",
                TableProperties.METADATA_PREVIOUS_VERSIONS_MAX, "1"));
        for (int i = 0; i < 3; i++) {
            Commits.append(handle);
        }
        assertThat(elsewhere.toFile().list())
                .filteredOn(name -> name.endsWith(".gz.metadata.json"))
                .extracting(name -> name.substring(0, 5))
                .containsExactlyInAnyOrder("00002", "00003");
        assertThat(Commits.dataFiles(store.table("shop.orders"))).isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 100})
    void damagedMetadataIsNamedAndItsPointerCanStillBeRead(int length) throws IOException {
        String location = create(Map.of()).current().metadataFileLocation();
        Path file = LocalFileIO.path(location);
        Files.write(file, Arrays.copyOf(Files.readAllBytes(file), length));

        assertThatThrownBy(() -> store.store().open(NAME)).hasMessageContainingAll(location, "empty, cut off");
        assertThatThrownBy(() -> store.table("shop.orders")).hasMessageContaining("empty, cut off");
        TableCatalog.Pointer pointer = store.store().pointer(NAME).orElseThrow();
        assertThat(pointer.io().newInputFile(pointer.metadataLocation()).getLength())
                .isEqualTo(length);
    }

    @Test
    void newTableUnderAnOldNameIsAnotherTableInAnotherDirectory() {
        TablePointer old = create(Map.of());
        assertThat(old.current().location()).endsWith("/warehouse/shop/orders");
        store.catalog().renameTable(NAME.identifier(), TableIdentifier.of("shop", "archive"));
        assertThatThrownBy(old::refresh).isInstanceOf(NoSuchTableException.class);

        assertThat(create(Map.of()).current().location()).contains("/warehouse/shop/orders-");
        assertThatThrownBy(old::refresh).isInstanceOf(NoSuchTableException.class);
    }

    @Test
    void listsTablesOfAllNamespacesAndNoViews() {
        List.of("b.one", "a.deep.two", "a.three").forEach(name -> Commits.create(store, name, Map.of()));
        ((JdbcCatalog) store.catalog())
                .buildView(TableIdentifier.of("a", "view"))
                .withSchema(Commits.SCHEMA)
                .withDefaultNamespace(Namespace.of("a"))
                .withQuery("spark", "select 1")
                .create();
        assertThat(store.store().list()).map(TableName::toString).containsExactly("a.deep.two", "a.three", "b.one");
        assertThat(store.store().open(TableName.parse("a.view"))).isEmpty();
    }

    @Test
    void storesThatStartTogetherAgreeOnOneCreator() throws Exception {
        int stores = 4;
        CyclicBarrier together = new CyclicBarrier(stores);
        Callable<Boolean> start = () -> {
            together.await();
            try (TestCatalog replica = new TestCatalog(directory.resolve("new/shared"))) {
                together.await(20, TimeUnit.SECONDS);
                Commits.create(replica, "shop.orders", Map.of());
                return true;
            } catch (AlreadyExistsException e) {
                return false;
            }
        };
        ExecutorService pool = Executors.newFixedThreadPool(stores);
        List<Future<Boolean>> created = pool.invokeAll(Collections.nCopies(stores, start));
        pool.shutdown();
        assertThat(created).map(Future::get).containsOnlyOnce(true);
    }

    @Test
    void busyDatabaseIsARefusalAndTheSameSwapLandsLater() throws SQLException {
        create(Map.of());
        try (TestCatalog impatient = new TestCatalog(store.directory(), Map.of("jdbc.busy_timeout", "1"));
                Connection other = sqlite();
                Statement statement = other.createStatement()) {
            TablePointer handle = impatient.store().open(NAME).orElseThrow();
            PreparedCommit swap = Commits.prepareAppend(handle).swap();
            statement.execute("BEGIN IMMEDIATE");
            assertThatThrownBy(swap::apply)
                    .isInstanceOf(UncheckedSQLException.class)
                    .hasMessageContaining("locked");
            statement.execute("ROLLBACK");
            swap.apply();
            assertThat(handle.refresh().snapshots()).hasSize(1);
        }
    }

    @Test
    void sqliteSyncsItsLogOnEveryCommitWhateverIsConfigured() {
        CatalogSettings settings = new CatalogSettings(
                store.directory().toString(), new CatalogSettings.Named("firn", Map.of("jdbc.synchronous", "OFF")));
        try (NonRetryingClientPool database = new NonRetryingClientPool(new CatalogOptions(settings))) {
            String modes = database.read(connection -> {
                try (Statement statement = connection.createStatement();
                        ResultSet row =
                                statement.executeQuery("SELECT * FROM pragma_journal_mode, pragma_synchronous")) {
                    return row.getString(1) + " " + row.getInt(2);
                }
            });
            assertThat(modes).isEqualTo("wal 2");
        }
    }

    @ParameterizedTest
    @CsvSource({"'', 50", "7, 7"})
    void newTableKeepsAMinuteOfOldMetadataUnlessTheCatalogSaysOtherwise(
            String setting, String kept, @TempDir Path home) {
        try (TestCatalog catalog =
                new TestCatalog(home, Map.of("table-default.write.metadata.previous-versions-max", setting))) {
            TablePointer table = catalog.create("web.clicks", new Schema(), PartitionSpec.unpartitioned(), Map.of());

            assertThat(table.current().properties())
                    .containsEntry(TableProperties.METADATA_PREVIOUS_VERSIONS_MAX, kept);
        }
    }
}
