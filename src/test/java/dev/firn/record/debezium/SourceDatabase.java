package dev.firn.record.debezium;

import java.sql.Array;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import tools.jackson.databind.json.JsonMapper;

/** Two PostgreSQL tables that random transactions change. */
final class SourceDatabase implements AutoCloseable {
    private static final int KEYS = 300;

    // Each column is stored outside the row, so an update that leaves it alone sends a placeholder.
    private static final Map<String, String> LARGE = new TreeMap<>(Map.of(
            "big", "repeat(md5(random()::text), 100)",
            "blob", "decode(repeat(md5(random()::text), 200), 'hex')",
            "numbers", "array_fill((random() * 99)::int, array[700])",
            "uids", "array_fill(gen_random_uuid(), array[200])",
            "words", "array_fill(md5(random()::text), array[100])",
            "pairs", "hstore('k', repeat(md5(random()::text), 100))"));

    private final Connection connection;
    private final Random random = new Random(1);
    private int nextKey = KEYS;
    private boolean hasDiscount;

    SourceDatabase(Connection connection) throws SQLException {
        this.connection = connection;
        run("""
                create extension hstore;
                create table orders(id bigint primary key, customer text not null, amount numeric(10,2), ratio numeric,
                    day date, created timestamp(3), updated timestamptz, at time, uid uuid, paid boolean,
                    big text, blob bytea, numbers int[], uids uuid[], words text[], pairs hstore);
                create table stock(shop text, day date, count int, primary key (shop, day))""");
        for (String column : LARGE.keySet()) {
            run("alter table orders alter " + column + " set storage external");
        }
        for (int id = 0; id < KEYS; id += 2) {
            run(insert(id));
        }
        connection.setAutoCommit(false);
    }

    /** Runs a transaction of a few statements, which is now and then rolled back. */
    void change() throws SQLException {
        for (int statements = 1 + random.nextInt(5); statements > 0; statements--) {
            run(statement(random.nextInt(KEYS)));
        }
        if (random.nextInt(10) == 0) {
            connection.rollback();
        } else {
            connection.commit();
        }
    }

    void addColumnAndTruncate() throws SQLException {
        run("alter table orders add column discount numeric(5,2); truncate stock");
        connection.commit();
        hasDiscount = true;
    }

    /** A table's rows, each with its columns by name. */
    List<Map<String, Object>> rows(String table) throws SQLException {
        return MirrorRows.query(connection, "select * from " + table, SourceDatabase::value);
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }

    private static Object value(ResultSet result, int column) throws SQLException {
        Object value = result.getObject(column);
        return switch (value == null ? "null" : result.getMetaData().getColumnTypeName(column)) {
            case "date" -> result.getObject(column, LocalDate.class);
            case "time" -> timeOfDay(result.getObject(column, LocalTime.class));
            case "timestamp" -> result.getObject(column, LocalDateTime.class);
            case "timestamptz" -> result.getObject(column, OffsetDateTime.class);
            case "hstore" -> JsonMapper.shared().writeValueAsString(value);
            default -> value instanceof Array array ? List.of((Object[]) array.getArray()) : value;
        };
    }

    private String statement(int id) {
        String where = " where id = " + id;
        String stock = "'shop %d', date '2026-01-01' + %d".formatted(id % 3, id % 11);
        return switch (random.nextInt(10)) {
            case 0, 1 -> insert(id);
            case 2, 3 ->
                "update orders set amount = -amount, paid = not paid, uid = null where id between %d and %d"
                        .formatted(id, id + 5);
            case 4 -> "update orders set " + setLarge() + where;
            case 5 -> "delete from orders" + where;
            // Under the default replica identity, a change of key must also set the large values.
            case 6 -> "update orders set id = " + nextKey++ + ", " + setLarge() + where;
            case 7 -> "update orders set " + (hasDiscount ? "discount = random()" : "customer = 'Åse'") + where;
            case 8 ->
                "insert into stock values (" + stock
                        + ", 1) on conflict (shop, day) do update set count = stock.count + 1";
            default -> "delete from stock where (shop, day) = (" + stock + ") and count > 1";
        };
    }

    private static String setLarge() {
        return "(%s) = (%s)".formatted(String.join(", ", LARGE.keySet()), String.join(", ", LARGE.values()));
    }

    /** Debezium drops the trailing zeros of a numeric without a scale, so the ratio has none. */
    private static String insert(int id) {
        return """
                insert into orders(id, customer, amount, ratio, day, created, updated, at, uid, paid)
                values (%1$d, 'customer %1$d', random() * 9999, trim_scale(%1$d / 8.0), date '1969-12-01' + %1$d,
                    timestamp '1971-03-01' + random() * interval '1 day', clock_timestamp(), localtime, gen_random_uuid(), true)
                on conflict do nothing""".formatted(id);
    }

    private void run(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    private static String timeOfDay(LocalTime time) {
        return time == null
                ? null
                : DateTimeFormatter.ofPattern(time.getNano() == 0 ? "HH:mm:ss" : "HH:mm:ss.SSSSSS")
                        .format(time);
    }
}
