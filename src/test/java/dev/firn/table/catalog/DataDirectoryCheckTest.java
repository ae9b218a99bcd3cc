package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.storage.durability.Disk;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.util.FileSystemUtils;

class DataDirectoryCheckTest {
    // What makes a catalog like one of an earlier release, which recorded no path.
    private static final String AS_RELEASED = "DROP TABLE firn_data_directory";

    private Path original;
    private Path other;
    private Path lake;
    private Map<String, String> properties = Map.of();

    @BeforeEach
    void name(@TempDir Path root) {
        original = root.resolve("original");
        other = root.resolve("other");
        lake = root.resolve("lake");
    }

    @Test
    void copyIsRefusedAndTheOriginalStillStarts() throws IOException {
        create(original, "shop.orders");
        FileSystemUtils.copyRecursively(original, other);

        assertRefused(other);
        assertStarts(original, 1);
    }

    @Test
    void copiesOfADirectoryThatRecordsNoPathAreRefused() throws Exception {
        create(original, "shop.orders");
        execute(original, AS_RELEASED);
        FileSystemUtils.copyRecursively(original, other);
        Files.copy(original.resolve("catalog.db"), Files.createDirectory(lake).resolve("catalog.db"));

        assertRefused(other);
        assertRefused(lake);
        assertStarts(original, 1);
    }

    @Test
    void movedDirectoryStartsOnceItsOldPathLinksToIt() throws Exception {
        create(original, "shop.orders");
        execute(original, AS_RELEASED);
        Files.move(original, other);

        assertRefused(other);
        assertThat(original).doesNotExist();

        Files.createSymbolicLink(original, other);
        assertStarts(other, 1);
    }

    @Test
    void anotherSpellingOfThePathIsTheSameDirectory() throws IOException {
        create(original, "shop.orders");
        Files.createSymbolicLink(other, original);
        create(other, "shop.returns");

        assertStarts(original, 2);
        assertStarts(other, 2);
        assertStarts(original.resolve("warehouse/.."), 2);
    }

    @Test
    void warehouseMayBecomeALinkOrBeSetElsewhere() throws IOException {
        create(original, "shop.orders");
        Files.move(original.resolve("warehouse"), other);
        Files.createSymbolicLink(original.resolve("warehouse"), other);
        properties = Map.of("warehouse", lake.toString());
        create(original, "web.clicks");

        assertStarts(original, 2);
    }

    @Test
    void copyWithAWarehouseElsewhereIsRefusedUntilItIsDeclaredTheOriginal() throws Exception {
        properties = Map.of("warehouse", lake.toString());
        create(original, "shop.orders");
        FileSystemUtils.copyRecursively(original, other);

        assertRefused(other);

        execute(other, "DELETE FROM firn_data_directory");
        assertStarts(other, 1);
    }

    @Test
    void directoryWithoutTablesMayMove() throws IOException {
        assertStarts(original, 0);
        Files.move(original, other);

        assertStarts(other, 0);
    }

    @Test
    void copyThatSharesAWarehouseIsRelocatedOnlyOnceTheOriginalIsGone() throws Exception {
        properties = Map.of("warehouse", lake.toString());
        create(original, "shop.orders");
        FileSystemUtils.copyRecursively(original, other);

        assertNotRelocated("lies outside it");
        FileSystemUtils.deleteRecursively(original);
        TestCatalog.relocated(other, new Disk(), properties).close();

        assertStarts(other, 1);
    }

    @Test
    void copyThatWouldReachTheOriginalsFilesIsNotRelocated() throws Exception {
        create(original, "shop.orders");
        Files.copy(original.resolve("catalog.db"), Files.createDirectory(other).resolve("catalog.db"));
        assertNotRelocated("Copy or move the whole directory");

        Files.createSymbolicLink(other.resolve("warehouse"), original.resolve("warehouse"));
        assertNotRelocated("is a link");

        properties = Map.of("warehouse", original.resolve("warehouse").toString());
        assertNotRelocated("firn.catalog.properties.warehouse is still");
        assertStarts(original, 1);
    }

    @Test
    void directoryThatRecordsNoPathIsRelocatedIntoItsOwnSubfolder() throws Exception {
        create(original, "shop.orders");
        execute(original, AS_RELEASED);
        Files.move(original, other);
        Path inner = Files.move(other, Files.createDirectory(original).resolve("a b%20"));

        TestCatalog.relocated(inner, new Disk(), properties).close();

        assertStarts(inner, 1);
    }

    private void assertNotRelocated(String cause) {
        assertThatThrownBy(() -> TestCatalog.relocated(other, new Disk(), properties))
                .isInstanceOf(MovedDataDirectoryException.class)
                .hasMessageContainingAll("firn.data-dir", cause);
    }

    private void create(Path directory, String table) {
        try (TestCatalog store = new TestCatalog(directory, properties)) {
            Commits.create(store, table, Map.of());
        }
    }

    private void assertStarts(Path directory, int tables) {
        try (TestCatalog store = new TestCatalog(directory, properties)) {
            assertThat(store.store().list())
                    .hasSize(tables)
                    .allMatch(table -> store.store().open(table).isPresent());
        }
    }

    private void assertRefused(Path directory) {
        assertThatThrownBy(() -> new TestCatalog(directory, properties))
                .isInstanceOf(MovedDataDirectoryException.class)
                .hasMessageContainingAll("firn.data-dir", directory.toString(), "Start Firn in " + original + ",");
    }

    private static void execute(Path directory, String sql) throws SQLException {
        try (Connection sqlite = DriverManager.getConnection("jdbc:sqlite:" + directory.resolve("catalog.db"));
                Statement statement = sqlite.createStatement()) {
            statement.execute(sql);
        }
    }
}
