package dev.firn.source.postgres;

import static org.awaitility.Awaitility.await;

import dev.firn.testing.PostgresServer;
import dev.firn.testing.StoredRows;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.iceberg.Table;

/** A new database on a server, and the settings of a route that mirrors its schema {@code public} into {@code shop}. */
final class SourceDatabase implements AutoCloseable {
    static final String[] SERVER_SETTINGS = {"wal_level=logical", "fsync=off"};

    private static final AtomicInteger COUNT = new AtomicInteger();

    final String name = "shop" + COUNT.incrementAndGet();
    private final PostgresServer server;

    SourceDatabase(PostgresServer server) throws SQLException {
        this.server = server;
        try (Connection connection = server.connect()) {
            connection.createStatement().execute("CREATE DATABASE " + name);
        }
    }

    String url() {
        return "jdbc:postgresql://127.0.0.1:%d/%s".formatted(server.port(), name);
    }

    /** Further settings of the route are written as {@code route.name=value}, and replace the usual ones. */
    String[] settings(String... more) {
        Map<String, String> all = new LinkedHashMap<>();
        Stream.concat(
                        Stream.of(
                                "route.url=" + url(),
                                "route.username=" + PostgresServer.USER,
                                "route.password=" + PostgresServer.PASSWORD,
                                "route.tables=public.*",
                                "route.table=shop.{table}",
                                "firn.postgres.check-interval=200ms",
                                "firn.commit.queue-delay=100ms"),
                        Stream.of(more))
                .map(setting -> setting.replaceFirst("^route\\.", "firn.postgres.routes[0]."))
                .forEach(setting -> all.put(setting.substring(0, setting.indexOf('=')), setting));
        return all.values().toArray(String[]::new);
    }

    Connection connect() throws SQLException {
        return DriverManager.getConnection(url(), PostgresServer.USER, PostgresServer.PASSWORD);
    }

    /** Runs statements as one transaction. */
    void run(String sql) {
        try (Connection connection = connect()) {
            connection.createStatement().execute(sql);
        } catch (SQLException e) {
            throw new IllegalStateException(sql, e);
        }
    }

    /** Each row as its columns' names and values, in an order that does not depend on the table's. */
    List<String> rows(String query) {
        try (Connection connection = connect();
                ResultSet result = connection.createStatement().executeQuery(query)) {
            List<String> rows = new ArrayList<>();
            while (result.next()) {
                Map<String, Object> row = new TreeMap<>();
                for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                    row.put(result.getMetaData().getColumnName(column), result.getObject(column));
                }
                rows.add(row.toString());
            }
            return rows.stream().sorted().toList();
        } catch (SQLException e) {
            throw new IllegalStateException(query, e);
        }
    }

    /** A mirror's rows in the same form. Only numbers and text are printed alike. */
    static List<String> rowsOf(Table mirror) {
        return StoredRows.of(mirror).stream()
                .map(record -> {
                    Map<String, Object> row = new TreeMap<>();
                    mirror.schema().columns().forEach(column -> row.put(column.name(), record.getField(column.name())));
                    return row.toString();
                })
                .sorted()
                .toList();
    }

    /** The server has only ten slots. */
    void dropSlots() {
        await().ignoreExceptions().until(() -> {
            run(
                    "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()");
            return true;
        });
    }

    @Override
    public void close() {
        dropSlots();
    }
}
