package dev.firn.source.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.testing.S3Server;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.aws.s3.S3FileIO;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.core.sync.RequestBody;

/** Files in MinIO. */
class BucketFilesIT extends FileFixture {
    private static S3Server s3;
    private static Map<String, String> properties;
    private static final S3FileIO BUCKET = new S3FileIO();

    @BeforeAll
    static void startStore(@TempDir Path objects) {
        s3 = new S3Server(objects);
        properties = s3.under(Map.of());
        BUCKET.initialize(properties);
    }

    @AfterAll
    static void stopStore() {
        BUCKET.close();
        s3.close();
    }

    @Test
    void objectsUnderThePrefixLandOnce() throws IOException {
        put("logs/2026/b é+%.ndjson.gz", gzip(lines(100, 400)));
        put("logs/2026/", new byte[0]);
        put("logs-old/a.ndjson", lines(900, 901).getBytes(UTF_8));
        start("s3://lake/logs").storeFirst(2);
        Running restarted = start("s3a://lake/logs/").catchUp();

        put("logs/2025/a.ndjson", lines(0, 100).getBytes(UTF_8));
        int reads = restarted.reads;
        restarted.after(INTERVAL);

        assertThat(ids()).isEqualTo(range(0, 400));
        assertThat(restarted.reads).isEqualTo(reads + 1);
        assertThat(restarted.source.problems()).isNull();
    }

    @Test
    void objectThatIsReplacedWhileItIsReadGivesNoRowOfTheOtherVersion() {
        put("replaced/a.ndjson", lines(1_000_000, 1_300_000).getBytes(UTF_8));
        Running route = new Running(one, route("s3://lake/replaced", null, properties), FileShare.ALL, 100_000);
        route.storeFirst(1);
        put("replaced/a.ndjson", lines(2_000_000, 2_300_000).getBytes(UTF_8));

        route.store(100);
        assertThat(route.source.problems()).contains("changed or removed while");

        assertThat(start("s3://lake/replaced").catchUp().source.problems()).contains("no longer the same");
        List<Object> ids = ids();
        assertThat(ids).hasSizeLessThan(300_000).isEqualTo(range(1_000_000, 1_000_000 + ids.size()));
    }

    @Test
    void bucketThatIsMissingIsNamed() {
        assertThatThrownBy(() -> start("s3://absent/logs").source.locate().join())
                .hasMessageContaining("Cannot list s3://absent/logs (NoSuchBucket)");
    }

    private Running start(String location) {
        return new Running(one, route(location, null, properties), FileShare.ALL, 500);
    }

    private static void put(String key, byte[] bytes) {
        BUCKET.client().putObject(request -> request.bucket("lake").key(key), RequestBody.fromBytes(bytes));
    }
}
