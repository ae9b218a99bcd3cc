package dev.firn.source.files;

import dev.firn.runtime.text.Excerpts;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.aws.s3.S3FileIO;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.services.s3.model.S3Exception;
import software.amazon.awssdk.services.s3.model.S3Object;

/** The objects in one folder of a bucket, or one object. It uses S3's own client, as Iceberg's listings have no ETags. */
final class S3Prefix implements FileStore {
    private static final Pattern LOCATION = Pattern.compile("(?s)s3[an]?://([\\w.-]+)(?:/(.*))?");

    private final S3FileIO io = new S3FileIO();
    private final String bucket;
    private final String prefix;

    S3Prefix(String location, Map<String, String> properties) {
        Matcher parts = partsOf(location);
        this.bucket = parts.group(1);
        this.prefix = Objects.requireNonNullElse(parts.group(2), "");
        io.initialize(properties);
    }

    static boolean isValid(String location) {
        return LOCATION.matcher(location).matches();
    }

    /** The name by which an object is known, whichever of S3's schemes a user has given. */
    static String locationOf(String location) {
        return "s3" + location.substring(location.indexOf(':'));
    }

    @Override
    public void list(Visitor visitor) {
        String folder = prefix.isEmpty() || prefix.endsWith("/") ? prefix : prefix + "/";
        try {
            for (S3Object object : io.client()
                    .listObjectsV2Paginator(request -> request.bucket(bucket).prefix(prefix))
                    .contents()) {
                String key = object.key();
                boolean isInside = key.startsWith(folder);
                if (!key.endsWith("/")
                        && (isInside || key.equals(prefix))
                        && visitor.wants(key.substring(isInside ? folder.length() : key.lastIndexOf('/') + 1))) {
                    String tag = object.eTag();
                    visitor.file(FoundFile.of(
                            "s3://" + bucket + "/" + key,
                            object.size(),
                            tag,
                            object.lastModified().toEpochMilli(),
                            (position, into, offset, length) -> read(key, tag, position, into, offset, length)));
                }
            }
        } catch (SdkException e) {
            throw new StoreUnavailableException(
                    "Cannot list s3://%s/%s%s: check the bucket, the store's address and the keys"
                            .formatted(
                                    bucket,
                                    prefix,
                                    e instanceof S3Exception refusal ? " (" + codeOf(refusal) + ")" : ""),
                    e);
        }
    }

    @Override
    public boolean showsUnfinishedFiles() {
        return false;
    }

    @Override
    public void close() {
        io.close();
    }

    private void read(String key, String tag, long position, byte[] into, int offset, int length) {
        try {
            // Unlike a stream, this is tried again if the connection breaks within the body.
            io.client()
                    .getObjectAsBytes(request -> request.bucket(bucket)
                            .key(key)
                            .ifMatch(tag)
                            .range("bytes=" + position + "-" + (position + length - 1)))
                    .asByteBuffer()
                    .get(into, offset, length);
        } catch (S3Exception e) {
            throw switch (e.statusCode()) {
                case 404, 412, 416 -> UnavailableFileException.changed();
                case 400, 403 ->
                    new UnavailableFileException(
                            "The store refuses to send it (%s): check its permissions, key and storage class"
                                    .formatted(codeOf(e)),
                            e);
                default -> cannotRead(key, e);
            };
        } catch (SdkException e) {
            throw cannotRead(key, e);
        }
    }

    private StoreUnavailableException cannotRead(String key, Exception cause) {
        return new StoreUnavailableException("Cannot read s3://%s/%s".formatted(bucket, key), cause);
    }

    private static String codeOf(S3Exception e) {
        return e.awsErrorDetails() == null || e.awsErrorDetails().errorCode() == null
                ? "status " + e.statusCode()
                : Excerpts.of(e.awsErrorDetails().errorCode());
    }

    private static Matcher partsOf(String location) {
        Matcher parts = LOCATION.matcher(location);
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    "Invalid location %s: write it as s3://bucket/prefix".formatted(location));
        }
        return parts;
    }
}
