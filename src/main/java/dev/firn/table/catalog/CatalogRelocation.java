package dev.firn.table.catalog;

import dev.firn.storage.durability.LocalFileIO;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Relocates the embedded catalog, around a {@link Relocator}'s work on the files. From before the first file is changed
 * until the end, a SQL table lists every path that a file may name. So a start that finds that table knows that the work is
 * unfinished, and can finish it even if the directory has been moved once more.
 */
record CatalogRelocation(NonRetryingClientPool database, Path catalogFile) {
    private static final Logger LOG = LoggerFactory.getLogger(CatalogRelocation.class);
    private static final String TABLE = "firn_relocation";

    /** The paths of a relocation that was interrupted. It is empty if there was none. */
    List<Path> unfinished() {
        return database.read(
                connection -> texts(connection, "SELECT name FROM sqlite_master WHERE name = '" + TABLE + "'")
                                .isEmpty()
                        ? List.of()
                        : texts(connection, "SELECT path FROM " + TABLE).stream()
                                .map(Path::of)
                                .toList());
    }

    void run(Relocator relocator, DirectoryMove move, Collection<String> metadataFiles, String warehouse)
            throws IOException {
        if (move.changes(warehouse)) {
            throw Relocator.refusal(
                    move, "firn.catalog.properties.warehouse is still %s. Set it to the new path".formatted(warehouse));
        }
        for (String location : metadataFiles) {
            if (move.changes(location) && hasFolder(location) && !hasFolder(move.apply(location))) {
                throw Relocator.refusal(
                        move, "it lacks the folder of %s. Copy or move the whole directory".formatted(location));
            }
        }
        relocator.check(move, metadataFiles, originalExists(move));
        LOG.info("Relocating {} from {}", move.directory(), move.former());
        database.transaction(connection -> {
            new Sql(connection).update("CREATE TABLE IF NOT EXISTS " + TABLE + " (path TEXT PRIMARY KEY)");
            for (Path path : Stream.concat(move.former().stream(), Stream.of(move.directory()))
                    .toList()) {
                new Sql(connection).update("INSERT OR IGNORE INTO " + TABLE + " VALUES (?)", path.toString());
            }
            return true;
        });
        relocator.relocate(move, metadataFiles, database);
        database.transaction(connection -> {
            moveColumn(connection, move, "iceberg_tables", "metadata_location");
            moveColumn(connection, move, "iceberg_tables", "previous_metadata_location");
            moveColumn(connection, move, "iceberg_namespace_properties", "property_value");
            new Sql(connection).update("DROP TABLE " + TABLE);
            return true;
        });
        LOG.info("Relocated {} tables", metadataFiles.size());
    }

    private boolean originalExists(DirectoryMove move) throws IOException {
        boolean exists = false;
        for (Path former : move.former()) {
            Path original = former.resolve(catalogFile.getFileName());
            if (Files.exists(original) && !DataDirectoryCheck.isSame(former, move.directory())) {
                if (Files.isSameFile(original, catalogFile)) {
                    throw Relocator.refusal(
                            move,
                            "its catalog is a link to %s. Put a copy of that file in its place".formatted(original));
                }
                exists = true;
            }
        }
        return exists;
    }

    private static boolean hasFolder(String location) {
        return Files.isDirectory(LocalFileIO.path(location.substring(0, location.lastIndexOf('/'))));
    }

    private static void moveColumn(Connection connection, DirectoryMove move, String table, String column)
            throws SQLException {
        for (String row : texts(
                connection, "SELECT rowid || ' ' || %s FROM %s WHERE %1$s IS NOT NULL".formatted(column, table))) {
            String[] idAndValue = row.split(" ", 2);
            if (move.changes(idAndValue[1])) {
                new Sql(connection)
                        .update(
                                "UPDATE %s SET %s = ? WHERE rowid = ?".formatted(table, column),
                                move.apply(idAndValue[1]),
                                idAndValue[0]);
            }
        }
    }

    private static List<String> texts(Connection connection, String query) throws SQLException {
        return new Sql(connection).query(query, row -> row.getString(1));
    }
}
