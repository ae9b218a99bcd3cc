package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;

import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.testing.RunningFirn;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The routes that show a table, and the OpenAPI document against what all routes really answer. */
class DescribedRoutesTest {
    private static final SchemaRegistry SCHEMAS = SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12);

    private static RunningFirn firn;
    private static JsonNode api;

    @BeforeAll
    static void start(@TempDir Path directory) {
        firn = new RunningFirn(directory, "firn.commit.min-interval=0ms");
        api = json(firn.send("GET", "/v3/api-docs", ""), 200);
        // The document's own examples must work.
        json(firn.send("PUT", "/v1/tables/web.declared", example("put", "/v1/tables/{table}")), 201);
        json(firn.send("POST", "/v1/tables/web.clicks/records", example("post", "/v1/tables/{table}/records")), 200);
        json(firn.send("POST", "/v1/tables/web.clicks/records", "[{\"id\": 3}, {\"id\": 2.9}]"), 200);
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET  | /v1/tables                             | ''           | ''                 | ''        | 200
            GET  | /v1/summaries                          | ''           | ''                 | ''        | 200
            GET  | /v1/summaries                          | ''           | ?offset=-1         | ''        | 400
            GET  | /v1/routes                             | ''           | ''                 | ''        | 200
            GET  | /v1/tables/{table}                     | web.clicks   | ''                 | ''        | 200
            GET  | /v1/tables/{table}                     | web.declared | ''                 | ''        | 200
            GET  | /v1/tables/{table}                     | web.absent   | ''                 | ''        | 404
            GET  | /v1/tables/{table}/records             | web.clicks   | ''                 | ''        | 200
            GET  | /v1/tables/{table}/records             | web.declared | ''                 | ''        | 200
            GET  | /v1/tables/{table}/records             | web.clicks   | ?limit=1001        | ''        | 400
            GET  | /v1/tables/{table}/manifests           | web.clicks   | ''                 | ''        | 200
            GET  | /v1/tables/{table}/activity            | web.clicks   | ''                 | ''        | 200
            GET  | /v1/tables/{table}/dead-letters        | web.clicks   | ''                 | ''        | 200
            POST | /v1/tables/{table}/dead-letters/replay | web.declared | ''                 | ''        | 200
            POST | /v1/tables/{table}/dead-letters/discard | web.declared | ''                | {"all":true} | 200
            POST | /v1/tables/{table}/dead-letters/discard | web.declared | ''                | {}        | 400
            POST | /v1/tables/{table}/dead-letters/discard | web.declared | ''                | {"ids":[null]} | 400
            POST | /v1/tables/{table}/maintenance         | web.declared | ''                 | ''        | 200
            POST | /v1/tables/{table}/flush               | web.clicks   | ''                 | ''        | 200
            POST | /v1/tables/{table}/verify              | web.clicks   | ''                 | ''        | 200
            POST | /v1/tables/{table}/restore             | web.clicks   | ''                 | {}        | 400
            POST | /v1/tables/{table}/restore             | web.clicks   | ''                 | {"metadata":"/elsewhere/00001-a.metadata.json"} | 400
            POST | /v1/tables/{table}/restore             | web.absent   | ''                 | {"metadata":"x"} | 404
            POST | /v1/tables/{table}/records             | other.a      | ''                 | [7]       | 200
            POST | /v1/tables/{table}/records             | other.a      | ?on-error=reject   | [7]       | 422
            PUT  | /v1/tables/{table}                     | other.b      | ''                 | {}        | 201
            PUT  | /v1/tables/{table}                     | web.declared | ''                 | {}        | 200
            DELETE | /v1/tables/{table}                   | web.absent   | ?purge=true        | ''        | 404
            PUT  | /v1/tables/{table}/positions           | web.declared | ''                 | {}        | 400
            POST | /v1/tables/{table}/migration           | web.declared | ''                 | {}        | 400
            POST | /v1/tables/{table}/migration           | web.absent   | ''                 | {"id":"x1"} | 404
            POST | /v1/tables/{table}/resync              | web.declared | ''                 | {"from":"x"} | 400
            POST | /v1/tables/{table}/resync              | web.absent   | ''                 | ''        | 404
            """)
    void replyIsAsDescribed(String method, String route, String table, String query, String body, int status) {
        HttpResponse<String> reply = firn.send(method, route.replace("{table}", table) + query, body);
        JsonNode described =
                resolve(operation(method, route).required("responses").required("" + status));
        String type = reply.headers().firstValue("Content-Type").orElseThrow();

        assertThat(faults(described.required("content").required(type), json(reply, status)))
                .isEmpty();
    }

    @Test
    void everyOperationIsExplainedWithAnExampleThatFitsItsSchema() {
        List<JsonNode> operations =
                api.get("paths").valueStream().flatMap(JsonNode::valueStream).toList();

        assertThat(operations).hasSize(27).allSatisfy(operation -> {
            assertThat(operation.propertyNames()).contains("summary", "tags", "operationId");
            assertThat(operation.path("parameters")).allMatch(parameter -> parameter.has("description"));
            assertThat(resolve(operation.at("/responses/200"))
                                    .at("/content/application~1json")
                                    .has("example")
                            || operation.at("/responses").has("204"))
                    .isTrue();
        });
        assertThat(api.findValues("content").stream().flatMap(JsonNode::valueStream))
                .filteredOn(media -> media.has("example") && media.has("schema"))
                .hasSizeGreaterThan(operations.size())
                .allSatisfy(
                        media -> assertThat(faults(media, media.get("example"))).isEmpty());
        assertThat(api.findValuesAsString("$ref"))
                .noneMatch(ref -> api.at(ref.substring(1)).isMissingNode());
    }

    @Test
    void descriptionSpellsATableAsADeclarationDoes() {
        JsonNode table = json(firn.send("GET", "/v1/tables/web.declared", ""), 200);
        JsonNode declared =
                operation("put", "/v1/tables/{table}").findValue("requestBody").findValue("example");

        assertThat(table.findValuesAsString("type")).isEqualTo(declared.findValuesAsString("type"));
        assertThat(table.get("partitionBy")).isEqualTo(declared.get("partitionBy"));
    }

    @Test
    void countsAndManifestsAreThoseOfTheCurrentSnapshot() {
        JsonNode table = json(firn.send("GET", "/v1/tables/web.clicks", ""), 200);
        JsonNode page = json(firn.send("GET", "/v1/tables/web.clicks/manifests?offset=1", ""), 200);

        assertThat(table.get("rows").asInt()).isEqualTo(3);
        assertThat(table.get("dataFiles").asInt()).isEqualTo(2);
        assertThat(table.get("snapshotId").stringValue())
                .isEqualTo("" + firn.table("web.clicks").currentSnapshot().snapshotId());
        assertThat(table.get("properties").propertyNames())
                .noneMatch(name -> name.startsWith(FirnTableProperties.STATE_PREFIX));
        assertThat(page.get("total").asInt()).isEqualTo(2);
        assertThat(page.findValuesAsString("blocks")).containsExactly("1");
    }

    @Test
    void summariesAreFilteredAndPaged() {
        JsonNode page = json(firn.send("GET", "/v1/summaries?contains=WEB.&offset=1&limit=1", ""), 200);

        assertThat(page.get("total").asInt()).isEqualTo(3);
        assertThat(page.findValuesAsString("table")).containsExactly("web.clicks__dead_letters");
    }

    @ParameterizedTest
    @ValueSource(strings = {"missing", "cut"})
    void readOfADamagedFilePointsToVerify(String damage) throws IOException {
        String records = "/v1/tables/broken.%s/records".formatted(damage);
        json(firn.send("POST", records, "{\"id\": 1}"), 200);
        Table table = firn.table("broken." + damage);
        Path file = LocalFileIO.path(table.currentSnapshot()
                .addedDataFiles(table.io())
                .iterator()
                .next()
                .location());
        Files.delete(file);
        if (damage.equals("cut")) {
            Files.writeString(file, "PAR1 and no more of it");
        }

        assertThat(json(firn.send("GET", records, ""), 503).get("detail").stringValue())
                .contains("/verify")
                .doesNotContain("Idempotency-Key");
    }

    private static JsonNode operation(String method, String route) {
        return api.required("paths").required(route).required(method.toLowerCase(Locale.ROOT));
    }

    private static String example(String method, String route) {
        return operation(method, route)
                .requiredAt("/requestBody/content/application~1json/example")
                .toString();
    }

    private static JsonNode resolve(JsonNode node) {
        return node.has("$ref") ? api.at(node.get("$ref").stringValue().substring(1)) : node;
    }

    /** Stricter than the document, which leaves room for later fields: each field must be described. */
    private static List<String> faults(JsonNode media, JsonNode value) {
        ObjectNode schema = (ObjectNode) media.required("schema").deepCopy();
        schema.set("components", api.get("components").deepCopy());
        schema.at("/components/schemas").forEach(each -> ((ObjectNode) each).put("additionalProperties", false));
        return SCHEMAS.getSchema(schema).validate(value).stream()
                .map(Object::toString)
                .toList();
    }

    @Test
    void schemasKeepTheNamesThatGeneratedClientsUse() {
        String released =
                "Activity Appended Block Bucket Column ColumnDeclaration Compacted DeadLetters Declaration Declared Fault"
                        + " Lag Latency Letter Manifest Manifests Names NewestRows Outcome Position Problem ProblemDetail Recovery"
                        + " Report Rewritten Summaries TableDescription TableSummary TopicOffsets Unreadable Verification";

        assertThat(api.at("/components/schemas").propertyNames()).contains(released.split(" "));
    }
}
