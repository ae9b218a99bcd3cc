package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.FirnProcess;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Requests that take far more memory than their size, under the collector that the JVM picks in a small pod. */
class ExpandingRequestsIT {
    private FirnProcess firn;

    @BeforeEach
    void start(@TempDir Path directory) {
        firn = new FirnProcess(directory, "firn.commit.timeout=40s")
                .javaOptions("-Xmx256m", "-XX:+UseSerialGC", "-XX:+ExitOnOutOfMemoryError")
                .start();
    }

    @AfterEach
    void stillTakesRecords() {
        try (FirnProcess process = firn) {
            json(process.post("web.clicks", "{\"id\": 1}"), 200);
        }
    }

    @Test
    void rowForEachOfManyWideTables() {
        String columns =
                IntStream.range(0, 1000).mapToObj(i -> ",\"c" + i + "\":1").collect(Collectors.joining());
        String body = IntStream.range(0, 900)
                .mapToObj(table -> "{\"e\":" + table + columns + "}")
                .collect(Collectors.joining("\n"));

        HttpResponse<String> reply = firn.send("POST", "/v1/tables/web.wide/records?route-by=e", body);

        // Whether all tables are written in time depends on the machine.
        assertThat(reply.statusCode()).isIn(200, 503);
        assertThat(firn.metric("firn_records_total")).isPositive();
    }

    @Test
    void millionsOfRowsInOneColumn() {
        json(postCsv("web.flags", "1\n".repeat(9_000_000)), 413);
    }

    @Test
    void millionsOfRowsThatAlternateBetweenPartitions() {
        json(
                firn.send(
                        "PUT",
                        "/v1/tables/web.sides",
                        "{\"columns\": [{\"name\": \"n\", \"type\": \"int\"}], \"partitionBy\": [\"n\"]}",
                        "Content-Type",
                        "application/json"),
                201);

        json(postCsv("web.sides", "1\n2\n".repeat(2_200_000)), 413);
    }

    private HttpResponse<String> postCsv(String table, String rows) {
        return firn.send("POST", "/v1/tables/" + table + "/records", "n\n" + rows, "Content-Type", "text/csv");
    }
}
