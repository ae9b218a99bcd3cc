package dev.firn.console;

import static dev.firn.console.SharedConsole.MARKUP;
import static dev.firn.console.SharedConsole.NO_MAINTENANCE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.FirnProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

class ConsoleIT {
    private static final String OTHER_TOKEN = "other-0123456789abcdef";
    private static final String TOKEN = "token-0123456789abcdef";

    @TempDir
    Path directory;

    private Browser browser;

    @BeforeEach
    void open() {
        browser = new Browser();
    }

    @AfterEach
    void close() {
        browser.close();
    }

    @Test
    void newcomerSendsRowsSeesThemAndLooksAfterTheTable() throws IOException {
        try (FirnProcess firn = new FirnProcess(directory.resolve("data"), NO_MAINTENANCE).start()) {
            browser.open(firn.uri("/"));
            browser.awaitText(
                    "#first", "curl", firn.uri("/v1/tables/web.clicks/records").toString());
            browser.photograph("empty");

            browser.find("#send-text")
                    .sendKeys("{\"id\": 9007199254740993, \"%s\": \"%s\"}".formatted(MARKUP, MARKUP), Keys.TAB);
            browser.focused().sendKeys(Keys.ENTER);
            browser.awaitText("#send", "Stored 1 row");
            browser.find("#tables a").sendKeys(Keys.ENTER);
            browser.awaitText("#rows", "9007199254740993", MARKUP);

            Path file = Files.writeString(directory.resolve("more.csv"), "id\n2\n" + MARKUP + "\n");
            browser.find("#send-file").sendKeys(file.toString());
            browser.click("#send-button");
            browser.awaitText("#letters", "1 record waiting", MARKUP);
            assertThat(browser.evaluate("document.getElementById('planted')")).isNull();

            firn.send("PUT", "/v1/tables/web.clicks", """
                    {"columns": [{"name": "old", "renamedFrom": "id"}, {"name": "id", "type": "string"}]}""");
            browser.click("#replay");
            browser.awaitText("#letters", "Stored 1 row; 0 still bad", "None.");
            browser.click("#maintain");
            browser.awaitText("#maintenance", "Compacted 3 data files into 1");
            browser.click("#verify");
            browser.awaitText("#maintenance", "Intact");

            assertThat(browser.complaints()).isEmpty();
            assertThat(firn.get("/")
                            .headers()
                            .firstValue("Content-Security-Policy")
                            .orElseThrow())
                    .contains("default-src")
                    .doesNotContain("unsafe", "*", "http");
        }
    }

    @Test
    void tableFitsWideAndNarrowScreensInLightAndDark() throws IOException {
        try (FirnProcess firn =
                new FirnProcess(directory, "firn.manifest.sync-interval=4000", NO_MAINTENANCE).start()) {
            firn.send("PUT", "/v1/tables/web.clicks", """
                    {"columns": [{"name": "id", "type": "long"}, {"name": "at", "type": "timestamptz"}],
                     "partitionBy": ["hour(at)"]}""");
            int id = 0;
            for (int rows : new int[] {240, 150, 90, 40}) {
                StringBuilder batch = new StringBuilder();
                for (int end = id + rows; id < end; id++) {
                    batch.append(click(id));
                }
                firn.post("web.clicks", batch + (rows == 40 ? "{\"id\": 2.9}" : ""));
            }
            browser.screen(1280, 1204, "light");
            browser.open(firn.uri("/#table=web.clicks"));
            browser.awaitText("#rows", "/pricing");
            browser.awaitText("#manifests", "blocks");
            browser.awaitText("#latency", "Commit");
            browser.awaitText("#letters", "1 record waiting");
            browser.photograph("table");
            Object light = browser.evaluate("getComputedStyle(document.body).color");

            browser.screen(390, 3400, "dark");
            browser.photograph("narrow-dark");

            assertThat(browser.evaluate("getComputedStyle(document.body).color"))
                    .isNotEqualTo(light);
            assertThat((Long) browser.evaluate("document.documentElement.scrollWidth"))
                    .isLessThanOrEqualTo(390);
            browser.open(firn.uri("/"));
            browser.awaitText("#tables", "web.clicks");
            browser.photograph("narrow-list");
            assertThat(browser.complaints()).isEmpty();
        }
    }

    @Test
    void tableWhoseDiskRefusesWritesIsFailingUntilABatchIsStored() throws IOException {
        try (FirnProcess firn = new FirnProcess(directory).start()) {
            firn.post("app.logins", click(1));
            firn.post("web.clicks", click(1));
            firn.limitFileSize("4096");
            assertThat(firn.post("web.clicks", click(2)).statusCode()).isEqualTo(503);
            firn.limitFileSize("unlimited");

            browser.open(firn.uri("/"));
            browser.awaitText("#state", "1 table failing");
            browser.awaitText("#tables tbody tr", "failing", "web.clicks", "Commits: Cannot write");
            assertThat(browser.text("#tables")).doesNotContain("log)");
            browser.photograph("failing-list");
            browser.click("#tables a");
            browser.awaitText("#state", "The table is failing", "Cannot write");
            browser.photograph("failing");

            firn.post("web.clicks", click(2));
            browser.awaitText(".figures", "Status\nok");
        }
    }

    @Test
    void frozenServerGetsBannerThatStaysInView() throws IOException {
        try (FirnProcess firn = new FirnProcess(directory).start()) {
            firn.post("web.clicks", click(1));
            browser.screen(1280, 500, "light");
            browser.open(firn.uri("/#table=web.clicks"));
            browser.awaitText(".figures", "rows/s");
            browser.awaitText("#rows", "/cart");

            firn.signal("STOP");
            browser.awaitText("#trouble", "Firn has not answered", "last updated at");
            assertThat(browser.text(".figures")).contains("s ago").doesNotContain("rows/s");
            browser.evaluate("scrollTo(0, 600)");
            browser.photograph("frozen");
            assertThat(browser.evaluate("scrollY === 600 && document.elementFromPoint(640, 20).id"))
                    .isEqualTo("trouble");

            firn.signal("CONT");
            browser.awaitText(".figures", "rows/s");
            assertThat(browser.evaluate("document.getElementById('trouble').textContent"))
                    .isEqualTo("");
        }
    }

    @Test
    void tokenIsAskedForWithoutLosingTextAndCanBeForgotten() {
        try (FirnProcess firn = new FirnProcess(
                        directory,
                        "firn.auth.tokens[0].token=" + TOKEN,
                        "firn.auth.tokens[0].tables=*",
                        "firn.auth.tokens[0].scopes=read,write",
                        "firn.auth.tokens[1].token=" + OTHER_TOKEN,
                        "firn.auth.tokens[1].tables=shop.*",
                        "firn.auth.tokens[1].scopes=read")
                .start()) {
            firn.post("web.clicks", click(1), "Authorization", "Bearer " + TOKEN);
            browser.open(firn.uri("/"));

            browser.find("#token").sendKeys("wrong", Keys.ENTER);
            browser.awaitText("form [role=alert]", "token");
            browser.focused().sendKeys(OTHER_TOKEN, Keys.ENTER);
            browser.awaitText("#tables", "no table that this token may read");
            assertThat(browser.text("main")).doesNotContain("No tables yet");

            browser.find("#send-text").sendKeys("{\"id\": 2}");
            browser.evaluate(
                    "sessionStorage.setItem('firn.token', 'revoked'), document.getElementById('send-button').click()");
            browser.find("#token").sendKeys(TOKEN, Keys.ENTER);
            browser.awaitText("#tables", "web.clicks");
            assertThat(browser.value("#send-text")).isEqualTo("{\"id\": 2}");
            browser.click("#send-button");
            browser.awaitText("#send", "Stored 1 row");
            browser.click("#forget");

            browser.awaitText("h1", "Enter a token");
            assertThat(browser.evaluate("sessionStorage.length")).isEqualTo(0L);
        }
    }

    private static String click(int id) {
        return """
                {"id": %d, "at": "%s", "page": "%s", "country": "%s", "seconds": %s, "geo": {"lat": %s, "lon": %s}}
                """.formatted(
                        id,
                        Instant.parse("2026-01-02T03:04:05Z").plusSeconds(id * 3607L),
                        List.of("/home", "/pricing", "/docs/start", "/cart").get(id * 7 % 4),
                        List.of("NO", "BR", "JP", "CA", "IN").get(id % 5),
                        id * 37 % 400 / 10.0,
                        id * 131 % 900 / 10.0,
                        id * 173 % 1800 / 10.0);
    }
}
