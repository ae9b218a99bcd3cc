package dev.firn.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FaultyProxy;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.openqa.selenium.Keys;

class SendBoxIT extends SharedConsole {
    @BeforeEach
    void createTable() {
        declare("{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");
    }

    @ParameterizedTest
    @CsvSource({"windows-1252, windows-1252", "x-UTF-16LE-BOM, utf-16le", "UTF-16BE, utf-16be"})
    void charsetOfFileIsGuessed(String charset, String shown) throws IOException {
        openTable();
        choose("city.csv", "id,city\n1,Tromsø " + shown + "\n", charset);

        assertThat(browser.value("#send-charset")).isEqualTo(shown);
        browser.click("#send-button");

        browser.awaitText("#rows", "Tromsø " + shown);
    }

    @Test
    void charsetCanBeChosen() throws IOException {
        openTable();
        choose("city.csv", "id,city\n1,Київ\n", "windows-1251");
        browser.select("#send-charset", "utf-8");
        browser.click("#send-button");
        browser.awaitText("#send .notice", "choose the one that it has under Charset");

        browser.select("#send-charset", "windows-1251");
        assertThat(browser.find("#send-text").getDomProperty("placeholder")).contains("1,Київ");
        browser.click("#send-button");

        browser.awaitText("#rows", "Київ");
    }

    @Test
    void brokenLineSpoilsOnlyItselfAndResultNamesColumnsAndWarnings() {
        openTable();
        browser.find("#send-text").sendKeys("""
                {"id": 1, "price": "19.99", "%s": 1}
                {"id": 2,
                {"id": 3, "price": "5.25"}""".formatted(MARKUP));

        assertThat(browser.text("#send-format :checked")).isEqualTo("JSON lines");
        browser.click("#send-button");

        browser.awaitText(
                "#send .notice", "Stored 2 rows", "1 dead letter", "New columns: price, " + MARKUP, "Record 2");
        assertThat(browser.text("#send li")).contains("price");
        assertThat(browser.value("#send-text")).isEmpty();
    }

    @Test
    void quotedJsonIsNotTakenForCsvUnlessUserSaysSo() {
        openTable();
        browser.find("#send-text").sendKeys("'{a}',id\nx,1");
        assertThat(browser.text("#send-format :checked")).isEqualTo("JSON");
        browser.click("#send-button");
        browser.find("#send .notice.bad");
        assertThat(describe().get("columns")).hasSize(1);

        browser.select("#send-format", "text/csv");
        browser.find("#send-text").sendKeys("\ny,2");
        browser.click("#send-button");

        browser.awaitText("#send .notice", "Stored 2 rows");
    }

    @Test
    void textTypedDuringSendIsKept() throws IOException {
        try (FaultyProxy proxy = proxy()) {
            CompletableFuture<Void> sent = new CompletableFuture<>();
            Runnable release = hold(proxy, "POST ", sent);
            openTable(proxy);
            browser.find("#send-text").sendKeys("{\"id\": 1}");
            browser.click("#send-button");
            await().until(sent::isDone);

            browser.find("#send-text").sendKeys(Keys.chord(Keys.CONTROL, "a"), "{\"id\": 2}");
            release.run();

            browser.awaitText("#send", "Stored 1 row", "not emptied");
            assertThat(browser.value("#send-text")).isEqualTo("{\"id\": 2}");
        }
    }

    @Test
    void fileWhoseReplyWasLostIsStoredOnceEvenAfterReload() throws IOException {
        try (FaultyProxy proxy = proxy()) {
            openTable(proxy);
            choose("ids.csv", "id\n1\n2\n", "UTF-8");
            // After no byte at all, the browser would try again by itself.
            proxy.replaceReplyTo("POST ", "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{");
            browser.click("#send-button");
            browser.awaitText("#send .notice", "may be stored", "is safe");

            openTable(proxy);
            choose("ids.csv", "id\n1\n2\n", "UTF-8");
            browser.click("#send-button");
            browser.awaitText("#send .notice", "An earlier try had delivered 2 records");
            assertThat(describe().get("rows").asInt()).isEqualTo(2);

            choose("ids.csv", "id\n1\n2\n", "UTF-8");
            browser.click("#send-button");
            browser.awaitText("#send .notice", "Stored 2 rows");
            assertThat(describe().get("rows").asInt()).isEqualTo(4);
        }
    }

    @Test
    void cutListOfBadRecordsSaysSo() throws IOException {
        openTable();
        choose("ids.csv", "id\n" + "x\n".repeat(12), "UTF-8");
        browser.click("#send-button");

        browser.awaitText("#send .notice", "the first 10 of 12 bad records");
    }

    @Test
    void keyedTableTakesNothingUntilAnOperationIsChosenAndSaysWhatEachDid() {
        declare("""
                {"columns": [{"name": "v", "type": "long"}], "key": ["id"], "properties": {"firn.upsert.version-column": "v"}}""");
        post("{\"id\": 1, \"v\": 5, \"name\": \"Ada\"}");
        browser.open(firn.uri("/"));
        browser.find("#send-table").sendKeys(Keys.chord(Keys.CONTROL, "a"), table);
        send("{\"id\": 1, \"v\": 6}", "has a key: choose");

        browser.select("#send-op", "patch");
        send("", "Stored 1 row");
        openTable();
        browser.awaitText("#rows", "6", "Ada");

        browser.select("#send-op", "upsert");
        send("{\"id\": 1, \"v\": 2}", "Stored 0 rows", "Superseded: 1 record lost to a newer version");
        browser.select("#send-op", "delete");
        send("{\"id\": 1, \"v\": 7}", "Stored 0 rows", "Applied 1 delete");
        assertThat(describe().get("rows").asInt()).isZero();
    }

    @Test
    void objectOverSeveralLinesIsOneRecordAndAnotherClickKeepsItsResult() {
        openTable();
        send("{\n\"id\": 1,\n\"items\": [\n{\"sku\": 7}\n]\n}", "Stored 1 row", "New columns: items");

        browser.click("#send-button");

        browser.awaitTrue("document.activeElement.id === 'send-text'");
        assertThat(browser.text("#send .notice")).startsWith("Stored 1 row").doesNotContain("dead letter");
        assertThat(describe().get("columns").findValuesAsString("name")).containsExactly("id", "items");
    }

    @Test
    void workbookIsRefusedWithAdviceToSaveItAsCsv() throws IOException {
        Path workbook = directory.resolve("orders.xlsx");
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(workbook))) {
            zip.putNextEntry(new ZipEntry("xl/workbook.xml"));
        }
        openTable();

        browser.find("#send-file").sendKeys(workbook.toString());

        browser.awaitText("#send .notice", "Cannot read orders.xlsx", "save it as CSV");
        assertThat(browser.value("#send-file")).isEmpty();
    }

    @Test
    void pausedTableSaysThatNothingWasStored() {
        declare("{\"properties\": {\"firn.ingest.paused\": \"true\"}}");
        openTable();

        send("{\"id\": 1}", "while it is paused", "were not stored");

        assertThat(browser.text("#send")).doesNotContain("may be stored");
    }

    @Test
    void transformIsShownAndADryRunShowsItsRowsWithoutStoringThem() throws IOException {
        declare("""
                {"properties": {"firn.transform.rename.password": "hint", "firn.transform.filter": "record.kind != 'ping'",
                 "firn.transform.set.loud": "record.kind.upperAscii()"}}""");
        openTable();
        assertThat(browser.text("#transform tbody"))
                .containsSubsequence("filter", "!= 'ping'", "set.loud", "rename.password");
        browser.find("#send-text").sendKeys("""
                {"id": 9007199254740993, "kind": "buy"}
                {"id": 2, "kind": "ping"}
                {"id": "x", "kind": "buy"}""");

        browser.click("#dry-run");

        browser.awaitText(
                "#send .notice",
                "Nothing was stored. 1 record would be accepted, 1 would be filtered out, 1 would be bad",
                "Record 3");
        browser.awaitText("#send .grid", "9007199254740993", "BUY");
        browser.evaluate("scrollTo(0, 9999)");
        browser.photograph("dry-run");
        assertThat(describe().get("columns")).hasSize(1);
        assertThat(describe().get("rows").asInt()).isZero();

        send("", "Stored 1 row", "1 dead letter", "filtered out 1 record");
        send("{\"id\": 4, \"kind\": \"ping\"}", "Stored 0 rows", "filtered out 1 record");
    }

    private static void send(String records, String... result) {
        browser.find("#send-text").sendKeys(records);
        browser.click("#send-button");
        browser.awaitText("#send .notice", result);
    }

    private static void choose(String name, String text, String charset) throws IOException {
        Path file = Files.writeString(directory.resolve(name), text, Charset.forName(charset));
        browser.find("#send-file").sendKeys(file.toString());
        browser.awaitTrue("document.querySelector('#send-text').placeholder.includes('is ready to send')");
    }
}
