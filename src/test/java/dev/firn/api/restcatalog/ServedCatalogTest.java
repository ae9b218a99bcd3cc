package dev.firn.api.restcatalog;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.testing.RunningFirn;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.apache.iceberg.rest.RESTCatalog;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Firn's REST catalog, as Iceberg's own client sees it. */
class ServedCatalogTest {
    private static final String ADMIN = "admin-0123456789abcdef";
    private static final String READER = "reader-0123456789abcdef";
    private static final String SECRET = "storage-secret-of-firn";
    private static final TableIdentifier CLICKS = TableIdentifier.of("web", "clicks");
    private static final TableIdentifier CARDS = TableIdentifier.of("billing", "cards");

    private static RunningFirn firn;

    @BeforeAll
    static void start(@TempDir Path directory) {
        firn = new RunningFirn(
                directory,
                "firn.catalog.properties.s3.secret-access-key=" + SECRET,
                "firn.auth.tokens[0].token=" + ADMIN,
                "firn.auth.tokens[0].tables=*",
                "firn.auth.tokens[0].scopes=read,write,admin",
                "firn.auth.tokens[1].token=" + READER,
                "firn.auth.tokens[1].tables=web.clicks",
                "firn.auth.tokens[1].scopes=read");
        for (String table : new String[] {"web.clicks", "web.private", "billing.cards"}) {
            json(asAdmin("POST", "/v1/tables/" + table + "/records", "[{\"id\": 1, \"geo\": {\"lat\": 1.5}}, 7]"), 200);
        }
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    @Test
    void clientListsLoadsAndReads() throws IOException {
        try (RESTCatalog catalog = client(ADMIN)) {
            Table table = catalog.loadTable(CLICKS);

            assertThat(catalog.listNamespaces()).containsExactlyInAnyOrder(CLICKS.namespace(), CARDS.namespace());
            assertThat(catalog.namespaceExists(CLICKS.namespace())).isTrue();
            assertThat(catalog.listTables(CARDS.namespace())).contains(CARDS);
            assertThat(catalog.tableExists(CARDS)).isTrue();
            assertThat(StoredRows.of(table)).map(row -> row.getField("id")).containsExactly(1L);
            assertThat(table.currentSnapshot())
                    .isEqualTo(firn.table("web.clicks").currentSnapshot());
        }
    }

    @Test
    void everyAdvertisedEndpointAnswers() throws IOException {
        JsonNode endpoints = json(asAdmin("GET", "/iceberg/v1/config", ""), 200).get("endpoints");

        assertThat(endpoints).isNotEmpty().allSatisfy(endpoint -> {
            String[] methodAndPath = endpoint.stringValue()
                    .replace("/{prefix}", "")
                    .replace("{namespace}", "web")
                    .replace("{table}", "clicks")
                    .split(" ", 2);
            assertThat(asAdmin(methodAndPath[0], "/iceberg" + methodAndPath[1], "")
                            .statusCode())
                    .isIn(200, 204);
        });
        try (RESTCatalog catalog = client(READER)) {
            assertThat(catalog.loadNamespaceMetadata(CLICKS.namespace())).containsKey("location");
        }
    }

    @Test
    void whatIsAbsentGivesTheErrorsOfTheSpecification() throws IOException {
        try (RESTCatalog catalog = client(ADMIN)) {
            TableIdentifier absent = TableIdentifier.of("web", "absent");

            assertThat(catalog.tableExists(absent)).isFalse();
            assertThat(catalog.namespaceExists(Namespace.of("web", "absent"))).isFalse();
            assertThatThrownBy(() -> catalog.loadTable(absent)).isInstanceOf(NoSuchTableException.class);
            assertThatThrownBy(() -> catalog.listTables(Namespace.of("absent")))
                    .isInstanceOf(NoSuchNamespaceException.class);
        }
    }

    @Test
    void nothingCanBeChanged() throws IOException {
        try (RESTCatalog catalog = client(ADMIN)) {
            assertThatThrownBy(() -> catalog.createTable(TableIdentifier.of("web", "more"), new Schema()))
                    .isInstanceOf(UnsupportedOperationException.class);
        }
        assertThat(json(asAdmin("DELETE", "/iceberg/v1/namespaces/web/tables/clicks", ""), 403)
                        .at("/error/message")
                        .stringValue())
                .contains("read-only");
        assertThat(json(asAdmin("GET", "/iceberg/v1/config", ""), 200).get("endpoints"))
                .isNotEmpty()
                .allMatch(endpoint -> endpoint.stringValue().matches("(GET|HEAD) .*"));
    }

    @Test
    void tokenSeesOnlyItsTablesWithTheirDeadLettersAndMetadataTables() throws IOException {
        try (RESTCatalog catalog = client(READER)) {
            assertThat(catalog.listNamespaces()).containsExactly(CLICKS.namespace());
            assertThat(catalog.listTables(CLICKS.namespace()))
                    .containsExactlyInAnyOrder(CLICKS, TableIdentifier.of("web", "clicks__dead_letters"));
            assertThat(catalog.loadTable(TableIdentifier.of("web", "clicks", "snapshots"))
                            .name())
                    .endsWith("snapshots");
            assertThat(catalog.namespaceExists(CARDS.namespace())).isFalse();
            assertThatThrownBy(() -> catalog.loadTable(CARDS)).isInstanceOf(ForbiddenException.class);
        }
        assertThatThrownBy(() -> client("wrong").close()).isInstanceOf(NotAuthorizedException.class);
    }

    @Test
    void noReplyHoldsACredential() {
        firn.table("web.private")
                .updateProperties()
                .set("s3.secret-access-key", SECRET)
                .commit();

        for (String path : new String[] {
            "/iceberg/v1/config", "/iceberg/v1/namespaces/web/tables/private", "/v1/tables/web.private"
        }) {
            assertThat(json(asAdmin("GET", path, ""), 200).toString()).doesNotContain(SECRET);
        }
    }

    private static HttpResponse<String> asAdmin(String method, String path, String body) {
        return firn.send(method, path, body, "Authorization", "Bearer " + ADMIN);
    }

    private static RESTCatalog client(String token) {
        RESTCatalog catalog = new RESTCatalog();
        catalog.initialize(
                "firn",
                Map.of(
                        "uri",
                        firn.uri("/iceberg").toString(),
                        "header.Authorization",
                        "Bearer " + token,
                        "io-impl",
                        "org.apache.iceberg.hadoop.HadoopFileIO"));
        return catalog;
    }
}
