package dev.firn.api.restcatalog;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.storage.io.Listings;
import dev.firn.testing.RunningFirn;
import dev.firn.testing.S3Server;
import dev.firn.testing.TrinoServer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Trino reads and writes through Firn's REST catalog, with the warehouse in an object store. */
class TrinoIT {
    private static final String TOKEN = "token-0123456789abcdef";

    private static S3Server s3;
    private static RunningFirn firn;
    private static TrinoServer trino;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        s3 = new S3Server(directory.resolve("s3"));
        List<String> settings = new ArrayList<>(List.of(
                "firn.rest-catalog.writable=true",
                "firn.auth.tokens[0].token=" + TOKEN,
                "firn.auth.tokens[0].tables=*",
                "firn.auth.tokens[0].scopes=read,write,admin"));
        s3.under(Map.of()).forEach((key, value) -> settings.add("firn.catalog.properties." + key + "=" + value));
        firn = new RunningFirn(directory.resolve("firn"), settings.toArray(String[]::new));
        // As in docs/guides/query.md.
        trino = new TrinoServer(directory.resolve("trino"), """
                connector.name=iceberg
                iceberg.catalog.type=rest
                iceberg.rest-catalog.uri=%s
                iceberg.rest-catalog.security=OAUTH2
                iceberg.rest-catalog.oauth2.token=%s
                fs.native-s3.enabled=true
                s3.region=us-east-1
                s3.endpoint=http://127.0.0.1:%d
                s3.path-style-access=true
                s3.aws-access-key=%s
                s3.aws-secret-key=%s
                """.formatted(
                        firn.uri("/iceberg"), TOKEN, s3.port(), S3Server.ACCESS_KEY, S3Server.SECRET_KEY));
        post("web.probe", "{\"id\": 1}");
        trino.awaitReady("web.probe");
    }

    @AfterAll
    static void stop() throws Exception {
        for (AutoCloseable server : new AutoCloseable[] {trino, firn, s3}) {
            if (server != null) {
                server.close();
            }
        }
    }

    @Test
    void tablesAreShownWithTheirDeadLettersAndCapitalsHideOne() throws Exception {
        post("shown.clicks", "[{\"id\": 1}, 7]");
        post("shown.Loud", "{\"id\": 1}");

        assertThat(trino.sql("SHOW TABLES FROM shown")).contains("[\"clicks\"]", "[\"clicks__dead_letters\"]");
        assertThat(trino.sql("SELECT from_utf8(payload) FROM shown.clicks__dead_letters"))
                .containsExactly("[\"7\"]");
        assertThatThrownBy(() -> trino.sql("SELECT * FROM shown.\"Loud\"")).hasMessageContaining("does not exist");
    }

    @Test
    void convertedColumnHasItsOldAndNewValues() throws Exception {
        post("web.prices", "[{\"id\": 1, \"price\": 3}, {\"id\": 2, \"price\": 4}]");
        send(
                "PUT",
                "web.prices",
                "{\"columns\": [{\"name\": \"price\", \"type\": \"double\", \"convert\": true}]}",
                200);
        post("web.prices", "{\"id\": 3, \"price\": 4.5}");

        assertThat(trino.sql("SELECT id, price FROM web.prices WHERE price > 3.5 ORDER BY id"))
                .containsExactly("[2,4.0]", "[3,4.5]");
    }

    @Test
    void upsertedTableHasEachKeysLastRowAlsoAfterADeleteAndMaintenance() throws Exception {
        send("PUT", "web.stock", """
            {"columns": [{"name": "id", "type": "long"}, {"name": "n", "type": "long"}],
             "key": ["id"]}""", 201);
        post("web.stock", "[{\"id\": 1, \"n\": 10}, {\"id\": 2, \"n\": 20}, {\"id\": 3, \"n\": 30}]");
        post("web.stock", "[{\"id\": 2, \"n\": 21}, {\"id\": 4, \"n\": 40}]");
        assertThat(trino.sql("SELECT id, n FROM web.stock ORDER BY id"))
                .containsExactly("[1,10]", "[2,21]", "[3,30]", "[4,40]");

        trino.sql("DELETE FROM web.stock WHERE id IN (3, 4)");
        trino.sql("UPDATE web.stock SET n = 11 WHERE id = 1");
        post("web.stock", "[{\"id\": 1, \"n\": 12}, {\"id\": 3, \"n\": 31}]");
        assertThat(trino.sql("SELECT id, n FROM web.stock ORDER BY id")).containsExactly("[1,12]", "[2,21]", "[3,31]");

        send("POST", "web.stock/maintenance", "", 200);
        assertThat(trino.sql("SELECT id, n FROM web.stock ORDER BY id")).containsExactly("[1,12]", "[2,21]", "[3,31]");
    }

    @Test
    void deletedRowIsErasedAndIngestGoesOn() throws Exception {
        String rows = "[{\"id\": 1}, {\"id\": 2}, {\"id\": 3}]";
        post("web.users", rows, "Idempotency-Key", "a");

        assertThat(trino.sql("DELETE FROM web.users WHERE id = 2")).containsExactly("[1]");

        assertThat(post("web.users", rows, "Idempotency-Key", "a")
                        .get("duplicate")
                        .asBoolean())
                .isTrue();
        post("web.users", "{\"id\": 4}");
        send("POST", "web.users/maintenance?erase=true", "", 200);
        assertThat(trino.sql("SELECT count(*) FROM web.\"users$snapshots\"")).containsExactly("[2]");
        assertThat(trino.sql("SELECT sum(record_count) FROM web.\"users$files\""))
                .containsExactly("[3]");
        assertThat(trino.sql("SELECT id FROM web.users ORDER BY id")).containsExactly("[1]", "[3]", "[4]");
    }

    @Test
    void tableIsCreatedFromAQueryRenamedAndDropped() throws Exception {
        post(
                "web.sales",
                "[{\"shop\": \"a\", \"sum\": 1}, {\"shop\": \"a\", \"sum\": 2}, {\"shop\": \"b\", \"sum\": 5}]");

        trino.sql("CREATE SCHEMA mart");
        trino.sql("CREATE TABLE mart.totals WITH (partitioning = ARRAY['shop'])"
                + " AS SELECT shop, sum(sum) AS total FROM web.sales GROUP BY shop");
        trino.sql("ALTER TABLE mart.totals RENAME TO mart.by_shop");
        post("mart.by_shop", "[{\"shop\": \"c\", \"total\": 9}, 7]");

        assertThat(trino.sql("SELECT * FROM mart.by_shop ORDER BY shop"))
                .containsExactly("[\"a\",3]", "[\"b\",5]", "[\"c\",9]");
        FileIO io = firn.table("mart.by_shop").io();
        assertThat(Listings.find(io, S3Server.WAREHOUSE + "/mart/", file -> true))
                .isPresent();

        trino.sql("DROP TABLE mart.by_shop");
        trino.sql("DROP SCHEMA mart");

        assertThat(trino.sql("SHOW SCHEMAS")).contains("[\"web\"]").doesNotContain("[\"mart\"]");
        assertThat(Listings.find(io, S3Server.WAREHOUSE + "/mart/", file -> true)
                        .map(FileInfo::location))
                .isEmpty();
    }

    private static JsonNode post(String table, String records, String... headers) {
        return send("POST", table + "/records", records, 200, headers);
    }

    private static JsonNode send(String method, String path, String body, int status, String... headers) {
        String[] all = Stream.concat(Stream.of("Authorization", "Bearer " + TOKEN), Stream.of(headers))
                .toArray(String[]::new);
        return json(firn.send(method, "/v1/tables/" + path, body, all), status);
    }
}
