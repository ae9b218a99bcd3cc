package dev.firn.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.PostgresServer;
import dev.firn.testing.StoredRows;
import java.util.List;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

/** A mirror follows its source's migrations with nobody's help. */
class MirrorMigrationsIT extends MirrorFixture {
    private static final String USERS = """
            CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE users (id int PRIMARY KEY, name text, pay numeric(6, 2), feels mood);
            INSERT INTO users VALUES (1, 'a', 10.5, 'ok'), (2, 'b', 3, NULL)""";

    @Test
    void renamesAndNewColumnsNeedNoCopy() {
        source.run(USERS);
        start();
        awaitEqual("users");
        int nameId = firn.table("shop.users").schema().findField("name").fieldId();

        for (String migration : List.of(
                "INSERT INTO users VALUES (3, 'c'); ALTER TABLE users RENAME name TO full_name; INSERT INTO users VALUES (4, 'd')",
                "INSERT INTO users VALUES (5); ALTER TABLE users ADD name int; INSERT INTO users (id, name) VALUES (6, 7)",
                "ALTER TABLE users RENAME name TO x; ALTER TABLE users RENAME pay TO name; ALTER TABLE users RENAME x TO pay",
                "ALTER TYPE mood ADD VALUE 'sad' BEFORE 'ok'",
                "UPDATE users SET feels = 'sad' WHERE id = 2")) {
            source.run(migration);
            awaitEqual("users");
        }

        assertThat(copiesOf("users")).isOne();
        assertThat(firn.table("shop.users").schema().findColumnName(nameId)).isEqualTo("full_name");
    }

    @Test
    void everyOtherMigrationIsCopiedAgain() {
        source.run(USERS);
        start();
        declare(
                "shop.users",
                "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"partitionBy\": [\"bucket(2, id)\"]}");
        awaitEqual("users");

        for (String migration : List.of(
                "ALTER TABLE users ADD plan text NOT NULL DEFAULT 'free'",
                "ALTER TABLE users ADD n serial",
                "ALTER TABLE users DROP pay, ADD pay numeric(6, 2); INSERT INTO users (id, pay) VALUES (3, 1)",
                "ALTER TABLE users ALTER name TYPE text USING upper(name)",
                "ALTER TABLE users ALTER pay TYPE text USING 'EUR ' || pay, ALTER n TYPE bigint",
                "ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'",
                "ALTER TABLE users DROP CONSTRAINT users_pkey, ADD PRIMARY KEY (plan, n); INSERT INTO users (id) VALUES (1)",
                "ALTER TABLE users DROP name; UPDATE users SET id = 9")) {
            source.run(migration);
            awaitEqual("users");
        }

        Table mirror = firn.table("shop.users");
        assertThat(mirror.schema().identifierFieldNames()).containsOnly("plan", "n");
        assertThat(mirror.schema().findType("id")).isEqualTo(Types.LongType.get());
        assertThat(mirror.spec().isPartitioned()).isTrue();
    }

    @Test
    void migrationsThatUndoEachOtherWhileFirnIsDownAreNoticed() {
        source.run(USERS);
        start();
        awaitEqual("users");
        stop();
        source.run("""
                ALTER TABLE users ADD note text; UPDATE users SET note = 'void'; ALTER TABLE users DROP note;
                ALTER TABLE users ADD note text; UPDATE users SET note = 'kept' WHERE id = 1""");

        start();

        awaitEqual("users");
    }

    @Test
    void renamedTableGetsANewMirrorAndADroppedOneKeepsItsLastRows() {
        source.run(USERS + "; CREATE TABLE fresh (id text PRIMARY KEY); INSERT INTO fresh VALUES ('x')");
        start();
        awaitEqual("users");
        awaitEqual("fresh");

        source.run("ALTER TABLE users RENAME TO former; ALTER TABLE fresh RENAME TO users");
        awaitEqual("users");
        awaitEqual("former");
        assertThat(awaitState("shop.fresh", "stopped")).contains("public.fresh", "dropped or renamed");
        assertThat(firn.send("DELETE", "/v1/tables/shop.users", "").statusCode())
                .isEqualTo(409);

        stop();
        source.run("INSERT INTO users VALUES ('last'); DROP TABLE users");
        start();

        assertThat(awaitState("shop.users", "stopped")).contains("dropped");
        assertThat(SourceDatabase.rowsOf(firn.table("shop.users"))).containsExactly("{id=last}", "{id=x}");
        post("shop.users/resync");
        assertThat(firn.send("DELETE", "/v1/tables/shop.fresh", "").statusCode())
                .isIn(200, 204);
        soon().until(() ->
                route("shop.users").isMissingNode() && route("shop.fresh").isMissingNode());
        assertThat(StoredRows.of(firn.table("shop.users"))).hasSize(2);
    }

    @Test
    void generatedColumnIsMirroredOrReported() {
        source.run(
                "CREATE TABLE boxes (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) STORED, n int); INSERT INTO boxes VALUES (1)");
        start();
        boolean isSent = release == PostgresServer.Release.NEWEST;
        String query = isSent ? "SELECT * FROM boxes" : "SELECT id, n FROM boxes";
        awaitEqual("shop.boxes", query);

        source.run("INSERT INTO boxes (id, n) VALUES (2, 5)");

        awaitEqual("shop.boxes", query);
        soon().until(() -> route("shop.boxes").path("warning").asString().contains("twice") != isSent);
        source.run("ALTER TABLE boxes ALTER twice DROP EXPRESSION");
        awaitEqual("boxes");
    }
}
