package dev.firn.record.debezium;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;

/** The database {@code app} of a MySQL server. */
final class MySqlSource implements AutoCloseable {
    private final Connection connection;

    MySqlSource(Connection connection) throws SQLException {
        this.connection = connection;
        execute("create database app character set utf8mb4; use app");
    }

    void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    /** Each value is the Java object that stands for it in an Iceberg row. */
    List<Map<String, Object>> rows(String table) throws SQLException {
        return MirrorRows.query(connection, "select * from `" + table + "`", MySqlSource::value);
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }

    private static Object value(ResultSet result, int column) throws SQLException {
        if (result.getBytes(column) == null) {
            return null;
        }
        return switch (result.getMetaData().getColumnTypeName(column)) {
            case "TIME" -> result.getString(column).replaceFirst("[.]0+$", "");
            case "DATE" -> result.getString(column);
            case "YEAR" -> result.getInt(column);
            case "DATETIME", "TIMESTAMP" -> result.getObject(column, LocalDateTime.class);
            // The binlog has JSON without the spaces that a query puts in.
            case "JSON" -> result.getString(column).replace(" ", "");
            default -> result.getObject(column);
        };
    }
}
