package dev.firn.table.catalog;

import dev.firn.model.table.TableName;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.iceberg.exceptions.CommitFailedException;

/** The rows of {@code iceberg_tables}, in either version of the schema that Iceberg and PyIceberg share. */
record JdbcCatalogClient(NonRetryingClientPool database, String catalog) {
    private static final String ROW = " WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?";

    /** The location of the table's current metadata. */
    Optional<String> read(TableName name) {
        String sql = "SELECT * FROM iceberg_tables" + ROW;
        return Optional.ofNullable(
                select(sql, catalog, name.namespace(), name.table()).get(name));
    }

    List<TableName> list() {
        return List.copyOf(all().keySet());
    }

    /** The location of each table's current metadata. */
    Collection<String> metadataLocations() {
        return all().values().stream().filter(Objects::nonNull).toList();
    }

    CatalogNotes notes() {
        return new JdbcNotes(database, catalog);
    }

    void insert(TableName name, String location) {
        database.write(
                "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location)"
                        + " VALUES (?, ?, ?, ?)",
                catalog,
                name.namespace(),
                name.table(),
                location);
    }

    /** Moves the pointer if it is still at {@code from}. Fails as {@link PreparedCommit#apply} does. */
    void swap(TableName name, String from, String to) {
        String sql = "UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?" + ROW
                + " AND metadata_location = ?";
        if (database.write(sql, to, from, catalog, name.namespace(), name.table(), from) == 0) {
            throw new CommitFailedException("Cannot commit to %s: another writer was first", name);
        }
    }

    Map<TableName, String> all() {
        return select("SELECT * FROM iceberg_tables WHERE catalog_name = ?", catalog);
    }

    private Map<TableName, String> select(String sql, Object... parameters) {
        return database.read(connection -> {
            Map<TableName, String> locations = new TreeMap<>();
            new Sql(connection)
                    .forEach(
                            sql,
                            row -> {
                                if (!isView(row)) {
                                    locations.put(
                                            new TableName(
                                                    row.getString("table_namespace"), row.getString("table_name")),
                                            row.getString("metadata_location"));
                                }
                            },
                            parameters);
            return locations;
        });
    }

    private static boolean isView(ResultSet row) throws SQLException {
        ResultSetMetaData columns = row.getMetaData();
        for (int i = 1; i <= columns.getColumnCount(); i++) {
            if (columns.getColumnName(i).equalsIgnoreCase("iceberg_type")) {
                return "VIEW".equals(row.getString(i));
            }
        }
        return false;
    }
}
