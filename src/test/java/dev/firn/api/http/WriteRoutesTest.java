package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.catalog.BaseTableCatalog;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.RunningFirn;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class WriteRoutesTest {

    private static final int SERVLET_THREADS = 4;
    private static final String NDJSON = "application/x-ndjson";
    private static final String FORM = "application/x-www-form-urlencoded";

    private static RunningFirn firn;
    private static FaultyCatalog store;

    @BeforeAll
    static void start(@TempDir Path directory) {
        firn = new RunningFirn(
                directory,
                context -> context.registerBean(
                        FaultyCatalog.class,
                        () -> new FaultyCatalog(context.getBean(BaseTableCatalog.class)),
                        bean -> bean.setPrimary(true)),
                "server.tomcat.threads.max=" + SERVLET_THREADS,
                "server.tomcat.threads.min-spare=1",
                "firn.commit.min-interval=0ms",
                "firn.commit.timeout=8s",
                "firn.maintenance.convert-in-commit=1B",
                "firn.limits.request-size=1MB",
                "firn.limits.buffer=4MB");
        store = firn.bean(FaultyCatalog.class);
    }

    @AfterEach
    void noMemoryIsLeftReserved() {
        store.inject(FaultyCatalog.NONE);
        await().until(() -> firn.bean(MemoryBudget.class).usedBytes() == 0);
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            POST | web.typo/records?opp=delete | the nearest is 'op'
            POST | web.typo/records?operation=patch | the nearest is 'op'
            POST | web.typo/records?on-error=reject&route_by=a | the nearest is 'route-by'
            POST | web.typo/records?on-error=dead-letter&on-error=reject | Invalid on-error
            DELETE | web.typo?purg=true | the nearest is 'purge'
            PUT | web.typo?dry-run | use dry-run=true
            POST | web.typo/verify?deep | this route takes none
            """)
    void misspeltQueryParameterChangesNothing(String method, String path, String hint) {
        assertThat(json(firn.send(method, "/v1/tables/" + path, "{}"), 400)
                        .get("detail")
                        .asString())
                .contains(hint);
        json(firn.send("GET", "/v1/tables/web.typo", ""), 404);
    }

    @Test
    void migrationGivesNoTwoColumnsOneName() {
        String body = "{\"id\": \"a\", \"rename\": {\"first\": \"name\", \"last\": \"Name\"}}";

        assertThat(json(firn.send("POST", "/v1/tables/web.renamed/migration", body), 400)
                        .get("detail")
                        .asString())
                .contains("same name");
    }

    @Test
    void shownRowsAndDeadLettersGiveTheirMemoryBack() {
        json(post("web.shown", "{\"id\":1}\nx\n"), 200);

        assertThat(json(firn.send("GET", "/v1/tables/web.shown/records", ""), 200)
                        .get("records"))
                .hasSize(1);
        assertThat(json(firn.send("GET", "/v1/tables/web.shown/dead-letters", ""), 200)
                        .findValues("reason"))
                .hasSize(1);

        await().until(() -> firn.bean(MemoryBudget.class).usedBytes() == 0);
    }

    @Test
    void conversionOfALargeTableIsA202AndEndsInTheBackground() {
        json(post("web.converted", "{\"id\":1}"), 200);

        json(
                firn.send(
                        "PUT",
                        "/v1/tables/web.converted",
                        "{\"columns\": [{\"name\": \"id\", \"type\": \"string\", \"convert\": true}]}"),
                202);

        await().untilAsserted(() -> assertThat(json(firn.send("GET", "/v1/tables/web.converted/records", ""), 200)
                        .get("records")
                        .toString())
                .isEqualTo("[{\"id\":\"1\"}]"));
    }

    @Test
    void replyCountsRowsAndNamesTheFirstTenBadRecords() {
        JsonNode reply = json(post("web.counts", "{\"id\":1}\n" + "x\n".repeat(12), "Accept", "text/html"), 200);

        assertThat(reply.propertyNames())
                .containsExactly(
                        "table",
                        "accepted",
                        "rejected",
                        "filtered",
                        "rescued",
                        "deleted",
                        "superseded",
                        "duplicate",
                        "committed",
                        "snapshotId",
                        "addedColumns",
                        "errors",
                        "warnings");
        assertThat(reply.get("accepted").asInt()).isOne();
        assertThat(reply.get("rejected").asInt()).isEqualTo(12);
        assertThat(reply.get("snapshotId").stringValue()).isEqualTo("" + snapshotId("web.counts"));
        assertThat(reply.get("errors")).hasSize(10);
        assertThat(reply.at("/errors/0/record").asInt()).isEqualTo(2);
        assertThat(metrics())
                .contains("firn_records_total{outcome=\"rejected\",source=\"http\",table=\"web.counts\"} 12.0")
                .contains("firn_commit_seconds_count{outcome=\"failed\",table=\"web.counts\"} 0");
    }

    @Test
    void emptyBodyIsAcceptedAndCreatesNothing() {
        assertThat(json(post("web.empty", ""), 200).get("snapshotId").isNull()).isTrue();
        assertThat(store.list()).doesNotContain(TableName.parse("web.empty"));
    }

    @Test
    void bodiesOfCurlsDefaultTypeAreJsonAlsoBesideAQuery() {
        json(send("PUT", "/v1/tables/web.form", "{\"columns\":[{\"name\":\"q\",\"type\":\"string\"}]}", FORM), 201);

        JsonNode reply = json(
                send("POST", "/v1/tables/web.form/records?on-error=reject", "{\"q\":\"a=b&on-error=x\"}", FORM), 200);

        assertThat(reply.get("accepted").asInt()).isOne();
    }

    @Test
    void quotedAndBareKeysAreTheSame() {
        json(post("web.keys", "{\"id\":1}", "Idempotency-Key", "a\"b"), 200);

        assertThat(json(post("web.keys", "{\"id\":1}", "Idempotency-Key", "\"a\\\"b\""), 200)
                        .get("duplicate")
                        .asBoolean())
                .isTrue();
        assertProblem(post("web.keys", "{\"id\":2}", "Idempotency-Key", "a\"b"), 422, "another body");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            POST | refused/records                   | {}              | 400 | namespace.table
            POST | refused.a%20b/records             | {}              | 400 | letters, digits
            POST | refused.x__dead_letters/records   | {}              | 400 | reserved
            POST | refused.x/records?on-error=skip   | {}              | 400 | on-error
            POST | refused.x/records                 | [{"a":1},{      | 400 | JSON
            POST | refused.x/records?on-error=reject | [{"a":1},7]     | 422 | Record 2
            POST | refused.x/dead-letters/replay     | ''              | 404 | refused.x
            GET  | refused.x/dead-letters            | ''              | 404 | refused.x
            GET  | refused.x/dead-letters?limit=0    | ''              | 400 | limit
            GET  | refused.x/dead-letters?limit=ten  | ''              | 400 | limit
            PUT  | refused.x                         | {"colums":[]}   | 400 | colums
            PUT  | refused.x                         | {"columns":"a"} | 400 | columns
            PUT  | refused.x                         | {"columns"      | 400 | JSON
            PUT  | refused.x                         | ''              | 400 | JSON object
            PUT  | refused.x__dead_letters           | {}              | 400 | reserved
            """)
    void refusalIsAProblemThatLeavesNoTableAndNoLabel(
            String method, String path, String body, int status, String says) {
        assertProblem(send(method, "/v1/tables/" + path, body, "application/json"), status, says);

        assertThat(store.list()).noneMatch(name -> name.namespace().equals("refused"));
        assertThat(metrics()).doesNotContain("refused");
    }

    @Test
    void bodyThatIsTooLargeOrOfAnUnknownTypeIsRefused() {
        assertProblem(post("web.large", " ".repeat(5 << 20)), 413, "firn.limits.request-size");
        assertProblem(post("web.large", " ".repeat(2 << 20)), 413, "java -jar firn.jar load");
        assertProblem(
                send("POST", "/v1/tables/web.large/records", "PAR1", "application/vnd.apache.parquet"),
                400,
                "Invalid Parquet file");
        assertThat(json(send("POST", "/v1/tables/web.large/records", "", "application/vnd.apache.parquet"), 200)
                        .get("accepted")
                        .asInt())
                .isZero();
        assertProblem(send("POST", "/v1/tables/web.large/records", "<a/>", "application/xml"), 415, "application/xml");
    }

    @Test
    void fullBudgetIsA429UntilItHasRoom() {
        try (Reservation taken = firn.bean(MemoryBudget.class).reserve()) {
            taken.grow(4 << 20);

            HttpResponse<String> reply = post("web.full", "{\"id\":1}");

            assertProblem(reply, 429, "firn.limits.buffer");
            assertThat(reply.headers().firstValue("Retry-After")).hasValue("1");
        }
        json(post("web.full", "{\"id\":1}"), 200);
    }

    @Test
    void failedWriteIsA503ThatNamesItsCause() {
        store.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (step == FaultyCatalog.Step.SYNC) {
                    throw new UncheckedIOException("Cannot sync a.parquet: Input/output error", new IOException());
                }
            }
        });

        assertProblem(post("web.failing", "{\"id\":1}"), 503, "Input/output error");
    }

    @Test
    void requestsWaitWithoutAThreadAndGetTheir503WhileTheOutcomeIsUnknown() {
        json(post("web.doubt", "{\"id\":0}"), 200);
        store.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                if (table.table().equals("doubt")) {
                    throw new CommitStateUnknownException(new IOException("Connection reset"));
                }
                swap.apply();
            }
        });
        List<CompletableFuture<HttpResponse<String>>> waiting = IntStream.rangeClosed(1, 5 * SERVLET_THREADS)
                .mapToObj(id -> postKeyed("web.doubt", id))
                .toList();

        json(post("web.beside", "{\"id\":1}"), 200);

        assertThat(waiting).noneMatch(CompletableFuture::isDone);
        waiting.forEach(reply -> assertProblem(reply.join(), 503, "firn.commit.timeout"));
        store.inject(FaultyCatalog.NONE);
        IntStream.rangeClosed(1, waiting.size())
                .forEach(id -> json(postKeyed("web.doubt", id).join(), 200));
        assertThat(store.open(TableName.parse("web.doubt"))
                        .orElseThrow()
                        .current()
                        .currentSnapshot()
                        .summary())
                .containsEntry("total-records", "" + (1 + waiting.size()));
    }

    @Test
    void deadLettersAreListedInPagesAndReplayed() {
        json(send("PUT", "/v1/tables/web.letters", "{\"columns\":[{\"name\":\"n\",\"type\":\"int\"}]}", FORM), 201);
        json(post("web.letters", "{\"n\":3000000000}\n{\"n\":\"é\"}\n{\"n\":4000000000}"), 200);

        JsonNode first = json(send("GET", "/v1/tables/web.letters/dead-letters?limit=2", "", FORM), 200);
        JsonNode last =
                json(send("GET", "/v1/tables/web.letters/dead-letters?after=" + first.get("next"), "", FORM), 200);

        assertThat(first.get("total").asInt()).isEqualTo(3);
        assertThat(first.findValuesAsString("text")).containsExactly("{\"n\":3000000000}", "{\"n\":\"é\"}");
        assertThat(last.findValuesAsString("payload")).containsExactly("eyJuIjo0MDAwMDAwMDAwfQ==");
        assertThat(last.get("next").isNull()).isTrue();

        assertProblem(
                send("PUT", "/v1/tables/web.letters", "{\"columns\":[{\"name\":\"n\",\"type\":\"date\"}]}", FORM),
                409,
                "date");
        json(send("PUT", "/v1/tables/web.letters", "{\"columns\":[{\"name\":\"n\",\"type\":\"long\"}]}", FORM), 200);
        assertThat(json(send("POST", "/v1/tables/web.letters/dead-letters/replay", "", FORM), 200))
                .hasToString("{\"accepted\":2,\"rejected\":1}");
        assertThat(json(send("GET", "/v1/tables/web.letters/dead-letters", "", FORM), 200)
                        .findValuesAsString("text"))
                .containsExactly("{\"n\":\"é\"}");
    }

    private static long snapshotId(String table) {
        return store.open(TableName.parse(table))
                .orElseThrow()
                .current()
                .currentSnapshot()
                .snapshotId();
    }

    private static String metrics() {
        return send("GET", "/actuator/prometheus", "", FORM).body();
    }

    @ParameterizedTest
    @CsvSource({
        "op=patch, not an upsert table",
        "op=delete, not an upsert table",
        "op=upsert, not an upsert table",
        "envelope=debezium, not an upsert table",
        "op=tombstone, Invalid op 'tombstone'",
        "op, Invalid op ''",
        "op=patch&op=delete, Invalid op",
        "envelope=maxwell, Invalid envelope 'maxwell'",
        "envelope=debezium&op=patch, beside an envelope"
    })
    void changeThatTheTableCannotTakeIsRefused(String query, String says) {
        json(post("web.unkeyed", "{\"id\":1}"), 200);

        assertProblem(send("POST", "/v1/tables/web.unkeyed/records?" + query, "{\"id\":1}", NDJSON), 400, says);
        assertProblem(send("POST", "/v1/tables/web.never/records?" + query, "{\"id\":1}", NDJSON), 400, says);
        assertThat(firn.send("GET", "/v1/tables/web.never", "").statusCode()).isEqualTo(404);
    }

    @Test
    void idempotencyKeyNamesTheOperationTooAndLettersShowIt() {
        String table = "/v1/tables/web.keyed";
        json(
                send(
                        "PUT",
                        table,
                        "{\"columns\":[{\"name\":\"id\",\"type\":\"long\"}],\"key\":[\"id\"]}",
                        "application/json"),
                201);
        Function<String, HttpResponse<String>> post =
                query -> begin("POST", table + "/records" + query, "{\"id\":1}", NDJSON, "Idempotency-Key", "k")
                        .join();
        json(post.apply(""), 200);

        assertThat(json(post.apply("?op=upsert"), 200).get("duplicate").asBoolean())
                .isTrue();
        assertProblem(post.apply("?op=delete"), 422, "another body, op or envelope");
        assertProblem(post.apply("?envelope=debezium"), 422, "another body, op or envelope");
        json(send("POST", table + "/records?op=delete", "{\"id\":\"x\"}", NDJSON), 200);
        assertThat(json(firn.send("GET", table + "/dead-letters", ""), 200)
                        .at("/deadLetters/0/operation")
                        .asString())
                .isEqualTo("delete");
    }

    @Test
    void noRouteServesAValueOfALetterFromBeforeItsFieldWasIgnored() {
        String table = "/v1/tables/web.cards";
        json(send("PUT", table, "{\"columns\": [{\"name\": \"card\", \"type\": \"int\"}]}", FORM), 201);
        json(post("web.cards", "{\"card\":{\"cvc\":\"hunter2\"}}"), 200);
        assertThat(json(send("GET", table + "__dead_letters/records", "", FORM), 200)
                        .at("/records/0")
                        .has("payload"))
                .isTrue();

        json(send("PUT", table, "{\"properties\": {\"firn.schema.ignore-fields\": \"card.cvc\"}}", FORM), 200);

        JsonNode letter =
                json(send("GET", table + "/dead-letters", "", FORM), 200).at("/deadLetters/0");
        JsonNode row = json(send("GET", table + "__dead_letters/records", "", FORM), 200)
                .at("/records/0");
        assertThat(letter.get("text").stringValue()).isEqualTo("{\"card\":{}}");
        assertThat(List.of(letter.toString(), row.toString())).noneMatch(text -> text.contains("hunter2"));
        assertThat(row.propertyNames()).contains("id", "origin").doesNotContain("payload");
    }

    private static void assertProblem(HttpResponse<String> reply, int status, String says) {
        assertThat(json(reply, status).get("detail").stringValue()).contains(says);
        assertThat(reply.headers().firstValue("Content-Type")).hasValue("application/problem+json");
    }

    private static CompletableFuture<HttpResponse<String>> postKeyed(String table, int id) {
        return begin(
                "POST", "/v1/tables/" + table + "/records", "{\"id\":" + id + "}", NDJSON, "Idempotency-Key", "" + id);
    }

    private static HttpResponse<String> post(String table, String lines, String... headers) {
        return begin("POST", "/v1/tables/" + table + "/records", lines, NDJSON, headers)
                .join();
    }

    private static HttpResponse<String> send(String method, String path, String body, String type) {
        return begin(method, path, body, type).join();
    }

    private static CompletableFuture<HttpResponse<String>> begin(
            String method, String path, String body, String type, String... headers) {
        return firn.begin(
                method,
                path,
                body,
                Stream.concat(Stream.of("Content-Type", type), Stream.of(headers))
                        .toArray(String[]::new));
    }
}
