package dev.firn.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.StoredRows;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.junit.jupiter.api.Test;

/** A mirror gets its source's rows and changes. */
class MirrorChangesIT extends MirrorFixture {
    private static final String TYPES = """
            CREATE TYPE mood AS ENUM ('ok', 'sad'); CREATE DOMAIN price AS numeric(8, 2); CREATE TYPE pair AS (a int, b text);
            CREATE TABLE kinds (id int PRIMARY KEY, flag bool, small int2, big int8, single float4, wide float8, cost price,
              round numeric(4, -2), free numeric, cash money, day date, at timestamptz, local timestamp, hour time, span interval,
              uid uuid, bytes bytea, feels mood, doc jsonb, both_ pair, note text, "Note" text, tags text[], days date[],
              grid int[], boxes box[], vector int2vector, never date, lost numeric(5, 1))""";
    private static final String VALUES = """
            INSERT INTO kinds VALUES (%d, true, -7, -9223372036854775808, 0.1, 'NaN', 12.5, 123400, 1e40, -1234.5, '0001-02-03',
              '2026-01-02 03:04:05.678901+02', '9999-12-31 23:59:59', '24:00', '1 month 2 days 00:00:03.5',
              'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '\\x00ff5c', 'sad', '{"a": [1]}', '(1,"x y")', E'\\\\N\\t\\r\\n\\\\U é', '',
              '{a,NULL,"NULL","q\\"r"}', '{2026-01-02}', '{{1,2},{3,4}}', '{(1,1),(0,0);(2,2),(1,1)}', '1 2', 'infinity', 'NaN')""";

    @Test
    void everyTypeArrivesAlikeByTheCopyAndByTheStream() {
        source.run(TYPES + ";" + VALUES.formatted(1));
        start();
        soon().until(() -> rows("shop.kinds").size() == 1);

        source.run(VALUES.formatted(2));

        soon().until(() -> rows("shop.kinds").size() == 2);
        Map<String, Object> expected = new HashMap<>();
        expected.putAll(Map.of("flag", true, "small", -7, "big", Long.MIN_VALUE, "single", 0.1f, "wide", Double.NaN));
        expected.putAll(Map.of(
                "cost", new BigDecimal("12.50"), "round", new BigDecimal("123400"), "free", "1" + "0".repeat(40)));
        expected.putAll(Map.of("cash", new BigDecimal("-1234.50"), "day", LocalDate.of(1, 2, 3), "hour", "24:00:00"));
        expected.put("at", OffsetDateTime.parse("2026-01-02T01:04:05.678901Z"));
        expected.putAll(Map.of("local", LocalDateTime.parse("9999-12-31T23:59:59"), "span", "P1M2DT3.5S"));
        expected.put("uid", UUID.fromString("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"));
        expected.putAll(
                Map.of("bytes", ByteBuffer.wrap(new byte[] {0, -1, 0x5c}), "feels", "sad", "doc", "{\"a\": [1]}"));
        expected.putAll(Map.of("both_", "(1,\"x y\")", "note", "\\N\t\r\n\\U é", "Note_", "", "vector", "1 2"));
        expected.putAll(
                Map.of("tags", Arrays.asList("a", null, "NULL", "q\"r"), "days", List.of(LocalDate.of(2026, 1, 2))));
        expected.put("boxes", List.of("(1,1),(0,0)", "(2,2),(1,1)"));
        expected.put("_rescued", "{\"/grid\":\"{{1,2},{3,4}}\",\"/never\":\"infinity\",\"/lost\":\"NaN\"}");
        for (Record row : rows("shop.kinds")) {
            expected.forEach((column, value) ->
                    assertThat(row.getField(column)).as(column).isEqualTo(value));
        }
        assertThat(copiesOf("kinds")).isOne();
    }

    @Test
    void largeValuesSurviveUpdatesAndChangesOfKey() {
        source.run("""
                CREATE TABLE docs (id int PRIMARY KEY, n int, body text); CREATE TABLE whole (LIKE docs INCLUDING ALL);
                ALTER TABLE whole REPLICA IDENTITY FULL; INSERT INTO docs SELECT id, 0, %s FROM generate_series(1, 5) id;
                INSERT INTO whole TABLE docs""".formatted(LARGE_TEXT));
        start();
        for (String table : List.of("docs", "whole")) {
            awaitEqual(table);

            source.run("""
                    UPDATE %s SET n = 1; UPDATE %1$s SET id = -id WHERE id < 3; UPDATE %1$s SET id = 1 WHERE id = -2;
                    DELETE FROM %1$s WHERE id = 4; UPDATE %1$s SET body = NULL WHERE id = 5""".formatted(table));
            awaitEqual(table);

            source.run("INSERT INTO %s VALUES (7); TRUNCATE %1$s; INSERT INTO %1$s VALUES (8)".formatted(table));
            awaitEqual(table);
            assertThat(copiesOf(table)).isOne();
        }
    }

    @Test
    void everySnapshotHoldsWholeTransactions() throws SQLException {
        source.run(
                "CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts SELECT generate_series(1, 3000), 0");
        start();
        try (Connection connection = source.connect()) {
            for (int transfer = 0;
                    transfer < 40
                            || !route("shop.accounts").path("state").asString().equals("running");
                    transfer++) {
                assertThat(transfer).isLessThan(5000);
                connection.createStatement().execute("UPDATE accounts SET balance = balance + 1 - 2 * (id % 2)");
            }
        }

        awaitEqual("accounts");

        Table mirror = firn.table("shop.accounts");
        assertThat(mirror.snapshots())
                .hasSizeGreaterThan(1)
                .allSatisfy(snapshot -> assertThat(IcebergGenerics.read(mirror)
                                .useSnapshot(snapshot.snapshotId())
                                .build())
                        .extracting(row -> Math.abs((int) row.getField("balance")))
                        .hasSize(3000)
                        .satisfies(balances -> assertThat(Set.copyOf(balances)).hasSize(1)));
    }

    @Test
    void partitionedTableFollowsItsPartitions() {
        source.run("""
                CREATE TABLE events (id int PRIMARY KEY, note text) PARTITION BY RANGE (id);
                CREATE TABLE low PARTITION OF events FOR VALUES FROM (0) TO (10);
                CREATE TABLE mid (note text, id int NOT NULL); ALTER TABLE events ATTACH PARTITION mid FOR VALUES FROM (10) TO (20);
                INSERT INTO events VALUES (1, 'a'), (11, 'b'), (12, 'c')""");
        start();
        awaitEqual("events");

        source.run("CREATE TABLE high PARTITION OF events FOR VALUES FROM (20) TO (30)");
        soon().until(() -> MirrorState.layoutOf(metadata("shop.events"))
                        .orElseThrow()
                        .files()
                        .size()
                == 3);
        source.run(
                "UPDATE events SET id = 21 WHERE id = 1; UPDATE events SET note = 'x' WHERE id = 11; DELETE FROM events WHERE id = 12");
        awaitEqual("events");
        assertThat(copiesOf("events")).isOne();

        for (String unsent : List.of(
                "CREATE TABLE top (LIKE events); INSERT INTO top VALUES (31, 'old'); ALTER TABLE events ATTACH PARTITION top DEFAULT",
                "TRUNCATE mid",
                "DROP TABLE high")) {
            source.run(unsent);
            awaitEqual("events");
        }
        assertThat(route("shop.low").isMissingNode()).isTrue();
    }

    @Test
    void tableWithoutAKeyKeepsItsDuplicates() {
        source.run("CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL; INSERT INTO log VALUES (1), (1)");
        start();
        awaitEqual("log");

        source.run("INSERT INTO log VALUES (1), (NULL)");
        awaitEqual("log");
        assertThat(copiesOf("log")).isOne();

        source.run("DELETE FROM log WHERE ctid = '(0,1)'; UPDATE log SET n = 2 WHERE n IS NULL");
        awaitEqual("log");
    }

    @Test
    void changesTableHasEachChangeOnceAndSaysWhereSomeAreMissing() {
        source.run("CREATE TABLE users (id int PRIMARY KEY, mail text, bio text, pin int)");
        String[] settings = {
            "route.changes=true",
            "firn.templates[0].tables=shop.users",
            "firn.templates[0].properties[firn.schema.ignore-fields]=pin"
        };
        start(settings);
        awaitEqual("shop.users", "SELECT id, mail, bio FROM users");
        awaitState("shop.users__changes", "running");
        source.run("INSERT INTO users VALUES (1, 'a', %s, 1234); UPDATE users SET mail = 'b'".formatted(LARGE_TEXT));
        stop();
        source.run(
                "UPDATE users SET id = 2, bio = ''; ALTER TABLE users ADD age int; UPDATE users SET age = 3; DELETE FROM users; TRUNCATE users");
        start(settings);
        soon().until(() -> rows("shop.users__changes").size() == 7);
        stop();
        source.dropSlots();

        start(settings);

        soon().untilAsserted(() -> assertThat(rows("shop.users__changes").stream()
                        .sorted(Comparator.comparing((Record row) -> (Long) row.getField("_lsn"))
                                .thenComparing(row -> (Long) row.getField("_ordinal")))
                        .map(row -> Stream.of("_op", "id", "mail", "age", "_unchanged")
                                .map(row::getField)
                                .toList()
                                .toString()))
                .containsExactly(
                        "[insert, 1, a, null, null]",
                        "[update, 1, b, null, [bio]]",
                        "[delete, 1, null, null, null]",
                        "[insert, 2, b, null, null]",
                        "[update, 2, b, 3, null]",
                        "[delete, 2, null, null, null]",
                        "[truncate, null, null, null, null]",
                        "[gap, null, null, null, null]"));
        assertThat(firn.table("shop.users__changes").schema().findField("pin")).isNull();
    }

    @Test
    void rowThatCannotBeStoredIsADeadLetterAndTheStatusSaysSo() {
        source.run("CREATE TABLE days (day date PRIMARY KEY); INSERT INTO days VALUES ('infinity'), ('2026-01-02')");

        start();

        soon().until(() -> route("shop.days").path("warning").asString().contains("dead letters"));
        assertThat(rows("shop.days")).hasSize(1);
        assertThat(firn.send("GET", "/v1/tables/shop.days/dead-letters", "").body())
                .contains("infinity", "public.days, copied at");
    }

    private List<Record> rows(String table) {
        return StoredRows.of(firn.table(table));
    }

    private TableMetadata metadata(String table) {
        return ((HasTableOperations) firn.table(table)).operations().current();
    }
}
