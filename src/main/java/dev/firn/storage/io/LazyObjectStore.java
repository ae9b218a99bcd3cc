package dev.firn.storage.io;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.StorageCredential;
import org.jspecify.annotations.Nullable;

/** The object store's client, made on first use so that a local warehouse never loads one. */
public final class LazyObjectStore {
    public static final String S3 = "org.apache.iceberg.aws.s3.S3FileIO";

    private static final Pattern S3_LOCATION = Pattern.compile("^s3[an]?://");
    // A REST catalog may suggest these. They would fall back on Hadoop's file systems, which Firn does not use.
    private static final Set<String> GENERIC =
            Set.of("org.apache.iceberg.hadoop.HadoopFileIO", "org.apache.iceberg.io.ResolvingFileIO");

    private final Map<String, String> properties;
    private final String implementation;
    private List<StorageCredential> credentials = List.of();
    private @Nullable FileIO io;

    public LazyObjectStore(Map<String, String> properties) {
        this.properties = properties;
        String named = properties.getOrDefault(CatalogProperties.FILE_IO_IMPL, S3);
        this.implementation = GENERIC.contains(named) ? S3 : named;
    }

    /** Rejects a location of a kind that no configured client serves. */
    public void requireReachable(String location) {
        if (implementation.equals(S3) && !S3_LOCATION.matcher(location).find()) {
            throw new IllegalArgumentException(
                    "Cannot reach %s: use a local path or s3://, or set firn.catalog.properties.io-impl"
                            .formatted(location));
        }
    }

    synchronized FileIO forLocation(String location) {
        requireReachable(location);
        if (io == null) {
            io = CatalogUtil.loadFileIO(implementation, properties, null, credentials);
        }
        return io;
    }

    synchronized void setCredentials(List<StorageCredential> vended) {
        credentials = List.copyOf(vended);
    }

    synchronized List<StorageCredential> credentials() {
        return credentials;
    }

    /** A later call opens a new client, as a REST catalog may close a table's FileIO while Firn still uses it. */
    synchronized void close() {
        if (io != null) {
            io.close();
            io = null;
        }
    }
}
