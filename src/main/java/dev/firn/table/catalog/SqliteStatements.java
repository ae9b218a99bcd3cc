package dev.firn.table.catalog;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.ClientPool.Action;
import org.sqlite.SQLiteConnection;

/**
 * Keeps the prepared statements of one connection to SQLite, as preparing a small statement costs more than running it. The pool
 * leaves this to drivers, and only PostgreSQL's does it. An instance belongs to the thread that has its connection.
 */
final class SqliteStatements {
    static final int MAX_KEPT = 32;

    private static final Map<SQLiteConnection, SqliteStatements> BY_CONNECTION = new ConcurrentHashMap<>();

    private final SQLiteConnection connection;
    private final Map<String, PreparedStatement> oldestFirst = new LinkedHashMap<>();

    private SqliteStatements(SQLiteConnection connection) {
        this.connection = connection;
    }

    static boolean isSqlite(Connection pooled) throws SQLException {
        return pooled.isWrapperFor(SQLiteConnection.class);
    }

    static SqliteStatements of(Connection pooled) throws SQLException {
        SQLiteConnection connection = pooled.unwrap(SQLiteConnection.class);
        if (!BY_CONNECTION.containsKey(connection)) {
            // A connection has closed its statements when it ended.
            BY_CONNECTION.keySet().removeIf(known -> known.getDatabase().isClosed());
        }
        return BY_CONNECTION.computeIfAbsent(connection, SqliteStatements::new);
    }

    /** The action must close any result that it opens. */
    <R> R run(String sql, Action<R, PreparedStatement, SQLException> action) throws SQLException {
        PreparedStatement kept = oldestFirst.remove(sql);
        PreparedStatement statement = kept != null ? kept : connection.prepareStatement(sql);
        try {
            R result = action.run(statement);
            statement.clearParameters();
            keep(sql, statement);
            return result;
        } catch (SQLException | RuntimeException | Error e) {
            // A statement that has failed may still hold its transaction open, so later queries would read old rows.
            try (statement) {
                throw e;
            }
        }
    }

    private void keep(String sql, PreparedStatement statement) throws SQLException {
        if (oldestFirst.size() >= MAX_KEPT) {
            Iterator<PreparedStatement> each = oldestFirst.values().iterator();
            PreparedStatement oldest = each.next();
            each.remove();
            oldest.close();
        }
        oldestFirst.put(sql, statement);
    }
}
