package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.io.LazyObjectStore;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CatalogOptionsTest {
    @TempDir
    Path directory;

    private static CatalogSettings settings(Map<String, String> properties) {
        return new CatalogSettings("data", new CatalogSettings.Named("firn", properties));
    }

    private static Map<String, String> resolved(Map<String, String> properties) {
        return new CatalogOptions(settings(properties)).properties();
    }

    @Test
    void relativeWarehouseIsStoredAsAnAbsoluteLocation() {
        assertThat(resolved(Map.of("warehouse", "./lake/")))
                .containsEntry("warehouse", "file://" + Path.of("lake").toAbsolutePath());
    }

    @Test
    void environmentSpellingsOfKeysAndTrailingLineBreaksAreMended() {
        assertThat(resolved(Map.of("s3.access.key.id", "id\n", "s3.secretaccesskey", "key")))
                .containsEntry("s3.access-key-id", "id")
                .containsEntry("s3.secret-access-key", "key");
    }

    @Test
    void glueNeverGetsHadoopsFileIO() {
        assertThat(resolved(Map.of("type", "glue", "warehouse", "s3://lake")))
                .containsEntry("io-impl", LazyObjectStore.S3);
        assertThat(resolved(Map.of("type", "glue", "warehouse", "/lake")))
                .containsEntry("io-impl", LocalFileIO.class.getName());
    }

    @Test
    void settingsDoNotPrintTheirValues() {
        assertThat(settings(Map.of("token", "hunter2")).toString())
                .contains("token")
                .doesNotContain("hunter2");
    }

    @ParameterizedTest
    @CsvSource({
        "type, hive, use jdbc",
        "type, rest, firn.catalog.properties.uri",
        "type, glue, firn.catalog.properties.warehouse",
        "uri, jdbc:postgresql://127.0.0.1:1/db?password=hunter2, firn.catalog.properties.warehouse",
        "uri, postgresql://127.0.0.1:1/db?password=hunter2, write it as jdbc:postgresql",
        "uri, jdbc:postgresql://firn:hunter2@127.0.0.1:1/db, jdbc.password",
        "warehouse, gs://lake, io-impl",
        "warehouse, file://lake, file:///absolute/path"
    })
    void badPropertyStopsTheStartAndShowsNoSecret(String key, String value, String hint) {
        assertThatThrownBy(() -> new TestCatalog(directory, Map.of(key, value)))
                .hasMessageContaining(hint)
                .satisfies(e -> assertThat(Throwables.getStackTrace(e)).doesNotContain("hunter2"));
    }

    @Test
    void userWithAnAtSignInAParameterIsNoUserInTheAuthority() {
        String uri = "jdbc:postgresql://127.0.0.1:1/db?user=firn@cloud";
        assertThat(resolved(Map.of("uri", uri, "warehouse", "s3://lake"))).containsEntry("uri", uri);
    }

    @Test
    void dataDirectoryThatIsAFileNamesTheSetting() throws IOException {
        Path file = Files.createFile(directory.resolve("file"));
        assertThatThrownBy(() -> new TestCatalog(file)).hasMessageContainingAll("firn.data-dir", "Not a directory");
    }
}
