package dev.firn.testing;

import java.net.URI;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;

/** MinIO on loopback, from the {@code minio} on PATH, with one bucket. */
public final class S3Server implements AutoCloseable {
    public static final String WAREHOUSE = "s3://lake/warehouse";
    public static final String ACCESS_KEY = "firn-test";
    public static final String SECRET_KEY = "s3-secret-41d7";

    private final int port = ServerProcess.freePort();
    private final Path log = ServerProcess.temporaryLog();
    private final Path directory;
    private ServerProcess process;

    /** Starts a server that keeps its objects in this directory. */
    public S3Server(Path directory) {
        this.directory = directory;
        start();
    }

    public int port() {
        return port;
    }

    /** The catalog properties that find the store, without its keys. */
    public Map<String, String> addressProperties() {
        return Map.of(
                "s3.endpoint",
                "http://127.0.0.1:" + port,
                "s3.path-style-access",
                "true",
                "client.region",
                "us-east-1");
    }

    public static Map<String, String> keyProperties() {
        return Map.of("s3.access-key-id", ACCESS_KEY, "s3.secret-access-key", SECRET_KEY);
    }

    /** A catalog's properties, with its warehouse in this store. */
    public Map<String, String> under(Map<String, String> catalog) {
        Map<String, String> properties = new HashMap<>(catalog);
        properties.put("warehouse", WAREHOUSE);
        properties.putAll(addressProperties());
        properties.putAll(keyProperties());
        return properties;
    }

    /** Starts the server again after {@link #close}, and waits until it serves the bucket. */
    public void start() {
        process = new ServerProcess(
                List.of(
                        "minio",
                        "server",
                        "--address=127.0.0.1:" + port,
                        "--certs-dir=" + directory.resolve("certs"),
                        directory.resolve("objects").toString()),
                Map.of(
                        "MINIO_ROOT_USER",
                        ACCESS_KEY,
                        "MINIO_ROOT_PASSWORD",
                        SECRET_KEY,
                        "MINIO_UPDATE",
                        "off",
                        "MINIO_CALLHOME_ENABLE",
                        "off",
                        "MINIO_BROWSER",
                        "off"),
                log);
        try (S3Client client = S3Client.builder()
                .endpointOverride(URI.create("http://127.0.0.1:" + port))
                .region(Region.US_EAST_1)
                .forcePathStyle(true)
                .credentialsProvider(
                        StaticCredentialsProvider.create(AwsBasicCredentials.create(ACCESS_KEY, SECRET_KEY)))
                .build()) {
            process.awaitReady(() -> {
                if (client.listBuckets().buckets().isEmpty()) {
                    client.createBucket(
                            bucket -> bucket.bucket(URI.create(WAREHOUSE).getHost()));
                }
                return true;
            });
        }
    }

    /** Sends SIGKILL. */
    @Override
    public void close() {
        process.close();
    }
}
