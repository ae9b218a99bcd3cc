package dev.firn.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.PostgresServer;
import dev.firn.testing.RunningFirn;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** What cannot be mirrored says how to mend it, and the source comes to no harm. */
class MirrorSetupIT extends MirrorFixture {
    private static final String ROUTE = "shop.{table}";
    private static final Pattern REMEDY = Pattern.compile("(ALTER|GRANT) [^;]+;");

    @Test
    void eachMissingRightGivesTheSqlThatMendsIt() {
        String role = source.name + "_reader";
        source.run("""
                CREATE ROLE %s LOGIN PASSWORD 'reader-secret'; CREATE TABLE orders (id int PRIMARY KEY);
                INSERT INTO orders VALUES (1), (2); ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
                CREATE POLICY few ON orders USING (id = 1)""".formatted(role));
        start("route.username=" + role, "route.password=reader-secret");

        mend(ROUTE, "REPLICATION");
        mend(ROUTE, "GRANT CREATE");
        mend("shop.orders", "GRANT SELECT");
        mend("shop.orders", "BYPASSRLS");
        mend("shop.orders", "ADD TABLE");

        awaitEqual("orders");
    }

    @Test
    void wrongWalLevelAndWrongPasswordAreNamedWithoutThePassword() {
        try (PostgresServer plain = new PostgresServer(release)) {
            start("route.url=" + plain.uri());
            assertThat(awaitState(ROUTE, "stopped")).contains("ALTER SYSTEM SET wal_level = logical");
            stop();
        }

        start("route.url=" + source.url() + "?password=wrong-secret");

        assertThat(awaitState(ROUTE, "paused")).contains("password authentication failed");
        assertThat(route(ROUTE).toString()
                        + firn.send("GET", "/actuator/health", "").body())
                .doesNotContain("secret");
    }

    @Test
    void tableWithoutAnIdentityIsNeverLeftPublished() {
        source.run("""
                CREATE TABLE keyless (n int); CREATE TABLE deferred (n int PRIMARY KEY DEFERRABLE); CREATE TABLE keyed (n int PRIMARY KEY);
                CREATE TABLE child () INHERITS (keyed); CREATE UNLOGGED TABLE scratch (n int PRIMARY KEY);
                INSERT INTO keyless VALUES (1); INSERT INTO deferred VALUES (1); INSERT INTO keyed VALUES (1); INSERT INTO child VALUES (5)""");
        start();
        awaitEqual("shop.keyed", "SELECT * FROM ONLY keyed");
        assertThat(awaitState("shop.scratch", "stopped")).contains("unlogged");

        source.run("UPDATE keyless SET n = 2; UPDATE deferred SET n = 2; UPDATE keyed SET n = n + 1");
        source.run("ALTER TABLE keyed DROP CONSTRAINT keyed_pkey");

        awaitState("shop.keyed", "stopped");
        source.run("UPDATE keyed SET n = n + 1");
        mend("shop.keyed", "REPLICA IDENTITY FULL");
        awaitEqual("shop.keyed", "SELECT * FROM ONLY keyed");
    }

    @Test
    void rowsFromElsewhereAreReplacedOnlyOnRequestAndTwoSourcesNeverShareAMirror() {
        source.run("CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)");
        firn = new RunningFirn(directory);
        RunningFirn.json(firn.send("POST", "/v1/tables/shop.orders/records", "{\"mine\": 7}"), 200);
        stop();
        start();

        assertThat(awaitState("shop.orders", "stopped")).contains("rows from elsewhere");
        assertThat(SourceDatabase.rowsOf(firn.table("shop.orders"))).containsExactly("{mine=7}");

        post("shop.orders/resync");
        awaitEqual("orders");
        source.run(
                "CREATE TABLE \"Orders\" (id int PRIMARY KEY); INSERT INTO \"Orders\" VALUES (5); INSERT INTO orders VALUES (2)");
        assertThat(awaitState("shop.orders", "stopped")).contains("public.Orders", "feeds shop.orders already");
        soon().until(() -> SourceDatabase.rowsOf(firn.table("shop.orders")).equals(source.rows("TABLE orders")));
    }

    @Test
    void publicationOfAnAdministratorIsUsedAsItIs() {
        source.run(
                "CREATE PUBLICATION everything FOR ALL TABLES; CREATE TABLE \"we;ird\"\" %s\" (\"i\"\"d?\" int PRIMARY KEY)");
        start("route.publication=everything", "route.slot=" + source.name);
        awaitEqual("shop.we_ird___s", "TABLE \"we;ird\"\" %s\"");

        source.run("INSERT INTO \"we;ird\"\" %s\" VALUES (1)");

        awaitEqual("shop.we_ird___s", "TABLE \"we;ird\"\" %s\"");
        source.run("ALTER PUBLICATION everything SET (publish = 'insert')");
        source.run("DELETE FROM \"we;ird\"\" %s\"");
        mend(ROUTE, "SET (publish");
        awaitEqual("shop.we_ird___s", "TABLE \"we;ird\"\" %s\"");
    }

    /** Waits for a stop whose reason has this text, and runs the SQL in it. */
    private void mend(String table, String expected) {
        String reason = soon().until(() -> awaitState(table, "stopped"), text -> text.contains(expected));
        REMEDY.matcher(reason).results().forEach(statement -> source.run(statement.group()));
    }
}
