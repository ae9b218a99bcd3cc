package dev.firn.manual;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.PostgresServer;
import dev.firn.testing.RunningFirn;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.util.FileSystemUtils;
import tools.jackson.databind.JsonNode;

/** Runs the commands of docs/operate/backup.md against a Firn that is being written to. */
class BackupIT {
    private static final String PAGE =
            Page.read(Path.of("docs/operate/backup.md")).text();
    // The first commits for each request, and the others answer from the journal.
    private static final List<String> TABLES = List.of("shop.quiet", "shop.orders", "shop.mirror");
    private static final String JOURNAL = "firn.commit.interval=1h";
    private static final int LARGE_REQUEST = 33;
    private static final int LARGE_ROWS = 3000;
    private static final int MAX_REQUESTS = 2000;

    @TempDir
    private Path root;

    @Test
    void embeddedCatalogIsRestoredAtAnotherPath() throws IOException {
        Path data = root.resolve("data");
        int acknowledged;
        try (RunningFirn firn = new RunningFirn(data, JOURNAL)) {
            acknowledged = whileWriting(firn, () -> run("Back up the embedded catalog", "DATA=" + data));
        }
        FileSystemUtils.deleteRecursively(data);

        Path restored = root.resolve("restored");
        run("Restore the embedded catalog", "DATA=" + restored);

        try (RunningFirn firn = new RunningFirn(restored, JOURNAL, "firn.relocate=true")) {
            assertHolds(firn, acknowledged);
        }
        assertThat(data).doesNotExist();
    }

    @Test
    void postgresIsRestoredWithItsWarehouseOrByItself() throws IOException {
        Path warehouse = root.resolve("warehouse");
        try (PostgresServer postgres = new PostgresServer()) {
            String[] settings = Stream.concat(
                            postgres.catalogProperties(warehouse.toString()).entrySet().stream()
                                    .map(property -> "firn.catalog.properties." + property),
                            Stream.of(JOURNAL))
                    .toArray(String[]::new);
            String variables = "WAREHOUSE=%s PGHOST=127.0.0.1 PGPORT=%d PGUSER=%s PGPASSWORD=%s PGDATABASE=postgres"
                    .formatted(warehouse, postgres.port(), PostgresServer.USER, PostgresServer.PASSWORD);
            int acknowledged;
            try (RunningFirn firn = new RunningFirn(root.resolve("unused"), settings)) {
                acknowledged = whileWriting(firn, () -> run("Back up PostgreSQL", variables));
            }
            FileSystemUtils.deleteRecursively(warehouse);

            run("Restore PostgreSQL", variables);

            List<Long> latest;
            try (RunningFirn firn = new RunningFirn(root.resolve("unused"), settings)) {
                assertHolds(firn, acknowledged);
                json(send(firn, "shop.orders", MAX_REQUESTS), 200);
                latest = ids(firn, "shop.orders");
            }

            // The database alone goes back, and with it entries that the table has by now.
            run("Restore PostgreSQL", variables + " WAREHOUSE=" + root.resolve("spare"));

            try (RunningFirn firn = new RunningFirn(root.resolve("unused"), settings)) {
                new Terminal(firn).run(new Page.Example("sh", block("Restore one table's metadata"), null));
                assertThat(ids(firn, "shop.orders")).isEqualTo(latest);
            }
        }
    }

    /** Gives how many requests each table had acknowledged before the backup began. */
    private static int whileWriting(RunningFirn firn, Runnable backup) {
        json(firn.send("PUT", "/v1/tables/shop.quiet", "{\"properties\": {\"firn.commit.interval\": \"0s\"}}"), 201);
        json(
                firn.send(
                        "PUT",
                        "/v1/tables/shop.mirror",
                        "{\"key\": [\"id\"], \"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}"),
                201);
        AtomicInteger sent = new AtomicInteger();
        AtomicBoolean isDone = new AtomicBoolean();
        CompletableFuture<Void> writer = CompletableFuture.runAsync(() -> {
            for (; !isDone.get() && sent.get() < MAX_REQUESTS; sent.incrementAndGet()) {
                for (String table : TABLES) {
                    JsonNode reply = json(send(firn, table, sent.get()), 200);
                    if (sent.get() == LARGE_REQUEST) {
                        assertThat(reply.get("committed").asBoolean()).isEqualTo(table.equals("shop.quiet"));
                    }
                }
            }
        });
        try {
            await().atMost(Duration.ofMinutes(3)).until(() -> sent.get() > LARGE_REQUEST || writer.isDone());
            int acknowledged = sent.get();
            backup.run();
            return acknowledged;
        } finally {
            isDone.set(true);
            writer.join();
        }
    }

    private static void assertHolds(RunningFirn firn, int acknowledged) throws IOException {
        for (String table : TABLES) {
            List<Long> ids = ids(firn, table);
            assertThat(ids)
                    .hasSizeGreaterThanOrEqualTo(LARGE_ROWS + acknowledged)
                    .isEqualTo(LongStream.range(-LARGE_ROWS, ids.size() - LARGE_ROWS)
                            .boxed()
                            .toList());
            assertThat(json(firn.send("POST", "/v1/tables/" + table + "/verify", ""), 200)
                            .get("problems"))
                    .isEmpty();
            assertThat(json(send(firn, table, acknowledged - 1), 200)
                            .get("duplicate")
                            .asBoolean())
                    .isTrue();
        }
    }

    /** Each request has the row of its number. One also has all rows below 0, which makes it large enough to be staged. */
    private static HttpResponse<String> send(RunningFirn firn, String table, int number) {
        String rows = IntStream.concat(
                        IntStream.of(number), IntStream.range(number == LARGE_REQUEST ? -LARGE_ROWS : 0, 0))
                .mapToObj(id -> "{\"id\": %d, \"text\": \"%s\"}".formatted(id, "x".repeat(100)))
                .collect(Collectors.joining(",", "[", "]"));
        return firn.send("POST", "/v1/tables/" + table + "/records", rows, "Idempotency-Key", "request-" + number);
    }

    private static List<Long> ids(RunningFirn firn, String table) throws IOException {
        json(firn.send("POST", "/v1/tables/" + table + "/flush", ""), 200);
        List<Long> ids = new ArrayList<>();
        try (CloseableIterable<Record> rows =
                IcebergGenerics.read(firn.table(table)).build()) {
            rows.forEach(row -> ids.add((Long) row.getField("id")));
        }
        return ids.stream().sorted().toList();
    }

    /** Runs a section's commands, with these variables in place of those of its first line. */
    private void run(String section, String variables) {
        String commands = block(section).split("\n", 2)[1];
        ServerProcess.run(
                "bash", "-c", "export BACKUP=%s %s\n%s".formatted(root.resolve("backup"), variables, commands));
    }

    private static String block(String section) {
        return new Page(Path.of(section), PAGE.substring(PAGE.indexOf("\n## " + section + "\n"))).firstBlock("sh");
    }
}
