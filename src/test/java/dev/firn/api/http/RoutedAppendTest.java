package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.table.commit.OpenTables;
import dev.firn.testing.RunningFirn;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import org.apache.iceberg.data.IcebergGenerics;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class RoutedAppendTest {
    private static final String TOKEN = "a-token-for-routing";

    private static RunningFirn firn;

    @BeforeAll
    static void start(@TempDir Path directory) {
        firn = new RunningFirn(
                directory,
                "firn.auth.mode=token",
                "firn.auth.tokens[0].token=" + TOKEN,
                "firn.auth.tokens[0].tables=app.*,team.events,team.events_a",
                "firn.auth.tokens[0].scopes=read,write,admin",
                "firn.templates[0].tables=app.strict_b",
                "firn.templates[0].columns[0].name=id",
                "firn.templates[0].columns[0].type=int",
                "firn.templates[1].tables=app.users_*",
                "firn.templates[1].columns[0].name=id",
                "firn.templates[1].columns[0].type=long",
                "firn.templates[1].key=id");
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    @Test
    void replyHasTheSumsAndEachTablesOwn() {
        String body = "[{\"id\":1,\"the kind\":\"A\"}, {\"id\":2}, 3, {\"id\":4,\"the kind\":\"a\"}]";

        JsonNode first = json(post("app.events", "route-by=the%20kind", body, "one"), 200);
        JsonNode again = json(post("app.events", "route-by=the%20kind", body, "one"), 200);

        assertThat(first.toString()).startsWith("{\"table\":\"app.events\",\"accepted\":3,\"rejected\":1,");
        assertThat(first.at("/errors/0/record").asInt()).isEqualTo(3);
        assertThat(first.get("tables"))
                .extracting(part -> part.get("table").asString() + " " + part.get("accepted"))
                .containsExactly("app.events 1", "app.events_a 2");
        assertThat(List.of(
                        first.get("duplicate").asBoolean(),
                        again.get("duplicate").asBoolean()))
                .containsExactly(false, true);
        assertThat(json(post("app.events", "", "{\"id\":5}", "two"), 200).has("tables"))
                .isFalse();
    }

    @Test
    void oneTableOutsideTheTokensGlobsRefusesTheWholeRequest() {
        // Large enough to arrive in parts, and so to be split on a thread that has no caller.
        String padding = " ".repeat(500_000);

        assertThat(json(post("team.events", "route-by=k", padding + "{\"k\":\"a\"}{\"k\":\"b\"}", "one"), 403)
                        .toString())
                .contains("team.events_b");
        assertThat(firn.bean(OpenTables.class).list())
                .noneMatch(table -> table.namespace().equals("team"));
        json(post("team.events", "route-by=k", padding + "{\"k\":\"a\"}{}", "two"), 200);
    }

    @Test
    void strictRequestIsAtomicForEachTableAndSaysWhichHaveTheirRecords() {
        JsonNode problem = json(
                post("app.strict", "route-by=k&on-error=reject", "{\"k\":\"a\"}{\"k\":\"b\",\"id\":\"x\"}", "one"),
                422);

        assertThat(problem.get("stored").toString()).isEqualTo("[\"app.strict_a\"]");
        assertThat(problem.at("/errors/0/record").asInt()).isEqualTo(2);
        assertThat(problem.get("detail").asString()).contains("app.strict_b");
    }

    @Test
    void changesReachTheUpsertTablesThatATemplateDeclares() {
        json(
                post(
                        "app.users",
                        "route-by=k&op=upsert",
                        "{\"k\":\"a\",\"id\":1,\"v\":1}{\"k\":\"b\",\"id\":1}{\"k\":\"a\",\"id\":1,\"v\":2}",
                        "one"),
                200);
        json(post("app.users", "route-by=k&op=delete", "{\"k\":\"b\",\"id\":1}{\"k\":\"a\",\"id\":2}", "two"), 200);

        assertThat(IcebergGenerics.read(firn.table("app.users_a")).build())
                .extracting(row -> row.getField("v"))
                .containsExactly(2L);
        assertThat(IcebergGenerics.read(firn.table("app.users_b")).build()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"route-by", "route-by=", "route-by=a..b", "route-by=a&route-by=b", "route-by=a&envelope=debezium"
            })
    void parameterThatNamesNoSingleFieldIsA400(String query) {
        assertThat(json(post("app.events", query, "{}", "three"), 400)
                        .get("detail")
                        .asString())
                .startsWith("Invalid route-by");
    }

    private static HttpResponse<String> post(String table, String query, String body, String key) {
        return firn.send(
                "POST",
                "/v1/tables/" + table + "/records?" + query,
                body,
                "Content-Type",
                "application/json",
                "Authorization",
                "Bearer " + TOKEN,
                "Idempotency-Key",
                key);
    }
}
