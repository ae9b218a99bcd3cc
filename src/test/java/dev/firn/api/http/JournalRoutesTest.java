package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.table.catalog.SqlDatabase;
import dev.firn.testing.RunningFirn;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.sql.Statement;
import java.time.Instant;
import java.util.List;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Busy tables over HTTP. The interval is so long that only requests commit, and the journal has a database of its own. */
class JournalRoutesTest {
    private static final String ADMIN = "token-of-the-admin-of-all-tables";
    private static final String WRITER = "token-of-a-writer-of-web-tables";
    private static final String READER = "token-of-a-reader-of-web-tables";
    private static final String WEB_ADMIN = "token-of-the-admin-of-web-tables";
    private static final String ICEBERG = "/iceberg/v1/namespaces/web/tables/";

    private static RunningFirn firn;
    private static SqlDatabase journal;

    @BeforeAll
    static void start(@TempDir Path directory) {
        String url = "jdbc:sqlite:" + directory.resolve("journal.db");
        firn = new RunningFirn(
                directory.resolve("data"),
                "firn.commit.interval=1h",
                "firn.commit.min-interval=0ms",
                "firn.journal.url=" + url,
                "firn.rest-catalog.writable=true",
                "firn.auth.mode=token",
                "firn.auth.tokens[0].token=" + ADMIN,
                "firn.auth.tokens[0].tables=*",
                "firn.auth.tokens[0].scopes=read,write,admin",
                "firn.auth.tokens[1].token=" + WRITER,
                "firn.auth.tokens[1].tables=web.*",
                "firn.auth.tokens[1].scopes=write",
                "firn.auth.tokens[2].token=" + READER,
                "firn.auth.tokens[2].tables=web.*",
                "firn.auth.tokens[2].scopes=read",
                "firn.auth.tokens[3].token=" + WEB_ADMIN,
                "firn.auth.tokens[3].tables=web.*",
                "firn.auth.tokens[3].scopes=admin");
        journal = SqlDatabase.open("journal", url, null, null);
    }

    @AfterAll
    static void stop() {
        firn.close();
        journal.close();
    }

    @Test
    void busyTableAcknowledgesAndCommitsOnRequest() {
        int sent = makeBusy("web.clicks");
        JsonNode reply = append("web.clicks", "", "[{'id':100,'page':'/'},{'id':'bad'}]");

        assertThat(reply.get("committed").asBoolean()).isFalse();
        assertThat(List.of("snapshotId", "deleted", "superseded"))
                .allMatch(field -> reply.get(field).isNull());
        assertThat(reply.get("rejected").asInt()).isEqualTo(1);
        assertThat(reply.at("/addedColumns/0").asString()).isEqualTo("page");
        JsonNode table = describe("web.clicks");
        assertThat(table.at("/journal/records").asInt()).isEqualTo(3);
        assertThat(Instant.parse(table.get("historySince").asString()))
                .isEqualTo(Instant.ofEpochMilli(
                        firn.table("web.clicks").history().get(0).timestampMillis()))
                .isBefore(Instant.parse(table.at("/journal/oldest").asString()));
        await().until(() -> describe("web.clicks").get("holder").isString());

        json(send(READER, "POST", "/v1/tables/web.clicks/flush", ""), 403);
        JsonNode flushed = json(send(WRITER, "POST", "/v1/tables/web.clicks/flush", ""), 200);
        assertThat(flushed.get("snapshotId")).isEqualTo(describe("web.clicks").get("snapshotId"));
        assertThat(committedRows("web.clicks")).isEqualTo(sent + 1);

        acknowledge("web.clicks");
        assertThat(append("web.clicks", "?wait=commit", "{'id':1}")
                        .get("committed")
                        .asBoolean())
                .isTrue();
        assertThat(committedRows("web.clicks")).isEqualTo(sent + 3);
        assertThat(describe("web.clicks").get("journal")).hasToString("{\"records\":0,\"oldest\":null}");

        acknowledge("web.clicks");
        JsonNode routed = append("web.clicks", "?route-by=kind", "[{'id':1,'kind':'a'},{'id':2}]");
        assertThat(routed.get("committed").asBoolean()).isFalse();
        assertThat(routed.get("tables").findValuesAsString("committed")).containsExactly("false", "true");
        assertThat(append("web.clicks", "?route-by=kind&wait=commit", "[{'id':1,'kind':'a'},{'id':2}]")
                        .findValuesAsString("committed"))
                .containsOnly("true");
        assertThat(committedRows("web.clicks")).isEqualTo(sent + 6);
    }

    @Test
    void readsSeeWhatWasAcknowledgedUntilTheirBudgetIsSpent() {
        int sent = makeBusy("web.read");
        get("/v1/tables/web.read/dead-letters?flush=false");
        assertThat(get("/v1/tables/web.read/records?flush=false").get("records"))
                .hasSize(sent - 1);
        append("web.read", "", "{'id':'bad'}");
        assertThat(get("/v1/tables/web.read__dead_letters/records").get("records"))
                .hasSize(1);
        append("web.read", "", "{'id':'bad'}");
        assertThat(get(ICEBERG + "read__dead_letters").findValuesAsString("total-records"))
                .contains("2");
        append("web.read", "", "{'id':'bad'}");
        assertThat(get("/v1/tables/web.read/dead-letters").get("total").asInt()).isEqualTo(3);
        acknowledge("web.read");
        assertThat(get(ICEBERG + "read").findValuesAsString("total-records")).contains(Integer.toString(++sent));
        for (int read = 5; read <= 10; read++) {
            acknowledge("web.read");
            assertThat(get("/v1/tables/web.read/records").get("records")).hasSize(++sent);
        }

        acknowledge("web.read");

        assertThat(get("/v1/tables/web.read/records").get("records")).hasSize(sent);
        assertThat(describe("web.read").at("/journal/records").asInt()).isEqualTo(1);
    }

    @Test
    void changesGoBehindTheJournalButACommitOnASnapshotIsNotMadeToLose() {
        int sent = makeBusy("web.changed");
        long snapshot = firn.table("web.changed").currentSnapshot().snapshotId();
        String setProperty = "'updates':[{'action':'set-properties','updates':{'a':'%s'}}]";
        String onSnapshot = "{'requirements':[{'type':'assert-ref-snapshot-id','ref':'main','snapshot-id':%d}],%s}";
        json(send(ADMIN, "POST", ICEBERG + "changed", onSnapshot.formatted(snapshot, setProperty.formatted("b"))), 200);
        assertThat(committedRows("web.changed")).isEqualTo(sent - 1);

        json(send(ADMIN, "POST", ICEBERG + "changed", "{'requirements':[]," + setProperty.formatted("c") + "}"), 200);
        assertThat(committedRows("web.changed")).isEqualTo(sent);

        acknowledge("web.changed");
        json(send(ADMIN, "POST", "/v1/tables/web.changed/resync", ""), 200);
        assertThat(get("/v1/tables/web.changed/records").get("records")).isEmpty();

        acknowledge("web.changed");
        String rename =
                "{'source':{'namespace':['web'],'name':'changed'},'destination':{'namespace':['web'],'name':'renamed'}}";
        assertThat(send(ADMIN, "POST", "/iceberg/v1/tables/rename", rename).statusCode())
                .isEqualTo(204);
        assertThat(committedRows("web.renamed")).isEqualTo(1);
    }

    @Test
    void fullOrUnreachableJournalRefusesAppendsAndStillServesReads() {
        int sent = makeBusy("web.refused");
        execute("ALTER TABLE firn_journal_entries RENAME TO hidden");
        try {
            assertThat(json(send(WRITER, "POST", "/v1/tables/web.refused/records", "{'id':1}"), 503)
                            .get("detail")
                            .asString())
                    .contains("the journal's database");
            await().untilAsserted(() -> assertThat(
                            describe("web.refused").at("/status/reason").asString())
                    .contains("Journal (database)"));
            assertThat(describe("web.refused").get("journal").isNull()).isTrue();
            assertThat(get("/v1/tables/web.refused/records").get("records")).hasSize(sent - 1);
            get(ICEBERG + "refused");
            json(send(ADMIN, "DELETE", "/v1/tables/web.refused", ""), 503);
        } finally {
            execute("ALTER TABLE hidden RENAME TO firn_journal_entries");
        }
        acknowledge("web.refused");
        await().until(() ->
                describe("web.refused").at("/status/state").asString().equals("ok"));
        assertThat(get("/v1/tables/web.refused/records").get("records")).hasSize(sent + 1);

        // An entry of a table that no round can reach, since the catalog lacks it, fills the journal.
        makeBusy("web.gone");
        String gone = uuidOf("web.gone");
        json(send(ADMIN, "DELETE", "/v1/journal/" + gone, ""), 409);
        firn.bean(Catalog.class).dropTable(TableIdentifier.parse("web.gone"), false);
        execute("UPDATE firn_journal_entries SET bytes = 1 << 40 WHERE table_uuid = '%s'".formatted(gone));
        HttpResponse<String> full = await().until(
                        () -> send(WRITER, "POST", "/v1/tables/web.refused/records", "{'id':1}"),
                        reply -> reply.statusCode() == 429);
        assertThat(full.body()).contains("firn.journal.max-size");
        assertThat(full.headers().firstValue("Retry-After")).isPresent();

        json(send(WEB_ADMIN, "DELETE", "/v1/journal/" + gone, ""), 403);
        json(send(ADMIN, "DELETE", "/v1/journal/nonsense", ""), 400);
        assertThat(json(send(ADMIN, "DELETE", "/v1/journal/" + gone, ""), 200)
                        .get("discarded")
                        .asInt())
                .isEqualTo(1);
        json(send(ADMIN, "DELETE", "/v1/journal/" + gone, ""), 404);
        await().until(() -> send(WRITER, "POST", "/v1/tables/web.refused/records", "{'id':1}")
                        .statusCode()
                == 200);
    }

    /** Appends rows until the journal answers for one, and returns how many it sent. */
    private static int makeBusy(String table) {
        for (int sent = 1; sent < 60; sent++) {
            if (!append(table, "", "{'id':1}").get("committed").asBoolean()) {
                return sent;
            }
        }
        throw new AssertionError("No reply came from the journal");
    }

    private static void acknowledge(String table) {
        assertThat(append(table, "", "{'id':1}").get("committed").asBoolean()).isFalse();
    }

    private static JsonNode append(String table, String query, String body) {
        return json(send(WRITER, "POST", "/v1/tables/" + table + "/records" + query, body), 200);
    }

    private static JsonNode describe(String table) {
        return get("/v1/tables/" + table);
    }

    private static JsonNode get(String path) {
        return json(send(READER, "GET", path, ""), 200);
    }

    /** In the body, {@code '} stands for {@code "}. */
    private static HttpResponse<String> send(String token, String method, String path, String body) {
        return firn.send(
                method,
                path,
                body.replace('\'', '"'),
                "Authorization",
                "Bearer " + token,
                "Content-Type",
                "application/json");
    }

    private static int committedRows(String table) {
        Snapshot current = firn.table(table).currentSnapshot();
        return Integer.parseInt(current.summary().get("total-records"));
    }

    private static String uuidOf(String table) {
        return firn.table(table).uuid().toString();
    }

    private static void execute(String sql) {
        journal.transaction(connection -> {
            try (Statement statement = connection.createStatement()) {
                return statement.execute(sql);
            }
        });
    }
}
