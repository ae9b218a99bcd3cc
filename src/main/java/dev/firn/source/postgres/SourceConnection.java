package dev.firn.source.postgres;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.postgresql.Driver;
import org.postgresql.core.BaseConnection;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;
import org.slf4j.LoggerFactory;
import org.springframework.core.NestedExceptionUtils;

/** A connection to the source, set up so that each value is printed in one way and no row is hidden. */
final class SourceConnection implements AutoCloseable {
    private static final Duration QUERY_TIMEOUT = Duration.ofSeconds(30);

    // Settings that a server does not have are passed over. A copy must outlast the limits that a database sets for
    // its applications, but no statement may wait long for a lock, as others would queue behind it. The last five
    // end the sessions of a replica that has died or stalled.
    private static final String SETTINGS = """
            SELECT pg_catalog.set_config(name, wanted, false) FROM pg_catalog.pg_settings JOIN (VALUES
              ('TimeZone', 'UTC'), ('IntervalStyle', 'iso_8601'), ('bytea_output', 'hex'), ('extra_float_digits', '3'),
              ('search_path', 'pg_catalog'), ('row_security', 'off'), ('standard_conforming_strings', 'on'), ('jit', 'off'),
              ('default_transaction_read_only', 'off'), ('statement_timeout', '0'), ('transaction_timeout', '0'),
              ('lock_timeout', '1s'), ('idle_in_transaction_session_timeout', '60s'), ('idle_session_timeout', '60s'),
              ('wal_sender_timeout', '60s'), ('tcp_keepalives_idle', '30s'), ('tcp_user_timeout', '60s')
            ) AS firn (name, wanted) USING (name)""";

    /** Makes a value of the row that a result stands at. */
    interface RowMapper<T> {
        T map(ResultSet row) throws SQLException;
    }

    private final Connection connection;

    private SourceConnection(PostgresRoute route, Map<String, String> more) throws SQLException {
        Properties properties = new Properties();
        properties.putAll(Map.of("ApplicationName", "firn", "loginTimeout", "10", "tcpKeepAlive", "true"));
        properties.setProperty("socketTimeout", Long.toString(QUERY_TIMEOUT.toSeconds()));
        Optional.ofNullable(route.username()).ifPresent(name -> properties.setProperty("user", name));
        Optional.ofNullable(route.password()).ifPresent(password -> properties.setProperty("password", password));
        properties.putAll(more);
        this.connection = Objects.requireNonNull(new Driver().connect(route.url(), properties));
        try {
            execute(SETTINGS);
        } catch (SQLException e) {
            close();
            throw e;
        }
    }

    static SourceConnection open(PostgresRoute route) throws SQLException {
        return new SourceConnection(route, Map.of());
    }

    /** Takes replication commands, and SQL without parameters. */
    static SourceConnection forReplication(PostgresRoute route) throws SQLException {
        return new SourceConnection(
                route, Map.of("replication", "database", "assumeMinServerVersion", "14", "preferQueryMode", "simple"));
    }

    /** Quotes a name for SQL. */
    static String quoted(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    /** The failure in words that hold no credential: the server's own, or else the kind of failure. */
    static String describe(SQLException e) {
        ServerErrorMessage server = e instanceof PSQLException known ? known.getServerErrorMessage() : null;
        if (server != null) {
            return Stream.of(server.getMessage(), server.getHint())
                    .filter(Objects::nonNull)
                    .collect(Collectors.joining(". "));
        }
        return "the connection has failed (%s). Check the route's url, username and password, and that the server is up"
                .formatted(
                        NestedExceptionUtils.getMostSpecificCause(e).getClass().getSimpleName());
    }

    int majorVersion() throws SQLException {
        return connection.getMetaData().getDatabaseMajorVersion();
    }

    /** Where the server will write next. Every transaction that a query has seen so far has committed before it. */
    long endOfLog() throws SQLException {
        return one("SELECT pg_current_wal_insert_lsn() - '0/0'", row -> row.getLong(1));
    }

    /** For statements that wait for other transactions, or read a whole table. Only {@link #close} ends such a wait. */
    SourceConnection patient() throws SQLException {
        connection.setNetworkTimeout(Runnable::run, 0);
        execute("SET lock_timeout = 0");
        return this;
    }

    void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute(sql);
        }
    }

    <T> List<T> query(String sql, RowMapper<T> mapper, Object... parameters) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < parameters.length; i++) {
                statement.setObject(i + 1, parameters[i]);
            }
            try (ResultSet rows = statement.executeQuery()) {
                List<T> all = new ArrayList<>();
                while (rows.next()) {
                    all.add(mapper.map(rows));
                }
                return all;
            }
        }
    }

    /** The same for a query that always has one row. */
    <T> T one(String sql, RowMapper<T> mapper, Object... parameters) throws SQLException {
        return query(sql, mapper, parameters).get(0);
    }

    BaseConnection driver() throws SQLException {
        return connection.unwrap(BaseConnection.class);
    }

    /** Ends the statement that runs on another thread, which the server would otherwise go on with, and then closes. */
    void cancel() {
        try {
            driver().cancelQuery();
            connection.abort(Runnable::run);
        } catch (SQLException e) {
            LoggerFactory.getLogger(SourceConnection.class).debug("Cannot cancel a statement: {}", describe(e));
        }
    }

    @Override
    public void close() {
        try {
            connection.close();
        } catch (SQLException e) {
            LoggerFactory.getLogger(SourceConnection.class).debug("Cannot close a connection: {}", describe(e));
        }
    }
}
