package dev.firn.table.catalog;

import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.Optional;

/** Keeps notes among the namespace properties of a JDBC catalog, under a catalog name of their own that no engine lists. */
final class JdbcNotes extends CatalogNotes {
    private final NonRetryingClientPool database;
    private final String catalog;

    JdbcNotes(NonRetryingClientPool database, String catalog) {
        this.database = database;
        this.catalog = catalog;
    }

    @Override
    Optional<String> get(String key) {
        String sql = "SELECT property_value FROM iceberg_namespace_properties"
                + " WHERE catalog_name = '_firn' AND namespace = ? AND property_key = ?";
        return database.read(connection -> {
            try (PreparedStatement statement = NonRetryingClientPool.prepare(connection, sql, catalog, key);
                    ResultSet rows = statement.executeQuery()) {
                return rows.next() ? Optional.of(rows.getString(1)) : Optional.empty();
            }
        });
    }

    @Override
    void add(String key, String value) {
        database.write(
                "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)"
                        + " VALUES ('_firn', ?, ?, ?)",
                catalog,
                key,
                value);
    }
}
