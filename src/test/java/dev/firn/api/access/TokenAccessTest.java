package dev.firn.api.access;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.api.access.GuardedServer.Reply;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.apache.iceberg.rest.responses.ErrorResponseParser;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
class TokenAccessTest {
    private static final String APPEND = "POST /v1/tables/web.clicks/records";

    private static GuardedServer server;

    @BeforeAll
    static void start(@TempDir Path dir) throws IOException {
        Path savedOnWindows = Files.writeString(dir.resolve("token"), "\uFEFFs3cret-root\r\n");
        String[][] tokens = {
            {"token=s3cret-write", "tables=web.*", "scopes=write"},
            {"token=s3cret-read", "tables=shop.orders,web.clicks", "scopes=read"},
            {"name=ops", "token=s3cret-admin", "tables=web.*", "scopes=admin"},
            {"token-file=" + savedOnWindows, "tables=*", "scopes=write,read,admin"},
            {"token=s3cret-twice", "tables=web.*", "scopes=write"},
            {"name=new", "token=s3cret-new", "tables=web.*", "scopes=write"},
            {"token=s3cret-twice", "tables=shop.*", "scopes=read"},
            {"token=s3cret-metrics", "tables=*", "scopes=metrics"}
        };
        List<String> settings = new ArrayList<>(List.of("management.server.port=0"));
        for (int i = 0; i < tokens.length; i++) {
            for (String setting : tokens[i]) {
                settings.add("firn.auth.tokens[%d].%s".formatted(i, setting));
            }
        }
        server = new GuardedServer(settings.toArray(String[]::new));
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @ParameterizedTest
    @CsvSource({
        "POST /v1/tables/web.clicks/records,              write root twice",
        "POST /v1/tables/web.clicks/record%73,            write root twice",
        "POST /v1/tables/billing.cards/records,           root",
        "POST /v1/tables/webx.clicks/records,             root",
        "GET /v1/tables/web.clicks,                       read root",
        "HEAD /v1/tables/web.clicks/records,              read root",
        "GET /v1/tables/web.clicks__dead_letters/records, read root",
        "GET /v1/tables/web.clicks2/manifests,            root",
        "GET /v1/tables/shop.orders/dead-letters,         read root twice",
        "GET /v%31/tables/%62illing.cards,                root",
        "GET /v1/tables,                                  read root twice",
        "GET /iceberg/v1/config,                          read root twice",
        "PUT /v1/tables/web.clicks,                       admin root",
        "PUT /v1/tables/web.clicks/positions,             admin root",
        "PUT /v1/tables/web.clicks/records,               admin root",
        "POST /v1/tables/web.clicks/dead-letters/replay,  admin root",
        "POST /v1/tables/web.clicks/maintenance,          admin root",
        "POST /v1/tables/web.clicks/verify,               admin root",
        "POST /v1/tables/billing.cards/verify,            root",
        "DELETE /iceberg/v1/namespaces/web,               admin root",
        "POST /v1/unlisted,                               root",
        "POST /app.js,                                    root"
    })
    void onlyTheRightTokensReachARoute(String request, String allowed) throws IOException {
        assertThat(server.send(request).status()).isEqualTo(401);
        for (String name : List.of("write", "read", "admin", "root", "twice")) {
            assertThat(server.as("s3cret-" + name, request).status())
                    .as(name)
                    .isEqualTo(allowed.contains(name) ? 200 : 403);
        }
    }

    @Test
    void formBodyReachesTheAsynchronousRouteUnread() throws IOException {
        Reply reply = server.send(
                "POST /v1/tables/%77eb%2Eclicks/records",
                "authorization: bearer  s3cret-write",
                "Content-Type: application/x-www-form-urlencoded",
                "Idempotency-Key: größe-€");

        assertThat(reply.body()).isEqualTo("web.clicks a=1");
        assertThat(reply.head()).doesNotContain("Set-Cookie").containsOnlyOnce("X-Content-Type-Options: nosniff");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "billing.cards;web.x",
                "web.x/../billing.cards",
                "web.%2562",
                "/web.x",
                "web.",
                "clicks",
                "web..x"
            })
    void unclearNameIsABadRequest(String name) throws IOException {
        Reply reply = server.as("s3cret-write", "POST /v1/tables/" + name + "/records");

        assertThat(reply.status()).isEqualTo(400);
        assertThat(reply.body()).contains("\"detail\":\"Invalid ");
    }

    @ParameterizedTest
    @CsvSource({
        "anyone:s3cret-write, 200",
        ":s3cret-write, 200",
        "anyone:s3cret-read, 403",
        "s3cret-write:, 401",
        "s3cret-write, 401",
        "a:b:s3cret-write, 401"
    })
    void passwordOfBasicIsTheToken(String credentials, int status) throws IOException {
        Reply reply = server.send(
                APPEND, "Authorization: basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8)));

        assertThat(reply.status()).isEqualTo(status);
        assertThat(reply.head()).doesNotContainIgnoringCase("Basic");
        assertThat(reply.body()).doesNotContain("s3cret");
    }

    @Test
    void basicThatIsNotBase64IsRefused() throws IOException {
        assertThat(server.send(APPEND, "Authorization: Basic a:s3cret-write").body())
                .contains("401", "Base64")
                .doesNotContain("s3cret");
    }

    @Test
    void logNamesTheTokenThatChangesATable(CapturedOutput log) throws IOException {
        LoggingSystem.get(getClass().getClassLoader()).setLogLevel(TokenLog.class.getName(), LogLevel.INFO);
        server.as("s3cret-admin", "DELETE /v1/tables/web.old");
        server.as("s3cret-admin", "GET /v1/tables/web.unlogged");
        server.as("s3cret-admin", "POST /v1/tables/web.unlogged/records");
        server.as("s3cret-new", APPEND);
        server.as("s3cret-new", APPEND);

        assertThat(log.getAll())
                .contains("Token ops sends DELETE /v1/tables/web.old from 127.0.0.1")
                .containsOnlyOnce("Token new sends")
                .doesNotContain("web.unlogged", "s3cret");
    }

    @Test
    void controllersSeeTheCallersRights() throws IOException {
        assertThat(server.as("s3cret-read", "GET /v1/tables").body()).isEqualTo("[web.clicks]");
        assertThat(server.as("s3cret-read", "GET /v1/overview/web.clicks").status())
                .isEqualTo(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/v1/overview/billing.cards", "/v1/tables/billing.cards"})
    void refusalIsAProblemThatNamesTheMissingRight(String path) throws IOException {
        Reply reply = server.as("s3cret-read", "GET " + path);

        assertThat(reply.head()).contains("Content-Type: application/problem+json");
        assertThat(reply.body()).contains("\"status\":403", "billing.cards", "read scope");
    }

    @Test
    void restCatalogRefusesInIcebergsShape() throws IOException {
        ErrorResponse unknown = ErrorResponseParser.fromJson(
                server.send("GET /iceberg/v1/config").body());
        ErrorResponse denied = ErrorResponseParser.fromJson(
                server.as("s3cret-read", "GET /iceberg/v1/tables/billing.cards").body());

        assertThat(List.of(unknown.code(), unknown.type())).containsExactly(401, "NotAuthorizedException");
        assertThat(List.of(denied.code(), denied.type())).containsExactly(403, "ForbiddenException");
    }

    @ParameterizedTest
    @ValueSource(strings = {"s3cret-writ", "s3cret-write2", "S3CRET-WRITE", "s3cret-write s3cret-read"})
    void nearMissIsRefused(String token) throws IOException {
        Reply reply = server.as(token, APPEND);

        assertThat(reply.status()).isEqualTo(401);
        assertThat(reply.head()).contains("WWW-Authenticate: Bearer", "invalid_token");
    }

    @Test
    void tokenInTheQueryDoesNotCount() throws IOException {
        assertThat(server.send(APPEND + "?access_token=s3cret-root").status()).isEqualTo(401);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/", "/app.js", "/v3/api-docs"})
    void consoleAndOpenApiNeedNoToken(String path) throws IOException {
        Reply reply = server.send("GET " + path, "Host: firn.example.com");

        assertThat(reply.status()).isEqualTo(200);
        assertThat(reply.head())
                .contains("Content-Security-Policy: default-src 'none'", "Cross-Origin-Resource-Policy: same-origin")
                .doesNotContain("unsafe");
    }

    @ParameterizedTest
    @CsvSource({"health, 200", "info, 200", "prometheus, 200", "env, 404", "heapdump, 404", "configprops, 404"})
    void actuatorShowsThreeEndpointsOnItsOwnPort(String endpoint, int status) throws IOException {
        String request = "GET /actuator/" + endpoint;

        assertThat(manage(request, "s3cret-root").status()).isEqualTo(status);
        assertThat(GuardedServer.send(server.managementPort(), request).status())
                .isEqualTo(status == 200 && !endpoint.equals("prometheus") ? 200 : 401);
        assertThat(server.as("s3cret-root", request).status()).isEqualTo(404);
    }

    @Test
    void metricsOnTheirOwnPortNeedATokenForEveryTable() throws IOException {
        String scrape = "GET /actuator/prometheus";

        assertThat(GuardedServer.send(server.managementPort(), scrape).status()).isEqualTo(401);
        assertThat(manage(scrape, "s3cret-read").status()).isEqualTo(403);
        assertThat(manage(scrape, "s3cret-metrics").status()).isEqualTo(200);
        assertThat(server.as("s3cret-metrics", "GET /v1/tables").status()).isEqualTo(403);
        assertThat(server.as("s3cret-metrics", "GET /v1/tables/web.clicks/records")
                        .status())
                .isEqualTo(403);
    }

    @Test
    void managementPortListensWhereTheServerDoes() {
        assertThat(server.managementAddress()).isEqualTo(InetAddress.getLoopbackAddress());
    }

    @Test
    void healthDetailsAreForThoseWhoMayReadEveryTable() throws IOException {
        String request = "GET /actuator/health";

        assertThat(GuardedServer.send(server.managementPort(), request).body()).doesNotContain("billing");
        assertThat(manage(request, "s3cret-read").body()).doesNotContain("billing");
        assertThat(manage(request, "s3cret-root").body()).contains("billing.cards");
    }

    @Test
    void noSecretReachesALogAReplyOrAMetric(CapturedOutput log) throws IOException {
        List<Reply> replies = List.of(
                server.as("s3cret-wrong", APPEND),
                server.as("s3cret-read", APPEND),
                server.as("s3cret-write\u0001", APPEND),
                manage("GET /actuator/health", "s3cret-root"),
                manage("GET /actuator/prometheus", "s3cret-root"));

        assertThat(replies).extracting(Reply::status).containsExactly(401, 403, 400, 200, 200);
        assertThat(replies.toString()).doesNotContain("s3cret");
        assertThat(log.getAll()).doesNotContain("s3cret", "generated security password");
    }

    private static Reply manage(String request, String token) throws IOException {
        return GuardedServer.send(server.managementPort(), request, "Authorization: Bearer " + token);
    }
}
