package dev.firn;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.RunningFirn;
import dev.firn.testing.StoredRows;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command and the routes together, as docs/guides/files.md describes them. */
class LoadCommandIT {
    private final ByteArrayOutputStream printed = new ByteArrayOutputStream();

    @TempDir
    Path folder;

    @Test
    void loadIsSafeToRepeatAndARouteGoesOnFromIt() throws IOException {
        Path orders = Files.writeString(folder.resolve("orders.csv"), "id,item\n1,tea\n2,too,many\n3,milk\n");
        Path broken = Files.writeString(folder.resolve("broken.json"), "[{\"id\": 4}\n");

        assertThat(load(folder.toString(), "shop.orders")).isEqualTo(LoadCommand.NOT_ALL_LOADED);
        assertThat(printed.toString(UTF_8))
                .contains("1 of 2 files", "with 2 new rows", "1 bad record", "broken.json: Invalid JSON");

        Files.writeString(broken, "[{\"id\": 4}]\n");
        assertThat(load(folder.toString(), "shop.orders")).isEqualTo(LoadCommand.LOADED);
        assertThat(printed.toString(UTF_8)).contains("2 of 2 files", "with 1 new rows");

        Files.writeString(orders, "5,rice\n", StandardOpenOption.APPEND);
        try (RunningFirn firn = new RunningFirn(
                folder.resolve("data"),
                "firn.files.routes[0].location=" + folder,
                "firn.files.routes[0].table=shop.orders",
                "firn.files.routes[0].interval=100ms",
                "firn.files.routes[0].quiet-time=0")) {
            await().untilAsserted(
                            () -> assertThat(firn.send("GET", "/v1/routes", "").body())
                                    .contains("orders.csv: It has changed", "\"files\":1", "\"totalFiles\":2"));
            assertThat(firn.send("GET", "/actuator/prometheus", "").body())
                    .containsPattern("firn_source_failed_files\\{.*} 1.0")
                    .containsPattern("firn_source_total_files\\{.*} 2.0");
            assertThat(firn.send("DELETE", "/v1/tables/shop.orders", "").statusCode())
                    .isEqualTo(409);
            assertThat(retry(firn, "{\"file\": \"orders.csv\"}")).isEqualTo(400);
            assertThat(retry(firn, "{\"fromStart\": true}")).isEqualTo(400);

            assertThat(retry(firn, "{\"file\": \"%s\"}".formatted(orders.toRealPath())))
                    .isEqualTo(200);

            await().untilAsserted(() -> assertThat(StoredRows.of(firn.table("shop.orders")))
                    .extracting(row -> row.getField("id"))
                    .containsExactlyInAnyOrder(1L, 3L, 4L, 5L));
        }
    }

    @Test
    void wrongArgumentsStartNothing() {
        assertThat(load("orders.csv")).isEqualTo(LoadCommand.INVALID);
        assertThat(load("orders.csv", "shop.orders", "--fromat=csv")).isEqualTo(LoadCommand.INVALID);
        assertThat(load("orders.csv", "shop.orders", "--format=xlsx")).isEqualTo(LoadCommand.INVALID);

        assertThat(printed.toString(UTF_8)).contains("Invalid format 'xlsx'", "Usage:");
        assertThat(folder).isEmptyDirectory();
    }

    private static int retry(RunningFirn firn, String body) {
        return firn.send("POST", "/v1/tables/shop.orders/files/retry", body).statusCode();
    }

    /** The data directory lies within the folder, as it does by default for the location ".". */
    private int load(String... arguments) {
        printed.reset();
        return LoadCommand.run(
                Stream.concat(
                                Stream.of(arguments),
                                Stream.of("--quiet-time=0", "--firn.data-dir=" + folder.resolve("data")))
                        .toArray(String[]::new),
                new PrintStream(printed, true, UTF_8));
    }
}
