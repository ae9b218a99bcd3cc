package dev.firn.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.table.catalog.CatalogIdentity;
import dev.firn.table.catalog.CatalogSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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

    private String group(String pattern, String table, Map<String, String> catalog) {
        CatalogSettings settings =
                new CatalogSettings(directory.resolve("data").toString(), new CatalogSettings.Named("firn", catalog));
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
                .defaultGroup(new CatalogIdentity(settings).text());
    }
}
