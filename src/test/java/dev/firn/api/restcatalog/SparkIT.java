package dev.firn.api.restcatalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.ServerProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A real Spark uses a busy table through {@code /iceberg}, at Firn's default pace. Its steps are in spark/busy_table.py. */
class SparkIT {
    @TempDir
    Path directory;

    @Test
    void streamResumesTimeTravelWorksAndMergeLands() {
        JsonNode seen;
        try (FirnProcess firn = new FirnProcess(directory.resolve("data"), "firn.rest-catalog.writable=true")
                .environment("FIRN_COMMIT_INTERVAL", "1m")
                .start()) {
            seen = runSpark(firn);
        }

        assertFirstIds(
                seen,
                "streamed",
                seen.get("repliesBeforeResume").asInt(),
                seen.get("replies").asInt());
        // The client may have had one more record under way.
        assertFirstIds(
                seen,
                "atSnapshot",
                seen.get("repliesBeforeSnapshot").asInt(),
                seen.get("repliesAfterSnapshot").asInt() + 1);
        assertFirstIds(seen, "merged", 3, 3);
        assertFirstIds(
                seen, "all", seen.get("replies").asInt(), seen.get("replies").asInt());
    }

    /** The sorted ids under this name count up from 0, with no gap and no repeat. */
    private static void assertFirstIds(JsonNode seen, String name, int atLeast, int atMost) {
        List<Integer> ids = seen.get(name).valueStream().map(JsonNode::asInt).toList();
        assertThat(ids)
                .as(name)
                .hasSizeBetween(atLeast, atMost)
                .isEqualTo(IntStream.range(0, ids.size()).boxed().toList());
    }

    private JsonNode runSpark(FirnProcess firn) {
        List<String> command = List.of(
                System.getenv().getOrDefault("FIRN_PYTHON", "python3"),
                "src/test/resources/spark/busy_table.py",
                String.valueOf(firn.uri("").getPort()),
                directory.toString(),
                Objects.requireNonNull(
                        System.getenv("FIRN_ICEBERG_SPARK_JAR"),
                        "Cannot find Iceberg's Spark runtime: set FIRN_ICEBERG_SPARK_JAR as .ci/run does"));
        Map<String, String> environment = Map.of(
                "JAVA_HOME", System.getProperty("java.home"),
                "SPARK_LOCAL_IP", "127.0.0.1",
                "SPARK_LOCAL_DIRS", directory.toString(),
                "PYSPARK_PYTHON", command.get(0));
        try (ServerProcess spark = new ServerProcess(command, environment, ServerProcess.temporaryLog())) {
            await().atMost(Duration.ofMinutes(8))
                    .until(() -> ProcessHandle.of(spark.pid()).isEmpty());
            assertThat(spark.awaitExit()).as(spark.log()).isZero();
        }
        return JsonMapper.shared().readTree(directory.resolve("seen.json"));
    }
}
