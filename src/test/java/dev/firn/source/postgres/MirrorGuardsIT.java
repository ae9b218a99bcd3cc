package dev.firn.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.Replica;
import dev.firn.testing.RunningFirn;
import dev.firn.testing.StoredRows;
import java.util.List;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.junit.jupiter.api.Test;

/** What the stream does not tell, and what a mirror's owner does, leaves no mirror silently unlike its source. */
class MirrorGuardsIT extends MirrorFixture {
    private static final String USERS =
            "CREATE TABLE users (id int PRIMARY KEY, mail text, n int); INSERT INTO users VALUES (1, 'a@x', 1), (2, 'b@x', 2)";
    private static final String HASH_KEY = "firn.transform.hash-key=" + Replica.HASH_KEY;

    @Test
    void partitionsThatChangeBetweenTwoLooksAreNoticed() {
        source.run("""
                CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
                CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (100); INSERT INTO p VALUES (1, 'a'), (2, 'b')""");
        start();
        awaitEqual("p");
        source.run("CREATE TABLE p4 PARTITION OF p FOR VALUES FROM (400) TO (500)");
        soon().until(() -> firn.table("shop.p").properties().containsKey("firn.state.postgres-empty-partitions"));
        source.run("INSERT INTO p VALUES (400, 'new')");
        awaitEqual("p");
        assertThat(copiesOf("p")).isOne();

        int marker = 10;
        for (String change : List.of(
                "ALTER TABLE p DETACH PARTITION p1; DELETE FROM p1 WHERE id = 2; ALTER TABLE p ATTACH PARTITION p1 FOR VALUES FROM (0) TO (100)",
                "CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (100) TO (200); INSERT INTO p VALUES (150, 'ghost'); TRUNCATE p2",
                "CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (200) TO (300); INSERT INTO p VALUES (250, 'ghost'); DROP TABLE p3")) {
            source.run(change + "; INSERT INTO p VALUES (" + marker++ + ")");
            awaitEqual("p");
        }
    }

    @Test
    void labelWithinACompositeIsFollowed() {
        source.run("""
                CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (m mood, n int);
                CREATE TABLE pairs (id int PRIMARY KEY, p pair); INSERT INTO pairs VALUES (1, ('ok', 1))""");
        start();
        awaitEqual("pairs");

        source.run("ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'");

        awaitEqual("pairs");
    }

    @Test
    void ownerCannotPartAMirrorFromItsSource() {
        source.run(USERS);
        start();
        awaitEqual("users");

        for (String declaration : List.of(
                "{'key': ['n']}",
                "{'properties': {'firn.write.mode': 'append'}}",
                "{'properties': {'firn.upsert.version-column': 'n'}}",
                "{'columns': [{'name': 'm', 'renamedFrom': 'n'}]}")) {
            assertThat(firn.send("PUT", "/v1/tables/shop.users", declaration.replace('\'', '"'))
                            .body())
                    .contains("mirror of PostgreSQL");
        }
        assertThat(firn.send("POST", "/v1/tables/shop.users/records", "{\"id\": 9}")
                        .statusCode())
                .isEqualTo(409);
        declare("shop.users", "{\"columns\": [{\"name\": \"n\", \"drop\": true}]}");

        awaitEqual("users");
    }

    @Test
    void declaredKeyTypeThatCouldMergeRowsIsRefused() {
        source.run("CREATE TABLE codes (id text PRIMARY KEY); INSERT INTO codes VALUES ('1'), ('01')");
        start(
                "firn.templates[0].tables=shop.codes",
                "firn.templates[0].columns[0].name=id",
                "firn.templates[0].columns[0].type=long");

        soon().untilAsserted(
                        () -> assertThat(route("shop.codes").toString()).contains("different keys might become one"));

        assertThat(StoredRows.of(firn.table("shop.codes"))).isEmpty();
    }

    @Test
    void warningOfDeadLettersStaysUntilACopyHasMendedThem() {
        source.run("CREATE TABLE days (day date PRIMARY KEY); INSERT INTO days VALUES ('infinity'), ('2020-01-01')");
        start();
        soon().until(() -> route("shop.days").path("warning").asString().contains("resync"));

        assertThat(firn.send("POST", "/v1/tables/shop.days/dead-letters/replay", "")
                        .statusCode())
                .isEqualTo(409);
        RunningFirn.json(firn.send("POST", "/v1/tables/shop.days/dead-letters/discard", "{\"all\": true}"), 200);
        stop();
        start();
        soon().until(() -> route("shop.days").path("warning").asString().contains("resync"));

        source.run("DELETE FROM days WHERE day = 'infinity'");
        post("shop.days/resync");
        soon().until(() -> copiesOf("days") == 2
                && !route("shop.days").path("warning").asString().contains("resync"));
    }

    @Test
    void transformHoldsForCopiesAndChangesAndMasksTheHistory() {
        source.run(USERS);
        start(HASH_KEY, "route.changes=true");
        awaitEqual("users");

        declare("shop.users", """
                {"properties": {"firn.transform.hash": "user_id,email", "firn.transform.rename.id": "user_id", "firn.transform.rename.mail": "email",
                  "firn.transform.filter": "record.n < 10", "firn.transform.set.twice": "2 * record.n"}}""");
        soon().until(() -> copiesOf("users") == 2
                && firn.table("shop.users__changes").properties().containsKey("firn.transform.hash"));
        source.run(
                "INSERT INTO users VALUES (3, 'c@x', 3), (4, 'd@x', 4); UPDATE users SET n = 10 WHERE id = 1; DELETE FROM users WHERE id = 4");

        HmacUtils mac = new HmacUtils(HmacAlgorithms.HMAC_SHA_256, Replica.HASH_KEY);
        soon().untilAsserted(() -> assertThat(StoredRows.of(firn.table("shop.users")))
                .map(row -> List.of(row.getField("user_id"), row.getField("email"), row.getField("twice")))
                .containsExactlyInAnyOrder(
                        List.of(mac.hmacHex("2"), mac.hmacHex("b@x"), 4L),
                        List.of(mac.hmacHex("3"), mac.hmacHex("c@x"), 6L)));
        soon().untilAsserted(() -> assertThat(
                        StoredRows.of(firn.table("shop.users__changes")).toString())
                .contains(mac.hmacHex("d@x"))
                .doesNotContain("@x"));

        source.run("ALTER TABLE users RENAME mail TO contact; INSERT INTO users VALUES (5, 'e@x', 5)");
        assertThat(awaitState("shop.users", "stopped")).contains("contact", "mask that name too");
        awaitState("shop.users__changes", "stopped");
        declare("shop.users", "{\"properties\": {\"firn.transform.hash\": \"user_id,email,contact\"}}");
        soon().untilAsserted(() ->
                assertThat(StoredRows.of(firn.table("shop.users")).toString()).contains(mac.hmacHex("e@x")));
        assertThat(StoredRows.of(firn.table("shop.users__changes")).toString()).doesNotContain("@x");
    }
}
