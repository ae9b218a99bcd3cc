package dev.firn.table.catalog;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Keeps notes among the namespace properties of a JDBC catalog, under a catalog name of their own that no engine lists. */
final class JdbcNotes extends CatalogNotes {
    private static final String INSERT =
            "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)"
                    + " VALUES ('_firn', ?, ?, ?)";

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
        return database
                .read(connection -> new Sql(connection).query(sql, row -> row.getString(1), catalog, key))
                .stream()
                .findFirst();
    }

    @Override
    public Map<String, String> startingWith(String prefix) {
        String sql = "SELECT property_key, property_value FROM iceberg_namespace_properties"
                + " WHERE catalog_name = '_firn' AND namespace = ? AND substr(property_key, 1, %d) = ?"
                        .formatted(prefix.length());
        return database.read(connection -> {
            Map<String, String> notes = new HashMap<>();
            new Sql(connection).forEach(sql, row -> notes.put(row.getString(1), row.getString(2)), catalog, prefix);
            return notes;
        });
    }

    @Override
    void setAll(Map<String, String> notes) {
        String sql = INSERT + " ON CONFLICT (catalog_name, namespace, property_key)"
                + " DO UPDATE SET property_value = excluded.property_value";
        database.transaction(connection -> {
            for (Map.Entry<String, String> note : new TreeMap<>(notes).entrySet()) {
                new Sql(connection).update(sql, catalog, note.getKey(), note.getValue());
            }
            return true;
        });
    }

    @Override
    public void remove(String key) {
        database.write(
                "DELETE FROM iceberg_namespace_properties WHERE catalog_name = '_firn' AND namespace = ? AND property_key = ?",
                catalog,
                key);
    }

    @Override
    void add(String key, String value) {
        database.write(INSERT, catalog, key, value);
    }
}
