package dev.firn.console;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.source.RouteGauge;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.RouteProgress;
import dev.firn.source.RouteStatus;
import dev.firn.testing.FaultyProxy;
import dev.firn.testing.Python;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

class TablePageIT extends SharedConsole {
    @Test
    void columnIsConvertedAndItsDeadLetterReplayed() throws IOException {
        post("{\"id\": 1}");
        post("{\"id\": \"anon-7\"}");
        openTable();

        browser.click("[aria-label='Convert id']");
        browser.focused().sendKeys("strng", Keys.ENTER);
        browser.awaitText("#columns .notice.bad", "strng");
        browser.click("[aria-label='Convert id']");
        browser.photograph("convert");
        browser.focused().sendKeys("string", Keys.ENTER);
        browser.awaitText("#columns", "Converted id", "string");
        browser.click("#replay");

        browser.awaitText("#rows", "anon-7");
    }

    @Test
    void columnIsDroppedOnlyAfterConfirmation() {
        declare("{\"properties\": {\"firn.schema.ignore-fields\": \"password\"}}");
        post("{\"id\": 1, \"%s\": 2}".formatted(MARKUP));
        openTable();
        browser.click("[aria-label='Drop id']");
        browser.focused().sendKeys(Keys.ESCAPE);

        browser.click("[aria-label='Drop %s']".formatted(MARKUP));
        browser.awaitText("dialog", "Drop " + MARKUP + "?");
        browser.click("dialog [name=ignore]");
        browser.click("#confirm");

        browser.awaitText("#columns", "Dropped " + MARKUP);
        post("{\"id\": 3, \"%s\": 4, \"password\": 5}".formatted(MARKUP));
        assertThat(describe().get("columns").findValuesAsString("name")).containsExactly("id");

        browser.awaitText("[aria-label='Ignored fields']", "password", MARKUP);
        browser.click("[aria-label='Stop ignoring %s']".formatted(MARKUP));
        browser.click("#confirm");
        browser.awaitFocusOn("No longer ignoring " + MARKUP);
        post("{\"id\": 4, \"%s\": 4, \"password\": 5}".formatted(MARKUP));
        assertThat(describe().get("columns").findValuesAsString("name")).containsExactly("id", MARKUP);
    }

    @Test
    void adaptIsTurnedOnAndOff() {
        post("{\"id\": 1}");
        post("{\"id\": \"anon-7\"}");
        openTable();

        browser.click("#adapt");
        browser.awaitText("#adapt", "Turn off adapt");
        browser.click("#replay");
        browser.awaitText("#rows", "_rescued", "anon-7");
        browser.awaitText("#letters", "Rescued values from 1 row");
        browser.click("#adapt");

        browser.awaitText("#columns", "Turn on adapt", "makes a dead letter");
    }

    @Test
    void deadLettersArePagedAndDiscardedOnlyAfterConfirmation() {
        post("{\"id\": 1}");
        post(lines(41, "{\"id\": \"bad-%d-\"}"));
        openTable();
        browser.awaitText("#letters", "41 records waiting", "bad-1-", "bad-20-");
        browser.click("#letters-on");
        browser.awaitText("#letters", "Page 2", "bad-21-", "bad-40-");
        browser.awaitFocusOn("bad-21-");
        browser.click("#letters-on");
        browser.awaitText("#letters", "Page 3 has 1", "bad-41-");

        browser.click("#letters td .quiet");
        browser.awaitText("dialog", "bad-41-");
        browser.click("#confirm");
        browser.awaitText("#letters", "Discarded 1 dead letter", "40 records waiting", "Page 2");
        browser.click("#discard");
        browser.click("dialog [type=button]");
        browser.click("#letters-back");
        browser.awaitText("#letters", "40 records waiting", "Page 1");
        browser.find("#letters tr:nth-child(2) .quiet").sendKeys(Keys.ENTER);
        browser.find("#confirm").sendKeys(Keys.ENTER);
        browser.awaitFocusOn("bad-3-");
        browser.click("#discard");
        browser.awaitText("dialog", "Discard 39 dead letters?");
        browser.click("#confirm");

        browser.awaitText("#letters", "Discarded 39 dead letters", "None.");
        assertThat(describe().get("deadLetters").asInt()).isZero();
    }

    @Test
    void upsertTableShowsItsKeyAndLiveRows() throws IOException {
        declare("{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        post(lines(60, "{\"id\": %d, \"v\": 1}"));
        post(lines(2, "{\"id\": %d, \"v\": 2}"));
        openTable();

        browser.awaitText(".figures", "Live rows\n60", "Dead rows\n2");
        browser.awaitText("#columns", "Key id");
        browser.photograph("upserts");
        browser.awaitText("#rows", "Only the newest 50 rows");
        assertThat(browser.evaluate("[...document.querySelectorAll('#columns td button')].map(b => b.ariaLabel)"))
                .isEqualTo(List.of("Convert v", "Drop v"));
    }

    @Test
    void busyTableShowsItsJournalAndOnlyASendFromThePageFlushesIt() throws IOException {
        declare("{\"properties\": {\"firn.commit.interval\": \"1h\"}}");
        for (int id = 0; id < 32; id++) {
            post("{\"id\": %d}".formatted(id));
        }
        int waiting = describe().at("/journal/records").asInt();
        openTable();

        browser.awaitText("#rows", "29");
        browser.awaitText(
                "#history", "In the journal: %d records".formatted(waiting), "Holder", "Time travel reaches back to");
        browser.photograph("journal");
        assertThat(describe().at("/journal/records").asInt()).isEqualTo(waiting);

        browser.find("#send-text").sendKeys("{\"id\": 777}");
        browser.click("#send-button");

        browser.awaitText("#send .notice", "Acknowledged 1 row", "waits in the journal");
        browser.awaitText("#rows", "777");

        post("{\"id\": 888}");
        browser.click("#flush");
        browser.awaitText("#maintenance", "Committed what waited");
        assertThat(describe().at("/journal/records").asInt()).isZero();
    }

    @Test
    void slowFirstReadDoesNotHoldBackNewRows() throws IOException {
        post("{\"page\": \"/first\"}");
        try (FaultyProxy proxy = proxy()) {
            Runnable release = hold(proxy, "/records?", new CompletableFuture<>());
            openTable(proxy);
            browser.awaitTrue(requests("/activity") + ".length > 2");
            release.run();
            browser.awaitText("#rows", "/first");

            post("{\"page\": \"/second\"}");
            long refreshes = (Long) browser.evaluate(requests("/activity") + ".length");

            browser.awaitText("#rows", "/second");
            // One refresh may have been under way, and the next must read the rows.
            assertThat((Long) browser.evaluate("%s.filter(r => r.startTime < %s.at(-1).startTime).length"
                            .formatted(requests("/activity"), requests("/records?"))))
                    .isLessThanOrEqualTo(refreshes + 2);
        }
    }

    @Test
    void lateAnswerDoesNotUndoANewerOne() throws IOException {
        post("{\"id\": 1}");
        try (FaultyProxy proxy = proxy()) {
            openTable(proxy);
            browser.awaitText("#adapt", "Turn on adapt");
            CompletableFuture<Void> held = new CompletableFuture<>();
            Runnable release = hold(proxy, "/v1/routes", held);
            await().atMost(Duration.ofMinutes(1)).until(held::isDone);
            proxy.watch(sent -> {});
            browser.click("#live");
            browser.click("#adapt");
            browser.awaitText("#adapt", "Turn off adapt");
            Object answered = browser.evaluate(requests("/v1/routes") + ".length");

            release.run();

            browser.awaitTrue("%s.length > %s".formatted(requests("/v1/routes"), answered));
            assertThat(browser.text("#adapt")).isEqualTo("Turn off adapt");
        }
    }

    @Test
    void routesShowTheirStartAndTheProgressOfACopyOrALoad() throws IOException {
        post("{\"id\": 1}");
        RouteHealthIndicator routes = firn.bean(RouteHealthIndicator.class);
        try (RouteStatus mirror = routes.open("postgres", "public.orders", table);
                RouteStatus files = routes.open("files", "s3://drop/orders", table)) {
            openTable();
            browser.awaitText("#sources tbody tr", "starting");

            mirror.copying("The table is new");
            mirror.progress(new RouteProgress(2500L, 10_000L, null, null, 1_000_000, 4_000_000));
            mirror.set(RouteGauge.LAG_BYTES, 52_000);
            mirror.set(RouteGauge.LAG_SECONDS, 12);
            mirror.warn("A column is left out");
            files.running();
            files.progress(new RouteProgress(null, null, 3L, 8L, 300, 800));

            browser.awaitText(
                    "#sources",
                    "copying",
                    "2,500 of about 10,000 rows, 1 MB of 4 MB",
                    "52 kB, 12 s",
                    "A column is left out",
                    "3 of 8 files, 300 B of 800 B");
            browser.photograph("progress");
        }
    }

    @Test
    void figuresSayTheirTimeWhileLiveIsOff() {
        post("{\"id\": 1}");
        openTable();
        browser.awaitText(".figures", "Rows\n1");

        browser.click("#live");
        browser.awaitText("#as-of", "As of ");

        browser.click("#live");
        browser.awaitTrue("document.getElementById('as-of').textContent === ''");
    }

    @Test
    void queryLinesNameTheTableAndThisServer() {
        table = "my-shop.order-items";
        post("{\"id\": 1}");
        openTable();
        String catalog = firn.uri("/iceberg").toString();

        browser.awaitText("#query", catalog, "load_table(\"my-shop.order-items\")");
        assertThat(Python.run(browser.text("#query pre"))).contains("id: [[1]]");
        browser.select("#engine", "Spark");
        browser.awaitText("#query", catalog, "-e 'SELECT * FROM firn.`my-shop`.`order-items` LIMIT 10'");
        browser.select("#engine", "Trino");
        browser.awaitText("#query", catalog, "FROM firn.\"my-shop\".\"order-items\"");
    }

    @Test
    void agesGoOnAndSurviveExpiry() {
        declare("{\"properties\": {\"firn.history.max-snapshots\": \"1\"}}");
        post("{\"id\": 1}");
        post("{\"id\": 2}\n{\"id\": \"x\"}");
        String lastRows = describe().get("lastAppendAt").asString();
        long appended = Long.parseLong(describe().get("snapshotId").asString());
        json(firn.send("POST", path() + "/maintenance", ""), 200);
        assertThat(firn.table(table).snapshot(appended)).isNull();
        openTable();

        assertThat(browser.find(".figures time").getDomAttribute("datetime")).isEqualTo(lastRows);
        String age = browser.text("#letters time");
        browser.awaitTrue("document.querySelector('#letters time').textContent !== '%s'".formatted(age));
    }

    @Test
    void missingDataFilePointsToVerify() {
        post("{\"id\": 1}");
        Table stored = firn.table(table);
        String file = stored.currentSnapshot()
                .addedDataFiles(stored.io())
                .iterator()
                .next()
                .location();
        stored.io().deleteFile(file);
        openTable();

        browser.awaitText("#rows .notice", "verify");
        assertThat(browser.text("#rows")).doesNotContain("Idempotency-Key");
        browser.click("#verify");
        browser.awaitText("#maintenance", "Found 1 damaged file", file);
        browser.awaitText("#state", "The table is failing", "Verify: Found 1");
    }

    @Test
    void unknownTableHasNoCardsUntilItIsMade() {
        openTable();
        browser.awaitText("#state", "No table has this name.");
        assertThat(browser.text("main")).isEqualTo("Tables\n" + table + "\nNo table has this name.");

        post("{\"page\": \"/home\"}");

        browser.awaitText("#rows", "/home");
    }

    @Test
    void listPutsTroubleFirstAndKeepsItsFilter() throws IOException {
        String prefix = table;
        firn.send("PUT", "/v1/tables/other.table", "{}");
        table = prefix + "_a";
        post("{\"id\": 1}");
        table = prefix + "_b";
        post("{\"id\": 1}\n[]\n[]");
        declare("{\"properties\": {\"firn.ingest.paused\": \"true\"}}");
        browser.open(firn.uri("/"));
        browser.awaitText("#tables", "other.table");
        browser.find("[type=search]").sendKeys("trouble");
        // The third is the table of the dead letters.
        browser.awaitTrue("document.querySelectorAll('#tables tbody tr').length === 3");
        browser.awaitText("#state", "1 table paused");
        assertThat(browser.text("#tables tbody tr")).startsWith("paused").contains(table);
        assertThat(browser.text("#tables tbody td:nth-child(3)")).isEqualTo("2");

        browser.photograph("list");
        browser.click("#tables a");
        browser.awaitText("#state", "The table is paused", "firn.ingest.paused");
        browser.awaitText(".figures", "Status\npaused\nDead letters\n2");
        browser.back();

        browser.awaitText("#tables", table);
        assertThat(browser.value("[type=search]")).isEqualTo("trouble");
        assertThat(browser.text("#tables")).doesNotContain("other.table");
    }

    /** A script for the finished requests whose address holds this text. */
    private static String requests(String text) {
        return "performance.getEntriesByType('resource').filter(r => r.name.includes('%s'))".formatted(text);
    }

    private static String lines(int count, String pattern) {
        return IntStream.rangeClosed(1, count).mapToObj(pattern::formatted).collect(Collectors.joining("\n"));
    }
}
