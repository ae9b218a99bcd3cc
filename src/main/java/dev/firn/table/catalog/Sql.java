package dev.firn.table.catalog;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.ClientPool.Action;

/** Runs statements with parameters on one connection. */
public record Sql(Connection connection) {
    // A statement with more has a list of values, and so seldom the same text twice.
    private static final int MAX_PARAMETERS_OF_KEPT_STATEMENT = 16;

    /** Makes a value of the row that a result stands at. */
    public interface RowMapper<T> {
        T map(ResultSet row) throws SQLException;
    }

    /** Takes the row that a result stands at. */
    interface RowConsumer {
        void accept(ResultSet row) throws SQLException;
    }

    public <T> List<T> query(String sql, RowMapper<T> mapper, Object... parameters) throws SQLException {
        List<T> all = new ArrayList<>();
        forEach(sql, row -> all.add(mapper.map(row)), parameters);
        return all;
    }

    void forEach(String sql, RowConsumer consumer, Object... parameters) throws SQLException {
        run(sql, parameters, statement -> {
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next()) {
                    consumer.accept(rows);
                }
                return true;
            }
        });
    }

    /** Returns how many rows changed. */
    public int update(String sql, Object... parameters) throws SQLException {
        return run(sql, parameters, PreparedStatement::executeUpdate);
    }

    /** Sends the statement with each set of parameters, in one round trip, and returns how many rows each changed. */
    public int[] updateEach(String sql, List<Object[]> parameters) throws SQLException {
        if (parameters.size() <= 1) {
            return parameters.isEmpty() ? new int[0] : new int[] {update(sql, parameters.get(0))};
        }
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (Object[] each : parameters) {
                bind(statement, each).addBatch();
            }
            return statement.executeBatch();
        }
    }

    private <R> R run(String sql, Object[] parameters, Action<R, PreparedStatement, SQLException> action)
            throws SQLException {
        if (parameters.length <= MAX_PARAMETERS_OF_KEPT_STATEMENT && SqliteStatements.isSqlite(connection)) {
            return SqliteStatements.of(connection).run(sql, statement -> action.run(bind(statement, parameters)));
        }
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            return action.run(bind(statement, parameters));
        }
    }

    private static PreparedStatement bind(PreparedStatement statement, Object[] parameters) throws SQLException {
        for (int i = 0; i < parameters.length; i++) {
            statement.setObject(i + 1, parameters[i]);
        }
        return statement;
    }
}
