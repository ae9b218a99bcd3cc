package dev.firn.source.files;

import dev.firn.ingest.declaration.TableDdl;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.record.column.TargetTable;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.commit.OpenTables;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;

/**
 * What a route needs to know of its table, as it was at one moment.
 *
 * @param metadata null if the table does not exist
 * @param target the table, or the one that the first records would create
 */
record TableView(@Nullable TableMetadata metadata, TargetTable target, FileLedger ledger) {
    static TableView read(TableName name, OpenTables tables, TableDdl ddl) {
        TableMetadata table = tables.refresh(name).orElse(null);
        while (table != null) {
            try {
                FileLedger ledger =
                        new FileLedger(table, tables.get(name).view(table).io());
                return new TableView(table, TargetTable.of(name.toString(), table), ledger);
            } catch (NotFoundException e) {
                // A later commit may have merged the side file into another.
                TableMetadata later = tables.refresh(name).orElse(null);
                if (later != null && later.metadataFileLocation().equals(table.metadataFileLocation())) {
                    throw e;
                }
                table = later;
            }
        }
        return new TableView(null, ddl.newTarget(name), new FileLedger());
    }

    static @Nullable String unwrapOf(Map<String, String> properties) {
        return properties.get(FirnTableProperties.UNWRAP);
    }

    /** Changes when files that have failed deserve another try: at an operator's request, and with a new table. */
    static String attemptOf(@Nullable TableMetadata table) {
        return table == null
                ? ""
                : table.uuid() + " " + FileLedger.Head.of(table).retries();
    }

    Map<String, String> properties() {
        return metadata == null ? target.properties() : metadata.properties();
    }

    @Nullable
    String unwrap() {
        return unwrapOf(properties());
    }

    /** Whether a file lies among the table's own, or those of its dead letters. */
    boolean owns(String location) {
        if (metadata == null) {
            return false;
        }
        String folder = metadata.location();
        String own = LocalFileIO.isLocal(folder) ? LocalFileIO.path(folder).toString() : S3Prefix.locationOf(folder);
        return Stream.of("/data/", "/metadata/", "__dead_letters/").anyMatch(part -> location.startsWith(own + part));
    }
}
