package dev.firn.table.catalog;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.io.FileIOFactory;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.sql.Statement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.jdbc.UncheckedSQLException;

/** A JDBC catalog, in which Firn writes metadata.json and moves the pointer itself. */
final class JdbcTableCatalog extends BaseTableCatalog {
    private static final int SETUP_ATTEMPTS = 3;

    private final JdbcCatalogClient pointers;
    private final FileIOFactory ioFactory;
    private final FileIO io;
    private final FirnJdbcCatalog catalog;
    private final CatalogNotes notes;

    private JdbcTableCatalog(JdbcCatalogClient pointers, FileIOFactory ioFactory, FileIO io) {
        this.pointers = pointers;
        this.ioFactory = ioFactory;
        this.io = io;
        this.notes = pointers.notes();
        this.catalog = new FirnJdbcCatalog(pointers, io);
    }

    static JdbcTableCatalog connect(
            String name, CatalogOptions options, FileIOFactory ioFactory, Optional<Relocator> relocator)
            throws IOException {
        Optional<Path> file = sqliteFile(options);
        Optional<Path> home = file.map(Path::getParent);
        if (home.isPresent()) {
            ioFactory.durability().makeDurable(home.get());
        }
        NonRetryingClientPool database = new NonRetryingClientPool(options);
        try {
            JdbcTableCatalog store = new JdbcTableCatalog(
                    new JdbcCatalogClient(database, name), ioFactory, ioFactory.catalogIo(options.properties()));
            store.setUp(name, options);
            if (home.isPresent()) {
                new DataDirectoryCheck(store.pointers, home.get(), file.orElseThrow())
                        .run(relocator, options.warehouse());
                // A killed process may have left a commit in SQLite's write-ahead log that is visible but not yet
                // synced. A checkpoint syncs it before anything builds on it.
                database.read(connection -> {
                    try (Statement statement = connection.createStatement()) {
                        return statement.execute("PRAGMA wal_checkpoint(PASSIVE)");
                    }
                });
                ioFactory.durability().makeDurable(home.get());
            }
            return store;
        } catch (IOException | RuntimeException e) {
            database.close();
            throw e;
        }
    }

    @Override
    public Optional<SqlDatabase> database() {
        return Optional.of(pointers.database());
    }

    @Override
    public Catalog catalog() {
        return catalog;
    }

    @Override
    public Optional<TablePointer> open(TableName name) {
        return JdbcTablePointer.open(name, pointers, ioFactory, io);
    }

    @Override
    public Optional<Pointer> pointer(TableName name) {
        return pointers.read(name).map(location -> new Pointer(location, io));
    }

    @Override
    public void repoint(TableName name, String from, String to) {
        pointers.swap(name, from, to);
    }

    @Override
    public List<TableName> list() {
        return pointers.list();
    }

    @Override
    public Map<TableName, Optional<String>> listWithLocations() {
        Map<TableName, Optional<String>> tables = new TreeMap<>();
        pointers.all().forEach((name, location) -> tables.put(name, Optional.ofNullable(location)));
        return tables;
    }

    @Override
    public CatalogNotes notes() {
        return notes;
    }

    /** Processes that start together race to create and upgrade the schema. The loser finds it done the next time. */
    private void setUp(String name, CatalogOptions options) {
        Map<String, String> properties = new HashMap<>(options.properties());
        properties.put(CatalogProperties.URI, options.safeUri());
        for (int attempt = 1; ; attempt++) {
            try {
                catalog.initialize(name, properties);
                return;
            } catch (UncheckedSQLException e) {
                if (attempt == SETUP_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    private static Optional<Path> sqliteFile(CatalogOptions options) {
        if (!options.uri().startsWith(CatalogOptions.SQLITE)) {
            return Optional.empty();
        }
        String file = options.uri().substring(CatalogOptions.SQLITE.length()).replaceFirst("\\?.*", "");
        return Optional.of(file.startsWith("file:/") ? Path.of(URI.create(file)) : LocalFileIO.path(file));
    }
}
