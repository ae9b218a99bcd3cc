package dev.firn.source.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.table.upsert.Overwrite;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.RunningFirn;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.iceberg.Table;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import tools.jackson.databind.JsonNode;

/** Runs each test against two major versions of PostgreSQL, with a database and a service of its own. */
@ParameterizedClass
@EnumSource(PostgresServer.Release.class)
abstract class MirrorFixture {
    static final Duration PATIENCE = Duration.ofSeconds(60);
    static final String LARGE_TEXT = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 500) i)";

    static PostgresServer server;

    @Parameter
    PostgresServer.Release release;

    @TempDir
    Path directory;

    SourceDatabase source;
    RunningFirn firn;

    @BeforeParameterizedClassInvocation
    static void startServer(PostgresServer.Release release) {
        server = new PostgresServer(release, SourceDatabase.SERVER_SETTINGS);
    }

    @AfterParameterizedClassInvocation
    static void stopServer() {
        server.close();
    }

    @BeforeEach
    void createDatabase() throws SQLException {
        source = new SourceDatabase(server);
    }

    @AfterEach
    void stopFirnAndDropSlots() {
        stop();
        source.close();
    }

    void start(String... settings) {
        firn = new RunningFirn(directory, source.settings(settings));
    }

    void stop() {
        if (firn != null) {
            firn.close();
            firn = null;
        }
    }

    static ConditionFactory soon() {
        return await().atMost(PATIENCE)
                .pollInterval(Duration.ofMillis(50))
                .pollInSameThread()
                .ignoreExceptions();
    }

    /** Waits until the mirror of a table in the schema public has its rows, and says that all is well. */
    void awaitEqual(String table) {
        awaitEqual("shop." + table, "SELECT * FROM " + table);
    }

    void awaitEqual(String mirror, String query) {
        List<String> expected = source.rows(query);
        soon().untilAsserted(() -> {
            assertThat(route(mirror).path("state").asString())
                    .as("%s", firn.send("GET", "/v1/routes", "").body())
                    .isEqualTo("running");
            assertThat(SourceDatabase.rowsOf(firn.table(mirror))).isEqualTo(expected);
        });
    }

    /** Waits until the route into a table has this state, and returns its reason. */
    String awaitState(String table, String state) {
        return soon().until(
                        () -> route(table),
                        route -> route.path("state").asString().equals(state))
                .path("reason")
                .asString();
    }

    /** The worst route into a table. */
    JsonNode route(String table) {
        return RunningFirn.json(firn.send("GET", "/v1/routes?table=" + URLEncoder.encode(table, UTF_8), ""), 200)
                .path("routes")
                .path(0);
    }

    /** How often a mirror has been copied. */
    long copiesOf(String table) {
        Table mirror = firn.table("shop." + table);
        return StreamSupport.stream(mirror.snapshots().spliterator(), false)
                .filter(snapshot -> snapshot.summary().containsKey(Overwrite.SUMMARY_MARK))
                .count();
    }

    void post(String path) {
        RunningFirn.json(firn.send("POST", "/v1/tables/" + path, ""), 200);
    }

    void declare(String table, String json) {
        assertThat(firn.send("PUT", "/v1/tables/" + table, json).statusCode()).isIn(200, 201);
    }
}
