package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.KafkaBroker;
import dev.firn.testing.ServerProcess;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;

/** Runs the recipe in docs/guides/debezium.md on a real MySQL, takes its tables through migrations, and compares every value. */
class MySqlMirrorIT {
    private static final String PREFIX = "my";
    private static final String NAMESPACE = PREFIX + "_app";
    private static final KafkaBroker KAFKA = KafkaBroker.shared();

    private static final String TABLES = """
            create table kinds (id bigint unsigned primary key, tiny tinyint unsigned, medium mediumint, whole int unsigned,
              big bigint, ratio float, fine double, price decimal(19,4), huge decimal(65,30), flag boolean, bit1 bit(1), year1 year,
              day date, span time, clock time(6), local datetime, exact datetime(6), moment timestamp(3) null, raw varbinary(8),
              words text, latin varchar(9) character set latin1, role enum('a', 'b,c'), tags set('x', 'y'), doc json,
              country char(2) default 'NO');
            insert into kinds values
              (18446744073709551615, 255, -8388608, 4294967295, -9223372036854775808, 0.1, 1e-300, -999999999999999.9999,
               12345678901234567890123456789012345.000000000000000000000000000001, true, 1, 2155, '9999-12-31', '838:59:59',
               '-00:01:30.25', '1000-01-01 00:00:00', '9999-12-31 23:59:59.999999', '2038-01-19 03:14:07.001', x'00ff', 'a\\n"😀"',
               'blåbær', 'b,c', 'x,y', '{"a":[1,null]}', null),
              (1, 0, 0, 0, 0, -2.5, 0, 0, 0, false, 0, 1901, '0069-02-03', '30:00:00', '00:00:00', '1969-12-31 23:59:59',
               '1970-01-01 00:00:00.000001', '1970-01-01 00:00:01', '', '', '', 'a', '', '[]', default);
            insert into kinds (id) values (2);
            create table `order-items` (id int primary key, n int);
            create table users (id int primary key, name varchar(20), born date);
            create table plans (id int primary key);
            create table prices (id int primary key, ratio float, total decimal(10,2), qty smallint, ship date);
            create table tenants (id int primary key, v varchar(9));
            create table sessions (id int primary key, v varchar(9));
            create table payments (id int primary key, amount decimal(10,2));
            create table orders (id int primary key, zip varchar(9));
            create table imports (id int primary key, v varchar(9));
            insert into `order-items` values (1, 1), (2, 2);
            insert into users values (1, 'Ann', '1961-02-03'), (2, null, null);
            insert into plans values (1), (2);
            insert into prices values (1, 0.1, 19.99, 2, '2024-01-05');
            insert into tenants values (1, 'first');
            insert into sessions values (1, 'a'), (2, 'b');
            insert into payments values (1, 10.50);
            insert into orders values (1, '01234'), (2, '99999');
            insert into imports values (1, 'old'), (2, 'old')""";
    private static final List<String> NAMES = List.of(
            "kinds", "order-items", "users", "plans", "prices", "tenants", "sessions", "payments", "orders", "imports");

    private static Recipe recipe;
    private static FirnProcess firn;
    private static MySqlServer server;
    private static MySqlSource source;
    private static ServerProcess debezium;
    private static TestCatalog store;

    @BeforeAll
    static void start(@TempDir Path directory, @TempDir Path data) throws IOException, SQLException {
        recipe = new Recipe(Map.of("shop", PREFIX, "kafka:9092", KAFKA.address(), "…", "secret"));
        // Kafka Connect would create the tables' topics.
        NAMES.forEach(table -> KAFKA.create(PREFIX + ".app." + table, 1));
        Stream.of(PREFIX, PREFIX + "-signals").forEach(topic -> KAFKA.create(topic, 1));
        Path settings = Files.writeString(data.resolve("firn.yaml"), recipe.firnSettings());
        firn = new FirnProcess(
                        directory,
                        "spring.config.additional-location=" + settings,
                        "spring.kafka.consumer.group-id=" + PREFIX,
                        "firn.commit.queue-delay=200ms")
                .launch();
        DebeziumEngine engine = new DebeziumEngine(data);
        server = new MySqlServer(data, engine.classPath());
        source = new MySqlSource(server.connect());
        source.execute(recipe.sql("MySQL"));
        source.execute(TABLES);
        Map<String, String> connector = recipe.connector("MySQL");
        connector.putAll(Map.of("database.hostname", "127.0.0.1", "database.port", String.valueOf(server.port())));
        debezium = engine.start(KAFKA.address(), connector);
        debezium.awaitReady(() -> NAMES.stream().allMatch(table -> KAFKA.end(PREFIX + ".app." + table, 0) > 0));
        firn.awaitReady();
        store = new TestCatalog(directory);
        NAMES.forEach(MySqlMirrorIT::assertMirrored);
    }

    @AfterAll
    static void stop() throws Exception {
        for (AutoCloseable part : new AutoCloseable[] {store, debezium, source, server, firn}) {
            if (part != null) {
                part.close();
            }
        }
    }

    @Test
    void binlogHasEachValueAsTheSnapshotHas() throws SQLException {
        source.execute("""
                update kinds set id = id - 1 where id > 2;
                update kinds set whole = 7 where id <= 2;
                truncate `order-items`;
                insert into `order-items` values (3, 3), (4, 4);
                delete from `order-items` where id = 4""");

        assertMirrored("kinds");
        assertMirrored("order-items");
    }

    @Test
    void newColumnWithADefaultNeedsNoRequest() throws SQLException {
        source.execute("""
                alter table plans add plan varchar(9) not null default 'free', add price decimal(5,2) not null default 1.5,
                  add since date not null default '2020-02-29', add paid boolean not null default true, add note text;
                insert into plans values (3, 'pro', 9, '2025-01-01', false, 'new')""");

        assertMirrored("plans");
    }

    @Test
    void widerTypesNeedNoRequest() throws SQLException {
        source.execute("""
                alter table prices modify id bigint, modify ratio double, modify total decimal(14,4), modify qty bigint,
                  modify ship datetime;
                insert into prices values (3000000000, 0.1, 1.2345, 5000000000, '2025-01-05 10:30:00')""");

        assertMirrored("prices");
    }

    @Test
    void renameGoesOnWithOneRequest() throws SQLException {
        source.execute("""
                alter table users rename column name to full_name, add country char(2) default 'NO';
                insert into users values (3, 'Cy', null, 'SE');
                alter table sessions rename column id to session_id;
                delete from sessions where session_id = 2""");

        goOn("users", "migration");
        goOn("sessions", "migration");

        assertMirrored("users");
        assertMirrored("sessions");
    }

    @Test
    void keyThatGainsAColumnGoesOnWithOneRequest() throws SQLException {
        source.execute("""
                alter table tenants add tenant int not null default 1, drop primary key, add primary key (tenant, id);
                insert into tenants values (1, 'second', 2)""");

        goOn("tenants", "migration");

        assertMirrored("tenants");
    }

    @Test
    void columnThatIsBackGoesOnWithOneRequest() throws SQLException {
        source.execute("""
                alter table payments drop amount;
                insert into payments values (2);
                alter table payments add amount decimal(10,2);
                insert into payments values (3, 3)""");

        goOn("payments", "migration");

        assertMirrored("payments");
    }

    @Test
    void valuesThatAMigrationHasChangedComeWithANewSnapshot() throws SQLException {
        source.execute("alter table orders modify zip int; insert into orders values (3, 777)");

        goOn("orders", "resync");
        takeSnapshot("orders");

        assertMirrored("orders");
    }

    @Test
    void newSnapshotRemovesTheRowsThatTheSourceNoLongerHas() throws SQLException {
        source.execute("""
                drop table imports;
                create table imports (id int primary key, v varchar(9));
                insert into imports values (2, 'new')""");

        assertThat(firn.send("POST", "/v1/tables/" + NAMESPACE + ".imports/resync", "")
                        .statusCode())
                .isEqualTo(200);
        takeSnapshot("imports");

        assertMirrored("imports");
    }

    /** Waits for the table's route to stop, and sends the request that its reason gives. */
    private static void goOn(String table, String action) {
        String path = "/v1/tables/%s.%s/%s".formatted(NAMESPACE, table, action);
        String reason = soon().until(() -> reasonForStop(table), Objects::nonNull);
        Matcher request = Pattern.compile(Pattern.quote("POST " + path) + " and (\\{.*?\\})[.,] ")
                .matcher(reason);
        assertThat(request.find()).as(reason).isTrue();
        assertThat(firn.send("POST", path, request.group(1)).statusCode()).isEqualTo(200);
    }

    private static String reasonForStop(String table) {
        return JsonMapper.shared()
                .readTree(firn.get("/v1/routes").body())
                .get("routes")
                .valueStream()
                .filter(route -> route.get("table").asString().equals(NAMESPACE + "." + table)
                        && route.get("state").asString().equals("stopped"))
                .map(route -> route.get("reason").asString())
                .findFirst()
                .orElse(null);
    }

    private static void takeSnapshot(String table) {
        String[] signal = recipe.snapshotSignal();
        KAFKA.send(Stream.of(new ProducerRecord<>(
                PREFIX + "-signals",
                signal[0].getBytes(UTF_8),
                signal[1].replace("orders", table).getBytes(UTF_8))));
    }

    private static void assertMirrored(String table) {
        soon().untilAsserted(() -> {
            assertThat(store.catalog().tableExists(TableIdentifier.of(Namespace.of(NAMESPACE), table)))
                    .isTrue();
            List<Map<String, String>> mirrored = MirrorRows.of(store.table(NAMESPACE + "." + table));
            mirrored.forEach(row -> row.computeIfPresent("doc", (name, json) -> json.replace(" ", "")));
            // MySQL's BOOLEAN is a number, which Debezium sends as a boolean for a column that the binlog has added.
            mirrored.forEach(row -> row.computeIfPresent("paid", (name, flag) -> flag.equals("true") ? "1" : "0"));
            MirrorRows.assertSame(mirrored, MirrorRows.texts(source.rows(table)));
            assertThat(reasonForStop(table)).isNull();
        });
    }

    private static ConditionFactory soon() {
        return await().atMost(Duration.ofSeconds(60)).pollInSameThread().pollInterval(Duration.ofMillis(200));
    }
}
