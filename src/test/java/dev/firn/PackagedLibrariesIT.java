package dev.firn;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.firn.model.table.TableName;
import dev.firn.testing.Batches;
import dev.firn.testing.Deletes;
import dev.firn.testing.FirnProcess;
import dev.firn.testing.StoredRows;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipInputStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.Variants;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** pom.xml excludes some libraries that others depend on. These are the paths of the packaged jar that might miss them. */
class PackagedLibrariesIT {
    private static final Path JAR = Path.of("target", "firn.jar");
    private static final Schema IDS = new Schema(Types.NestedField.optional(1, "id", Types.LongType.get()));
    private static final Schema VARIANTS = new Schema(Types.NestedField.optional(1, "v", Types.VariantType.get()));

    private static TestCatalog store;
    private static FirnProcess firn;

    @BeforeAll
    static void start(@TempDir Path directory) {
        store = new TestCatalog(directory);
        firn = new FirnProcess(directory, "firn.maintenance.interval=24h").start();
    }

    @AfterAll
    static void stop() {
        firn.close();
        store.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"uncompressed", "snappy", "gzip", "zstd", "lz4", "lz4_raw"})
    void shreddedVariantsAreShownAndCompacted(String codec) throws IOException {
        String name = "shredded." + codec;
        Table table = create(name, VARIANTS, Map.of("format-version", "3", "write.parquet.compression-codec", codec));
        for (int value = 0; value < 2; value++) {
            append(
                    table,
                    Parquet.writeData(table.io()
                                    .newOutputFile(
                                            table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet")))
                            .forTable(table)
                            .variantShreddingFunc(
                                    (id, field) -> org.apache.parquet.schema.Types.optional(PrimitiveTypeName.INT32)
                                            .named("typed_value"))
                            .createWriterFunc(GenericParquetWriter::create)
                            .build(),
                    Variant.of(Variants.emptyMetadata(), Variants.of(value)));
        }

        assertThat(firn.get("/v1/tables/" + name + "/records").body())
                .as(firn::log)
                .contains("{\"v\":0}", "{\"v\":1}");
        assertThat(compact(name))
                .<Object>extracting(
                        row -> ((Variant) row.get(0)).value().asPrimitive().get())
                .containsExactlyInAnyOrder(0, 1);
    }

    @ParameterizedTest
    @CsvSource({"AVRO, gzip", "AVRO, snappy", "AVRO, zstd", "PARQUET, gzip", "PARQUET, snappy", "PARQUET, lz4"})
    void filesAndDeletesOfAnotherEngineAreCompacted(FileFormat format, String codec) throws IOException {
        String name = format + "." + codec;
        Table table = create(
                name,
                IDS,
                Map.of(
                        "format-version",
                        "2",
                        "write.format.default",
                        format.name(),
                        "write.avro.compression-codec",
                        format == FileFormat.AVRO ? codec : "gzip",
                        "write.parquet.compression-codec",
                        codec,
                        "write.parquet.bloom-filter-enabled.column.id",
                        "true"));
        DataFile first = append(table, writerOf(table), 1L, 2L);
        append(table, writerOf(table), 3L, 4L);
        Deletes.position(table, first, 0);
        Deletes.where(table, "id", 4L);
        assertThat(firn.post(name, "{\"id\": 5}").statusCode()).as(firn::log).isEqualTo(200);

        assertThat(compact(name)).extracting(row -> row.get(0)).containsExactlyInAnyOrder(2L, 3L, 5L);
    }

    @Test
    void routesAreDescribed() {
        assertThat(firn.get("/v3/api-docs").body()).as(firn::log).contains("/v1/tables/{table}/records");
    }

    @Test
    void glueIsAskedWithAnAssumedRole(@TempDir Path directory) throws IOException {
        List<String> signatures = new CopyOnWriteArrayList<>();
        HttpServer aws = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        aws.createContext("/", exchange -> {
            boolean glue = exchange.getRequestHeaders().containsKey("X-Amz-Target");
            signatures.add(exchange.getRequestHeaders().getFirst("Authorization"));
            byte[] body = (glue ? "{\"DatabaseList\": []}" : """
                    <AssumeRoleResponse><AssumeRoleResult><Credentials>
                    <AccessKeyId>role</AccessKeyId><SecretAccessKey>key</SecretAccessKey>
                    <SessionToken>token</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>
                    </Credentials></AssumeRoleResult></AssumeRoleResponse>""").getBytes(UTF_8);
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        aws.start();
        try (FirnProcess onGlue = new FirnProcess(directory)
                .environment(
                        "AWS_ENDPOINT_URL",
                        "http://127.0.0.1:" + aws.getAddress().getPort())
                .environment("AWS_REGION", "us-east-1")
                .environment("AWS_ACCESS_KEY_ID", "user")
                .environment("AWS_SECRET_ACCESS_KEY", "key")
                .catalog(Map.of(
                        "type", "glue",
                        "warehouse", directory.toString(),
                        "client.factory", "org.apache.iceberg.aws.AssumeRoleAwsClientFactory",
                        "client.assume-role.arn", "arn:aws:iam::123456789012:role/firn",
                        "client.assume-role.region", "us-east-1"))
                .start()) {
            assertThat(onGlue.get("/v1/tables").statusCode()).as(onGlue::log).isEqualTo(200);
            assertThat(signatures).anyMatch(signature -> signature.matches(".*Credential=role/.*/glue/.*"));
        } finally {
            aws.stop(0);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "Linux/x86_64, linux/amd64",
        "Linux/aarch64, linux/aarch64",
        "Mac/x86_64, darwin/x86_64",
        "Mac/aarch64, darwin/aarch64",
        "Windows/x86_64, win/amd64",
        "Windows/aarch64, win/aarch64"
    })
    void platformHasItsNativeLibraries(String xerialFolder, String zstdFolder) throws IOException {
        assertThat(filesOf("sqlite-jdbc")).anyMatch(file -> file.startsWith("org/sqlite/native/" + xerialFolder + "/"));
        assertThat(filesOf("snappy-java"))
                .anyMatch(file -> file.startsWith("org/xerial/snappy/native/" + xerialFolder + "/"));
        assertThat(filesOf("zstd-jni")).anyMatch(file -> file.startsWith(zstdFolder + "/"));
    }

    /** A library that is unpacked into Firn's own classes may lack parts that the unit tests see. */
    @Test
    void noLibraryIsUnpacked() throws IOException {
        try (ZipFile jar = new ZipFile(JAR.toFile())) {
            assertThat(jar.stream().map(ZipEntry::getName))
                    .filteredOn(file -> file.startsWith("BOOT-INF/classes/") && file.endsWith(".class"))
                    .isNotEmpty()
                    .allMatch(file -> file.startsWith("BOOT-INF/classes/dev/firn/"));
        }
    }

    /** The files of one of the jar's libraries. */
    private static List<String> filesOf(String artifact) throws IOException {
        try (ZipFile jar = new ZipFile(JAR.toFile())) {
            ZipEntry library = jar.stream()
                    .filter(entry -> entry.getName().startsWith("BOOT-INF/lib/" + artifact + "-"))
                    .findFirst()
                    .orElseThrow();
            List<String> files = new ArrayList<>();
            try (ZipInputStream entries = new ZipInputStream(jar.getInputStream(library))) {
                for (ZipEntry entry = entries.getNextEntry(); entry != null; entry = entries.getNextEntry()) {
                    if (!entry.isDirectory()) {
                        files.add(entry.getName());
                    }
                }
            }
            return files;
        }
    }

    private static Table create(String name, Schema schema, Map<String, String> properties) {
        store.store().create(TableName.parse(name), schema, PartitionSpec.unpartitioned(), properties);
        return store.table(name);
    }

    private static DataWriter<Record> writerOf(Table table) {
        return new GenericFileWriterFactory.Builder(table)
                .build()
                .newDataWriter(OutputFileFactory.builderFor(table, 0, 0).build().newOutputFile(), table.spec(), null);
    }

    private static DataFile append(Table table, DataWriter<Record> writer, Object... values) throws IOException {
        try (writer) {
            for (Object value : values) {
                writer.write(Batches.record(table.schema().asStruct(), value));
            }
        }
        table.newAppend().appendFile(writer.toDataFile()).commit();
        return writer.toDataFile();
    }

    /** Returns the rows of the one file that is left. */
    private static List<Record> compact(String name) {
        HttpResponse<String> reply = firn.send("POST", "/v1/tables/" + name + "/maintenance", "");
        assertThat(reply.statusCode()).as(firn::log).isEqualTo(200);
        assertThat(firn.send("POST", "/v1/tables/" + name + "/verify", "").body())
                .contains("\"intact\":true");
        Table table = store.table(name);
        assertThat(table.currentSnapshot().summary()).as(reply.body()).containsEntry("total-data-files", "1");
        return StoredRows.of(table);
    }
}
