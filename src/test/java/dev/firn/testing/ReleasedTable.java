package dev.firn.testing;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.parquet.ParquetUtil;

/**
 * Puts a table that a release wrote into a test's catalog. A sample is a folder with the table's metadata.json, its live
 * data files and some of its side files. Manifests hold absolute paths, so they are written anew.
 */
public final class ReleasedTable {
    private ReleasedTable() {}

    /**
     * Creates the table with the sample's schemas, properties and files.
     *
     * @param owner for a dead-letter table, the main table that stands for the one in its sample; else null
     */
    public static Table adopt(TestCatalog store, String name, String sample, Table owner) throws IOException {
        Path folder = Path.of("src/test/resources/released", sample);
        TableMetadata released = TableMetadataParser.fromJson(Files.readString(folder.resolve("metadata.json")));
        Table table = store.catalog()
                .createTable(
                        TableName.parse(name).identifier(), released.schemas().get(0));
        TableOperations operations = ((HasTableOperations) table).operations();
        Map<String, String> properties = new HashMap<>(released.properties());
        properties.replaceAll((key, value) -> value.replace(released.location(), table.location())
                .replace(released.uuid(), table.uuid().toString()));
        properties.computeIfPresent(
                "firn.state.owner", (key, value) -> owner.uuid().toString());
        // Key logs have samples of their own.
        properties.remove("firn.state.watched-keys");
        TableMetadata.Builder metadata = TableMetadata.buildFrom(operations.current());
        released.schemas().forEach(metadata::addSchema);
        operations.commit(
                operations.current(),
                metadata.setCurrentSchema(released.currentSchemaId())
                        .setProperties(properties)
                        .build());

        AppendFiles append = table.newAppend().set("firn.commit", properties.get("firn.state.commit"));
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.toList()) {
                if (file.toString().endsWith(".parquet")) {
                    InputFile data = table.io().newInputFile(copy(file, table.location() + "/data/"));
                    append.appendFile(DataFiles.builder(table.spec())
                            .withInputFile(data)
                            .withMetrics(ParquetUtil.fileMetrics(data, MetricsConfig.getDefault()))
                            .build());
                } else if (file.getFileName().toString().startsWith("_firn-")) {
                    copy(file, table.location() + "/metadata/");
                }
            }
        }
        append.commit();
        return table;
    }

    private static String copy(Path file, String folder) throws IOException {
        String location = folder + file.getFileName();
        Files.createDirectories(LocalFileIO.path(folder));
        Files.copy(file, LocalFileIO.path(location));
        return location;
    }
}
