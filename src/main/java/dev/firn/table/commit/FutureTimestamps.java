package dev.firn.table.commit;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firn.runtime.concurrent.Ticker;
import java.util.List;
import org.apache.iceberg.HistoryEntry;
import org.apache.iceberg.MetadataUpdate;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.util.JsonUtil;

/**
 * Allows commits to a table whose last change has a later time than this machine's clock, whichever of the two is
 * wrong. Iceberg dates each change by the system clock, and rejects one that is a minute older than the last. So
 * changes are staged on a copy of the metadata whose times end now, and are then applied to the real metadata with the
 * time of its last change. No stored time is altered.
 */
final class FutureTimestamps {
    private static final long TOLERATED_MILLIS = 30_000;
    private static final String TIMESTAMP = "timestamp-ms";

    private FutureTimestamps() {}

    static boolean areIn(TableMetadata table) {
        List<HistoryEntry> log = table.snapshotLog();
        long lastMillis = Math.max(
                table.lastUpdatedMillis(),
                log.isEmpty() ? 0 : log.get(log.size() - 1).timestampMillis());
        return lastMillis - Ticker.SYSTEM.millis() > TOLERATED_MILLIS;
    }

    /** A copy of the metadata that Iceberg's operations accept, as its last change is not in the future. */
    static TableMetadata stagingCopy(TableMetadata table) {
        long nowMillis = Ticker.SYSTEM.millis();
        ObjectNode json = parse(TableMetadataParser.toJson(table));
        json.put("last-updated-ms", nowMillis);
        for (String log : List.of("snapshot-log", "metadata-log")) {
            for (JsonNode entry : json.path(log)) {
                ((ObjectNode) entry)
                        .put(TIMESTAMP, Math.min(entry.get(TIMESTAMP).asLong(), nowMillis));
            }
        }
        return TableMetadataParser.fromJson(table.metadataFileLocation(), json);
    }

    /** Makes the changes to the table, all dated as its last change was. */
    static TableMetadata.Builder replay(List<MetadataUpdate> changes, TableMetadata table) {
        // Setting a location, even none, is the one way to have the builder keep the time of the last update.
        TableMetadata.Builder next = TableMetadata.buildFrom(table)
                .withMetadataLocation(null)
                .setPreviousFileLocation(table.metadataFileLocation());
        for (MetadataUpdate change : changes) {
            if (change instanceof MetadataUpdate.AddSnapshot add) {
                ObjectNode snapshot = parse(SnapshotParser.toJson(add.snapshot()));
                next.addSnapshot(SnapshotParser.fromJson(
                        snapshot.put(TIMESTAMP, table.lastUpdatedMillis()).toString()));
            } else {
                change.applyTo(next);
            }
        }
        return next;
    }

    private static ObjectNode parse(String json) {
        return JsonUtil.parse(json, ObjectNode.class::cast);
    }
}
