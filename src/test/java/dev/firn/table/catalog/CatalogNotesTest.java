package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.RestCatalogServer;
import dev.firn.testing.TestCatalog;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CatalogNotesTest {
    @TempDir
    Path directory;

    @Test
    void jdbcCatalogKeepsTheFirstValueWhereNoEngineSeesIt() {
        try (TestCatalog one = new TestCatalog(directory);
                TestCatalog two = new TestCatalog(directory)) {
            assertThat(one.store().notes().getOrAdd("id", "first")).contains("first");
            assertThat(two.store().notes().getOrAdd("id", "second")).contains("first");
            assertThat(two.store().notes().get("other")).isEmpty();
            assertThat(((SupportsNamespaces) one.catalog()).listNamespaces()).isEmpty();
        }
    }

    @Test
    void longNoteIsReadWholeOrNotAtAll() {
        try (TestCatalog backend = new TestCatalog(directory);
                RestCatalogServer server = new RestCatalogServer(backend.catalog());
                TestCatalog rest = new TestCatalog(directory, RestCatalogServer.clientProperties(server.port()))) {
            for (CatalogNotes notes :
                    List.of(backend.store().notes(), rest.store().notes())) {
                notes.write("ledger", "a".repeat(5000));
                notes.write("ledger", "b".repeat(2000));
                assertThat(notes.read("ledger")).contains("b".repeat(2000));

                notes.setAll(Map.of("ledger.1", "c"));

                assertThat(notes.read("ledger")).isEmpty();
            }
        }
    }

    @Test
    void noteIsRemovedAlone() {
        try (TestCatalog backend = new TestCatalog(directory);
                RestCatalogServer server = new RestCatalogServer(backend.catalog());
                TestCatalog rest = new TestCatalog(directory, RestCatalogServer.clientProperties(server.port()))) {
            for (CatalogNotes notes :
                    List.of(backend.store().notes(), rest.store().notes())) {
                notes.remove("damaged.a");
                notes.set("damaged.a", "1");
                notes.set("damaged.b", "2");

                notes.remove("damaged.a");

                assertThat(notes.startingWith("damaged.")).isEqualTo(Map.of("damaged.b", "2"));
            }
        }
    }

    @Test
    void restCatalogKeepsNotesUnlessItRefusesThem() {
        try (TestCatalog backend = new TestCatalog(directory);
                RestCatalogServer server = new RestCatalogServer(backend.catalog());
                TestCatalog store = new TestCatalog(directory, RestCatalogServer.clientProperties(server.port()))) {
            CatalogNotes notes = store.store().notes();
            server.refusePosts(403);
            assertThat(notes.getOrAdd("id", "refused")).isEmpty();

            server.refusePosts(0);

            assertThat(notes.getOrAdd("id", "first")).contains("first");
            assertThat(notes.getOrAdd("other", "value")).contains("value");
            assertThat(notes.getOrAdd("id", "second")).contains("first");
        }
    }
}
