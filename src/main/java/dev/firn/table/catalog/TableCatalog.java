package dev.firn.table.catalog;

import dev.firn.model.schema.NewTable;
import dev.firn.model.table.TableName;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.jspecify.annotations.Nullable;

/** The catalog as Firn writes to it. Tests inject faults here. */
public interface TableCatalog {
    /** Opens a table anew, and reads its current metadata. */
    Optional<TablePointer> open(TableName name);

    /**
     * Creates a table, and its namespace if need be. The table is durable when this returns. Field ids are assigned
     * afresh.
     *
     * @param location its folder, or null for the one that the catalog chooses
     * @throws org.apache.iceberg.exceptions.AlreadyExistsException if another writer was first
     */
    void create(TableName name, NewTable table, @Nullable String location);

    /** Creates an unsorted table in the folder that the catalog chooses. */
    default void create(TableName name, Schema schema, PartitionSpec spec, Map<String, String> properties) {
        create(name, new NewTable(schema, spec, properties), null);
    }

    /**
     * Gives a table another name. Its files stay where they are.
     *
     * @throws org.apache.iceberg.exceptions.NoSuchTableException if there is no such table
     * @throws org.apache.iceberg.exceptions.AlreadyExistsException if the new name is taken
     */
    void rename(TableName from, TableName to);

    /** Where a table's current metadata is, and a FileIO that reads it. */
    record Pointer(String metadataLocation, FileIO io) {}

    /** A JDBC catalog answers without parsing the metadata, and so even if that is damaged. */
    default Optional<Pointer> pointer(TableName name) {
        return open(name)
                .map(table -> new Pointer(
                        table.current().metadataFileLocation(),
                        table.operations(table.current()).io()));
    }

    /**
     * Moves a table's pointer to a metadata file that exists already, without reading either file. It fails as {@link
     * PreparedCommit#apply} does. Only a JDBC catalog can do it.
     */
    default void repoint(TableName name, String from, String to) {
        throw new ValidationException(
                "Cannot restore %s, as only a JDBC catalog lets Firn choose a table's metadata file: drop the table"
                        + " without purging it, and register it again from that file with the catalog's own tools",
                name);
    }

    /** All tables of all namespaces, sorted. */
    List<TableName> list();

    /**
     * The same, each with the location of its current metadata if the catalog gives that without a request for the table. Only a
     * JDBC catalog does.
     */
    default Map<TableName, Optional<String>> listWithLocations() {
        Map<TableName, Optional<String>> tables = new TreeMap<>();
        list().forEach(name -> tables.put(name, Optional.empty()));
        return tables;
    }

    /** What Firn keeps in the catalog outside any table. */
    CatalogNotes notes();
}
