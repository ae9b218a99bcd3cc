package dev.firn.table.catalog;

import dev.firn.storage.durability.LocalFileIO;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Refuses an embedded catalog that was copied or moved. Tables hold absolute paths, so Firn on a copy would write and
 * delete the files of the original. Directories are compared as files, so another spelling of a path is no other place.
 */
final class DataDirectoryCheck {
    private static final String TABLE = "firn_data_directory";
    private static final String VERSION = "1";

    /** Where the catalog last ran, as it was spelt and with its links resolved. */
    private record Home(String path, String realPath) {}

    private final JdbcCatalogClient catalog;
    private final Path catalogFile;
    private final Path directory;

    DataDirectoryCheck(JdbcCatalogClient catalog, Path directory, Path catalogFile) {
        this.catalog = catalog;
        this.directory = directory;
        this.catalogFile = catalogFile;
    }

    /**
     * Records the directory as the catalog's own. If the tables belong to another, they are relocated first.
     *
     * @param warehouse where new tables go
     * @throws MovedDataDirectoryException if they belong to another, and are not to be relocated or cannot be
     */
    void run(Optional<Relocator> relocator, String warehouse) throws IOException {
        Collection<String> metadataFiles = catalog.metadataLocations();
        Home here = new Home(directory.toString(), directory.toRealPath().toString());
        Optional<Home> recorded = recorded();
        CatalogRelocation relocation = new CatalogRelocation(catalog.database(), catalogFile);
        Set<Path> former = new LinkedHashSet<>(relocation.unfinished());
        if (!former.isEmpty() && relocator.isEmpty()) {
            throw new MovedDataDirectoryException(
                    "Cannot start in %s (firn.data-dir): its relocation was interrupted. Start with firn.relocate=true to finish it"
                            .formatted(directory));
        }
        for (String location : metadataFiles) {
            if (LocalFileIO.isLocal(location)) {
                otherDirectory(LocalFileIO.path(location)).ifPresent(former::add);
            }
        }
        // If the warehouse is outside the data directory, the tables' paths are the same for the original catalog and
        // its copy. Only the recorded directory tells the two apart.
        if (recorded.isPresent()
                && !isHere(recorded.get())
                && !metadataFiles.stream().allMatch(this::isInside)) {
            former.add(Path.of(recorded.get().path()));
            former.add(Path.of(recorded.get().realPath()));
        }
        if (!former.isEmpty()) {
            relocation.run(
                    relocator.orElseThrow(() -> new MovedDataDirectoryException(
                            directory, former.iterator().next())),
                    new DirectoryMove(former, directory),
                    metadataFiles,
                    warehouse);
        }
        if (!recorded.equals(Optional.of(here))) {
            catalog.database()
                    .write(
                            "INSERT OR REPLACE INTO " + TABLE + " VALUES (1, ?, ?, ?)",
                            VERSION,
                            here.path(),
                            here.realPath());
        }
    }

    /**
     * The data directory in which a table's metadata file lies, if this one is a copy of that. This works without a
     * recorded directory, which earlier releases did not write.
     */
    private Optional<Path> otherDirectory(Path metadataFile) throws IOException {
        Path folder = Objects.requireNonNull(metadataFile.getParent());
        for (Path above = folder; above != null; above = above.getParent()) {
            Path twin = directory.resolve(above.relativize(folder));
            boolean hasOwnCopy = Files.exists(twin.resolve(metadataFile.getFileName())) && !isSame(twin, folder);
            Path otherCatalog = above.resolve(catalogFile.getFileName());
            boolean isInOthersWarehouse = metadataFile.startsWith(above.resolve(CatalogOptions.WAREHOUSE_FOLDER))
                    && Files.exists(otherCatalog)
                    && !isSame(otherCatalog, catalogFile);
            if (hasOwnCopy || isInOthersWarehouse) {
                return Optional.of(above);
            }
        }
        return Optional.empty();
    }

    private boolean isHere(Home home) throws IOException {
        return isSame(Path.of(home.path()), directory) || isSame(Path.of(home.realPath()), directory);
    }

    private boolean isInside(String location) {
        return LocalFileIO.isLocal(location) && LocalFileIO.path(location).startsWith(directory);
    }

    private Optional<Home> recorded() {
        return catalog.database().read(connection -> {
            try (Statement statement = connection.createStatement()) {
                statement.execute(
                        "CREATE TABLE IF NOT EXISTS " + TABLE
                                + " (id INTEGER PRIMARY KEY, version INTEGER NOT NULL, path TEXT NOT NULL, real_path TEXT NOT NULL)");
                try (ResultSet row = statement.executeQuery("SELECT * FROM " + TABLE)) {
                    if (!row.next()) {
                        return Optional.empty();
                    }
                    if (!row.getString("version").equals(VERSION)) {
                        throw new IllegalStateException("Cannot read %s of version %s: run the Firn that wrote it"
                                .formatted(TABLE, row.getString("version")));
                    }
                    return Optional.of(new Home(row.getString("path"), row.getString("real_path")));
                }
            }
        });
    }

    static boolean isSame(Path one, Path other) throws IOException {
        return Files.exists(one) && Files.exists(other) && Files.isSameFile(one, other);
    }
}
