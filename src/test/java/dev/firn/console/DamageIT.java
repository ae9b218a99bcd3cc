package dev.firn.console;

import static dev.firn.console.SharedConsole.NO_MAINTENANCE;
import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.testing.RunningFirn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Damage to a table's files, as the console of a second replica shows it. */
class DamageIT {
    @TempDir
    static Path directory;

    private static RunningFirn one;
    private static RunningFirn two;
    private static Browser browser;

    @BeforeAll
    static void start() {
        one = new RunningFirn(directory.resolve("data"), NO_MAINTENANCE);
        two = new RunningFirn(directory.resolve("data"), NO_MAINTENANCE);
        browser = new Browser();
        post(one, "app.logins", 200);
    }

    @AfterAll
    static void stop() {
        browser.close();
        two.close();
        one.close();
    }

    @Test
    void fileThatOneReplicaFindsMissingMakesTheTableFirstOnTheOther() throws IOException {
        post(one, "web.clicks", 200);
        Path file;
        try (Stream<Path> files = Files.list(folder("web/clicks/data"))) {
            file = files.findFirst().orElseThrow();
        }
        Path aside = Files.move(file, directory.resolve("aside.parquet"));
        json(one.send("POST", "/v1/tables/web.clicks/verify", ""), 200);

        browser.open(two.uri("/"));
        browser.awaitText("#state", "1 table failing");
        browser.awaitText("#tables tbody tr", "failing", "web.clicks", "Verify: Found 1", "backup");
        browser.screen(390, 800, "light");
        browser.photograph("narrow-failing");
        assertThat(browser.text("#tables tbody tr")).containsPattern("(ago|now)\\s+(idle|\\S+ rows/s)");
        assertThat((Long) browser.evaluate("document.querySelector('#tables .reason').offsetWidth"))
                .isGreaterThan(300);
        assertThat((Long) browser.evaluate("document.documentElement.scrollWidth"))
                .isLessThanOrEqualTo(390);
        browser.screen(1280, 1100, "light");

        Files.move(aside, file);
        browser.click("#tables a");
        browser.click("#verify");
        browser.awaitText(".figures", "Status\nok");
        assertThat(json(one.send("GET", "/v1/tables/web.clicks", ""), 200)
                        .at("/status/state")
                        .asString())
                .isEqualTo("ok");
    }

    @Test
    void tableWhoseMetadataCannotBeReadIsFirstAndCanBeRestored() throws IOException {
        post(one, "web.views", 200);
        post(one, "web.views", 200);
        String metadata = one.bean(TableCatalog.class)
                .pointer(TableName.parse("web.views"))
                .orElseThrow()
                .metadataLocation();
        Files.writeString(LocalFileIO.path(metadata), "");

        browser.open(two.uri("/"));
        browser.awaitText("#state", "1 table failing");
        browser.awaitText("#tables tbody tr", "failing", "web.views", "Metadata: Cannot", "Verify the table");
        browser.photograph("unreadable-list");
        browser.click("#tables a");
        browser.click("#verify");
        browser.awaitText("#maintenance", "Found 1 damaged file");
        browser.photograph("unreadable");
        browser.click("#restore");
        browser.click("#confirm");

        browser.awaitText("#maintenance", "Restored the table", "Intact");
        browser.awaitText(".figures", "Status\nok", "Rows\n1");
    }

    @Test
    void failureEndsByItselfOnceTheFolderIsMended() throws IOException {
        post(two, "web.carts", 200);
        Path data = folder("web/carts/data");
        Path aside = Files.move(data, directory.resolve("aside"));
        Files.createFile(data);
        post(two, "web.carts", 503);
        browser.open(two.uri("/#table=web.carts"));
        browser.awaitText("#state", "The table is failing (began", "This clears when");
        // The probe must have met the fault. It looks four times a second, and the page refreshes every three.
        browser.awaitTrue(
                "performance.getEntriesByType('resource').filter(r => r.name.endsWith('/activity')).length > 1");

        Files.delete(data);
        Files.move(aside, data);

        browser.awaitText(".figures", "Status\nok");
    }

    private static Path folder(String ofTable) {
        return directory.resolve("data/warehouse").resolve(ofTable);
    }

    private static void post(RunningFirn firn, String table, int status) {
        json(firn.send("POST", "/v1/tables/%s/records".formatted(table), "{\"id\": 1}"), status);
    }
}
