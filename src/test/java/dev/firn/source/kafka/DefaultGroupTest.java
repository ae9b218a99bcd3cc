package dev.firn.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.table.catalog.CatalogIdentity;
import dev.firn.table.catalog.CatalogSettings;
import dev.firn.testing.RestCatalogServer;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DefaultGroupTest {
    private static final Map<String, String> EMBEDDED = Map.of();

    @TempDir
    Path directory;

    @Test
    void replicasShareAGroupWhateverTheirTopicsAndCredentials() {
        assertThat(group("a.*", "web.{topic}", EMBEDDED))
                .startsWith("firn.web.topic.")
                .isEqualTo(group("a.*|b", "web.{topic}", EMBEDDED));
        assertThat(group("a", "web.a", Map.of("uri", "http://127.0.0.1/one", "token", "old")))
                .isEqualTo(group("a", "web.a", Map.of("uri", "http://127.0.0.1/one", "token", "new")));
    }

    @Test
    void routesThatMayTakeATopicToDifferentTablesDoNot() {
        assertThat(List.of(
                        group("(a)b", "web.{topic}", EMBEDDED),
                        group("(a)b", "web.topic", EMBEDDED),
                        group("(a)b", "web.{1}", EMBEDDED),
                        group("a(b)", "web.{1}", EMBEDDED),
                        group("a(b)", "web.{1}", Map.of("uri", "http://127.0.0.1/one")),
                        group("a(b)", "web.{1}", Map.of("uri", "http://127.0.0.1/two"))))
                .doesNotHaveDuplicates();
    }

    @Test
    void anotherVolumeAtTheSamePathIsAnotherCatalog() throws IOException {
        String first = group("a", "web.a", EMBEDDED);

        Files.move(directory.resolve("data"), directory.resolve("elsewhere"));

        assertThat(group("a", "web.a", EMBEDDED)).isNotEqualTo(first);
    }

    @Test
    void remoteCatalogsWithTheSameSettingsDoNotShareAGroup() {
        CatalogSettings settings = new CatalogSettings(
                directory.toString(), new CatalogSettings.Named("firn", Map.of("uri", "http://127.0.0.1/catalog")));
        List<String> identities = new ArrayList<>();

        for (String backend : List.of("one", "one", "two")) {
            try (TestCatalog behind = new TestCatalog(directory.resolve(backend));
                    RestCatalogServer server = new RestCatalogServer(behind.catalog());
                    TestCatalog store = new TestCatalog(directory, RestCatalogServer.clientProperties(server.port()))) {
                identities.add(new CatalogIdentity(settings, store.store()).text());
            }
        }

        assertThat(identities.get(0)).isEqualTo(identities.get(1)).isNotEqualTo(identities.get(2));
    }

    private String group(String pattern, String table, Map<String, String> catalog) {
        CatalogSettings settings =
                new CatalogSettings(directory.resolve("data").toString(), new CatalogSettings.Named("firn", catalog));
        try (TestCatalog store = new TestCatalog(directory.resolve("data"))) {
            return new KafkaRoute(
                            List.of(),
                            Pattern.compile(pattern),
                            table,
                            KafkaRoute.ValueFormat.JSON,
                            false,
                            null,
                            null,
                            null,
                            null)
                    .defaultGroup(new CatalogIdentity(settings, store.store()).text());
        }
    }
}
