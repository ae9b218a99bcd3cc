package dev.firn.table.catalog;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.jdbc.JdbcClientPool;
import org.apache.iceberg.jdbc.UncheckedSQLException;
import org.apache.iceberg.util.PropertyUtil;

/**
 * Connections to a JDBC catalog's database. Iceberg's own pool repeats a statement after a connection error, so an
 * UPDATE whose reply was lost looks like a lost race, and the files of a live commit get deleted. This one does not.
 */
final class NonRetryingClientPool extends JdbcClientPool implements SqlDatabase {
    private static final long CONNECT_TIMEOUT_MS = 5000;
    // A hundred replicas must fit one server. No caller holds a connection for long, or asks for a second meanwhile.
    private static final int SERVER_CONNECTIONS = 3;
    // SQLite's writers wait for each other while they hold a connection, and readers must not wait behind them.
    private static final int SQLITE_CONNECTIONS = 8;
    // The codes with which SQLite says that it changed nothing: SQLITE_BUSY, _LOCKED, _READONLY, _FULL, _CANTOPEN and
    // _CONSTRAINT. I/O errors are not among them, as the commit may be on disk after one.
    private static final Set<Integer> SQLITE_REFUSALS = Set.of(5, 6, 8, 13, 14, 19);
    private static final int SQLITE_FULL = 13;
    private static final String POSTGRES_DISK_FULL = "53100";
    // The SQLSTATEs with which a server says that it rolled the statement back.
    private static final Pattern REFUSALS = Pattern.compile("(22|23|25|28|42|53|55)...|40001|40P01");

    // The server ends the transaction of a replica that has stalled, whose locks would otherwise stop all the others.
    private static final String POSTGRES_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '8s'";

    private final HikariDataSource pool;
    private final String role;
    private final boolean sqlite;

    NonRetryingClientPool(CatalogOptions options) {
        this("catalog", options.uri(), options.properties());
    }

    NonRetryingClientPool(String role, String uri, Map<String, String> properties) {
        // Iceberg's own connections are never opened, so it needs no URI, which may hold a password.
        super(1, "", Map.of());
        this.role = role;
        this.sqlite = uri.startsWith(CatalogOptions.SQLITE);
        try {
            DriverManager.getDriver(uri);
        } catch (SQLException e) {
            throw new IllegalArgumentException("No JDBC driver takes this URI: use jdbc:postgresql: or jdbc:sqlite:");
        }
        HikariConfig config = new HikariConfig();
        config.setPoolName("firn-" + role);
        config.setJdbcUrl(uri);
        config.setMaximumPoolSize(PropertyUtil.propertyAsInt(
                properties, CatalogProperties.CLIENT_POOL_SIZE, sqlite ? SQLITE_CONNECTIONS : SERVER_CONNECTIONS));
        config.setMinimumIdle(1);
        config.setConnectionTimeout(CONNECT_TIMEOUT_MS);
        config.setValidationTimeout(CONNECT_TIMEOUT_MS / 2);
        Properties driver = config.getDataSourceProperties();
        if (uri.startsWith("jdbc:postgresql:")) {
            driver.putAll(Map.of(
                    "connectTimeout", "5", "socketTimeout", "20", "tcpKeepAlive", "true", "ApplicationName", "firn"));
            config.setConnectionInitSql("SELECT set_config('synchronous_commit', 'on', false)"
                    + " WHERE current_setting('synchronous_commit') = 'off'");
        }
        driver.putAll(PropertyUtil.propertiesWithPrefix(properties, JdbcCatalog.PROPERTY_PREFIX));
        if (sqlite) {
            driver.putIfAbsent("busy_timeout", "10000");
            // With SQLite's default journal, a commit ends by deleting the journal file. That is not synced, so a
            // power cut could undo it.
            driver.putAll(Map.of("journal_mode", "WAL", "synchronous", "FULL"));
            config.setConnectionInitSql("PRAGMA fullfsync = ON");
            config.setMaxLifetime(0);
            // Two processes that turn WAL on at once get SQLITE_BUSY without waiting for each other.
            config.setInitializationFailTimeout(CONNECT_TIMEOUT_MS);
        }
        this.pool = new HikariDataSource(config);
    }

    @Override
    public <R> R run(Action<R, Connection, SQLException> action, boolean retry) throws SQLException {
        try (Connection connection = pool.getConnection()) {
            return action.run(connection);
        }
    }

    /** Runs a query, and once more on a new connection if the first one turns out to be dead. */
    @Override
    public <R> R read(Action<R, Connection, SQLException> query) {
        for (int attempt = 1; ; attempt++) {
            Connection connection = connect();
            try (connection) {
                return query.run(connection);
            } catch (SQLException e) {
                if (attempt > 1 || refused(e)) {
                    throw failure("read", e);
                }
                pool.getHikariPoolMXBean().softEvictConnections();
            }
        }
    }

    /**
     * Sends a statement exactly once, and gives the number of rows that it changed.
     *
     * @throws CommitStateUnknownException if it may have taken effect, or may yet
     * @throws UncheckedSQLException if it surely had none
     */
    int write(String sql, Object... parameters) {
        Connection connection = connect();
        try (connection) {
            return new Sql(connection).update(sql, parameters);
        } catch (SQLException e) {
            if (refused(e)) {
                throw failure("update", e);
            }
            pool.getHikariPoolMXBean().softEvictConnections();
            throw new CommitStateUnknownException(failure("update", e));
        } catch (RuntimeException e) {
            throw new CommitStateUnknownException(e);
        }
    }

    @Override
    public boolean isSqlite() {
        return sqlite;
    }

    @Override
    public <R> R transaction(Action<R, Connection, SQLException> work) {
        Connection connection = connect();
        boolean isCommitting = false;
        try (connection) {
            try (Statement control = connection.createStatement()) {
                // SQLite waits for its write lock only if the transaction has read nothing yet.
                control.execute(sqlite ? "BEGIN IMMEDIATE" : POSTGRES_BEGIN);
                R result = work.run(connection);
                isCommitting = true;
                control.execute("COMMIT");
                return result;
            } catch (SQLException | RuntimeException | Error e) {
                // Closing the connection rolls back, whatever state it is in.
                pool.evictConnection(connection);
                throw e;
            }
        } catch (SQLException e) {
            if (refused(e)) {
                throw failure("update", e);
            }
            pool.getHikariPoolMXBean().softEvictConnections();
            throw isCommitting ? new CommitStateUnknownException(failure("update", e)) : failure("update", e);
        }
    }

    @Override
    public void close() {
        pool.close();
    }

    private Connection connect() {
        try {
            return pool.getConnection();
        } catch (SQLException e) {
            throw failure("connect to", e.getCause() instanceof SQLException cause ? cause : e);
        }
    }

    private boolean refused(SQLException e) {
        return sqlite
                ? SQLITE_REFUSALS.contains(e.getErrorCode() & 0xff)
                : REFUSALS.matcher(String.valueOf(e.getSQLState())).matches();
    }

    /**
     * The message may reach an HTTP client, so it leaves out a server's own words, which may quote the URI or the user.
     */
    private UncheckedSQLException failure(String action, SQLException cause) {
        boolean isFull =
                sqlite ? (cause.getErrorCode() & 0xff) == SQLITE_FULL : POSTGRES_DISK_FULL.equals(cause.getSQLState());
        String reason = (sqlite ? cause.getMessage() : "SQLSTATE " + cause.getSQLState())
                + (isFull ? ". Free some space on its disk" : "");
        return new UncheckedSQLException(cause, "Cannot %s the %s's database: %s", action, role, reason);
    }
}
