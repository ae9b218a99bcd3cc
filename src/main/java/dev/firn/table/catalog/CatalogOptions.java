package dev.firn.table.catalog;

import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.io.LazyObjectStore;
import java.io.File;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.TableProperties;

/** The catalog properties with Firn's defaults filled in. They hold secrets, so only {@link #safeUri} may be shown. */
final class CatalogOptions {
    static final String SQLITE = "jdbc:sqlite:";
    static final String WAREHOUSE_FOLDER = "warehouse";

    private static final String TYPE = CatalogUtil.ICEBERG_CATALOG_TYPE;
    private static final Pattern USER_IN_URI = Pattern.compile("//[^?]*:[^?]*@");

    // An environment variable cannot spell a dash: S3_ACCESS_KEY_ID arrives as s3.access.key.id.
    private static final Map<String, String> DASHED = Stream.of(
                    "catalog-impl",
                    "io-impl",
                    "oauth2-server-uri",
                    "s3.access-key-id",
                    "s3.secret-access-key",
                    "s3.session-token",
                    "s3.path-style-access",
                    "jdbc.schema-version",
                    "header.X-Iceberg-Access-Delegation")
            .collect(Collectors.toMap(CatalogOptions::letters, name -> name));

    private final Map<String, String> properties = new HashMap<>();
    private final String type;

    CatalogOptions(CatalogSettings settings) {
        properties.putAll(normalized(settings.catalog().properties()));
        if (USER_IN_URI.matcher(uri()).find() && !uri().startsWith(SQLITE)) {
            throw new IllegalArgumentException("Invalid firn.catalog.properties.uri: take the user and password out of"
                    + " it, and set jdbc.user and jdbc.password, or credential");
        }
        type = properties.containsKey(CatalogProperties.CATALOG_IMPL)
                ? "custom"
                : properties
                        .getOrDefault(TYPE, uri().startsWith("http") ? "rest" : "jdbc")
                        .toLowerCase(Locale.ROOT);
        // Iceberg waits 2 to 20 s between tries, which would use up a request's time on one brief fault.
        properties.putIfAbsent("s3.retry.min-wait-ms", "100");
        properties.putIfAbsent("s3.retry.max-wait-ms", "2000");
        // Keep about a minute of a busy table's metadata files, as DuckDB reads the one that was current when its
        // transaction began. A JDBC catalog always has a journal, and so far fewer commits.
        properties.putIfAbsent(
                CatalogProperties.TABLE_DEFAULT_PREFIX + TableProperties.METADATA_PREVIOUS_VERSIONS_MAX,
                type.equals("jdbc") ? "50" : "300");
        switch (type) {
            case "jdbc" ->
                jdbcDefaults(Path.of(settings.dataDir()).toAbsolutePath().normalize());
            case "rest" -> restDefaults();
            case "glue", "custom" -> {
                if (LocalFileIO.isLocal(required(CatalogProperties.WAREHOUSE_LOCATION))) {
                    absoluteWarehouse();
                    properties.put(CatalogProperties.FILE_IO_IMPL, LocalFileIO.class.getName());
                }
                properties.putIfAbsent(CatalogProperties.FILE_IO_IMPL, LazyObjectStore.S3);
            }
            default ->
                throw new IllegalArgumentException(
                        "Invalid firn.catalog.properties.type '%s': use jdbc, rest or glue".formatted(type));
        }
    }

    /** The properties that have a value, under Iceberg's names. */
    static Map<String, String> normalized(Map<String, String> given) {
        Map<String, String> properties = new HashMap<>();
        given.forEach((key, value) -> {
            if (!value.isBlank()) {
                // A secret that is read from a file often ends with a line break.
                properties.put(DASHED.getOrDefault(letters(key), key), value.strip());
            }
        });
        return properties;
    }

    String type() {
        return type;
    }

    Map<String, String> properties() {
        return properties;
    }

    /** Where a JDBC catalog puts new tables. */
    String warehouse() {
        return required(CatalogProperties.WAREHOUSE_LOCATION);
    }

    String uri() {
        return properties.getOrDefault(CatalogProperties.URI, "");
    }

    /** The URI without its parameters, one of which may be a password. */
    String safeUri() {
        return uri().replaceFirst("(?s)[?;].*", "");
    }

    private void jdbcDefaults(Path dataDir) {
        // As a URI, because the driver would read a ? in a plain path as the start of its parameters.
        properties.putIfAbsent(
                CatalogProperties.URI, SQLITE + dataDir.resolve("catalog.db").toUri());
        if (!uri().startsWith("jdbc:")) {
            throw new IllegalArgumentException(
                    "Invalid firn.catalog.properties.uri '%s': write it as jdbc:postgresql://host:5432/database"
                            .formatted(safeUri()));
        }
        if (uri().startsWith(SQLITE)) {
            properties.putIfAbsent(
                    CatalogProperties.WAREHOUSE_LOCATION,
                    dataDir.resolve(WAREHOUSE_FOLDER).toString());
            properties.putIfAbsent("jdbc.schema-version", "V1");
        }
        if (LocalFileIO.isLocal(required(CatalogProperties.WAREHOUSE_LOCATION))) {
            absoluteWarehouse();
        } else {
            new LazyObjectStore(properties).requireReachable(required(CatalogProperties.WAREHOUSE_LOCATION));
        }
    }

    private void restDefaults() {
        required(CatalogProperties.URI);
        properties.putIfAbsent("rest.client.connection-timeout-ms", "5000");
        properties.putIfAbsent("rest.client.socket-timeout-ms", "20000");
        // The fewest retries that Iceberg's client allows. Firn retries commits itself, within its own deadline.
        properties.putIfAbsent("rest.client.max-retries", "1");
    }

    /**
     * Makes the warehouse's path absolute, as tables store it, and other engines read them from other working
     * directories.
     */
    private void absoluteWarehouse() {
        String path = LocalFileIO.path(required(CatalogProperties.WAREHOUSE_LOCATION))
                .normalize()
                .toString()
                .replace(File.separatorChar, '/');
        properties.put(CatalogProperties.WAREHOUSE_LOCATION, (path.startsWith("/") ? "file://" : "file:///") + path);
    }

    private String required(String key) {
        String value = properties.get(key);
        if (value == null) {
            throw new IllegalArgumentException(
                    "Cannot open a %s catalog without firn.catalog.properties.%s: set it".formatted(type, key));
        }
        return value;
    }

    private static String letters(String key) {
        return key.toLowerCase(Locale.ROOT).replaceAll("[._-]", "");
    }
}
