package dev.firn.api.restcatalog;

import static dev.firn.testing.RunningFirn.json;

import dev.firn.storage.durability.DurabilityService;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.catalog.BaseTableCatalog;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.RunningFirn;
import dev.firn.testing.StoredRows;
import dev.firn.testing.WatchedDisk;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** A Firn whose REST catalog takes writes, and Iceberg's own client as the engine. Each test has tables of its own. */
abstract class WritableCatalogFixture {
    static final String ADMIN = "admin-0123456789abcdef";
    static final String TEAM = "team-0123456789abcdef";
    static final String PRODUCER = "producer-0123456789abcdef";
    static final String ORDERS = "orders-0123456789abcdef";
    static final String DAYS = "days-0123456789abcdef";
    static final Schema SCHEMA = new Schema(Types.NestedField.optional(1, "id", Types.LongType.get()));
    static final WatchedDisk DISK = new WatchedDisk();

    @TempDir
    static Path directory;

    static RunningFirn firn;
    static FaultyCatalog faulty;
    static RESTCatalog engine;

    @BeforeAll
    static void start() {
        firn = new RunningFirn(
                directory,
                beans -> {
                    beans.registerBean(
                            "watched",
                            DurabilityService.class,
                            () -> new DurabilityService(new SimpleMeterRegistry(), DISK),
                            bean -> bean.setPrimary(true));
                    beans.registerBean(
                            FaultyCatalog.class,
                            () -> new FaultyCatalog(beans.getBean(BaseTableCatalog.class)),
                            bean -> bean.setPrimary(true));
                },
                "firn.rest-catalog.writable=true",
                "firn.commit.min-interval=0ms",
                "logging.level.dev.firn.model.table=warn",
                "firn.auth.tokens[0].token=" + ADMIN,
                "firn.auth.tokens[0].tables=*",
                "firn.auth.tokens[0].scopes=read,write,admin",
                "firn.auth.tokens[1].token=" + TEAM,
                "firn.auth.tokens[1].tables=web.team*",
                "firn.auth.tokens[1].scopes=read,admin",
                "firn.auth.tokens[2].token=" + PRODUCER,
                "firn.auth.tokens[2].tables=*",
                "firn.auth.tokens[2].scopes=read,write",
                "firn.auth.tokens[3].token=" + ORDERS,
                "firn.auth.tokens[3].tables=app.orders",
                "firn.auth.tokens[3].scopes=read",
                "firn.auth.tokens[4].token=" + DAYS,
                "firn.auth.tokens[4].tables=app.orders_*",
                "firn.auth.tokens[4].scopes=read");
        faulty = firn.bean(FaultyCatalog.class);
        engine = client(ADMIN);
        post("web.secret", "{\"id\": 42}");
    }

    @AfterAll
    static void stop() throws IOException {
        engine.close();
        firn.close();
    }

    @AfterEach
    void heal() {
        faulty.inject(FaultyCatalog.NONE);
        DISK.heal();
    }

    static DataFile write(Table table, long id) throws IOException {
        DataWriter<Record> writer = Parquet.writeData(table.io()
                        .newOutputFile(table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet")))
                .forTable(table)
                .createWriterFunc(GenericParquetWriter::create)
                .build();
        try (writer) {
            writer.write(GenericRecord.create(table.schema()).copy("id", id));
        }
        return writer.toDataFile();
    }

    static List<Object> ids(String table) {
        return StoredRows.of(firn.table(table)).stream()
                .map(row -> row.getField("id"))
                .toList();
    }

    static JsonNode post(String table, String records, String... headers) {
        String[] all = Stream.concat(Stream.of("Authorization", "Bearer " + ADMIN), Stream.of(headers))
                .toArray(String[]::new);
        return json(firn.send("POST", "/v1/tables/" + table + "/records", records, all), 200);
    }

    static HttpResponse<String> send(String method, String path, String body) {
        return firn.send(method, path, body, "Authorization", "Bearer " + ADMIN);
    }

    static RESTCatalog client(String token) {
        RESTCatalog catalog = new RESTCatalog();
        catalog.initialize(
                "firn",
                Map.of(
                        "uri",
                        firn.uri("/iceberg").toString(),
                        "header.Authorization",
                        "Bearer " + token,
                        "io-impl",
                        LocalFileIO.class.getName(),
                        "table-default.commit.retry.num-retries",
                        "1"));
        return catalog;
    }
}
