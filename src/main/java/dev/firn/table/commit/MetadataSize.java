package dev.firn.table.commit;

import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types.NestedField;

/** Estimates the parts of metadata.json that grow with a table's history, without writing them. */
public final class MetadataSize {
    /** Above this, expiry keeps fewer snapshots. */
    public static final long SOFT_LIMIT_BYTES = 4_000_000;

    private static final int FIELD_BYTES = 55;
    // What each snapshot takes for its ids and times, and for its entry in the snapshot log.
    private static final int SNAPSHOT_BYTES = 270;
    private static final int PAIR_BYTES = 6;
    // What each property takes in the map of parsed metadata, beyond its text. Counting it also limits the number of
    // short ones.
    private static final int PROPERTY_BYTES = 100;
    private static final long MAX_PROPERTIES_BYTES = 4_000_000;

    private MetadataSize() {}

    /** The estimated size of all schemas and snapshots. */
    public static long bytes(TableMetadata table) {
        return schemaBytes(table)
                + table.snapshots().stream().mapToLong(MetadataSize::bytes).sum();
    }

    public static long bytes(Schema schema) {
        return bytes(schema.columns());
    }

    public static long bytes(Snapshot snapshot) {
        long bytes = (long) SNAPSHOT_BYTES
                + String.valueOf(snapshot.manifestListLocation()).length();
        if (snapshot.summary() != null) {
            for (Map.Entry<String, String> pair : snapshot.summary().entrySet()) {
                bytes += PAIR_BYTES + pair.getKey().length() + pair.getValue().length();
            }
        }
        return bytes;
    }

    /** Whether the table's properties, which hold its offsets and which no expiry removes, may grow by this much. */
    public static boolean hasRoomForProperties(TableMetadata table, long moreBytes) {
        return propertyBytes(table) + moreBytes <= MAX_PROPERTIES_BYTES;
    }

    /** Rejects a change that leaves the properties larger than they were, and past their limit. */
    public static void requireRoomForProperties(String name, TableMetadata before, TableMetadata after) {
        ValidationException.check(
                hasRoomForProperties(after, 0) || propertyBytes(after) <= propertyBytes(before),
                "Cannot add to the properties of %s, as they would take more than 4 MB: remove some, by setting them to null",
                name);
    }

    private static long propertyBytes(TableMetadata table) {
        return table.properties().entrySet().stream()
                .mapToLong(pair -> (long) PROPERTY_BYTES
                        + pair.getKey().length()
                        + pair.getValue().length())
                .sum();
    }

    /**
     * Rejects a further schema if the old ones, which expiry may be unable to remove, would take too much of the heap.
     */
    static void requireRoomForSchemas(String name, TableMetadata table, long heapBytes) {
        long bytes = schemaBytes(table);
        ValidationException.check(
                bytes <= Math.max(OfHeap.SCHEMAS_OF_TABLE.of(heapBytes), 2 * SOFT_LIMIT_BYTES),
                "Cannot change the columns of %s, as its %s schemas take %s MB: expire the snapshots that use the old"
                        + " ones, with firn.maintenance.enabled and without history.expire.*, or give Firn more memory",
                name,
                table.schemas().size(),
                bytes / 1_000_000);
    }

    public static long schemaBytes(TableMetadata table) {
        return table.schemas().stream().mapToLong(MetadataSize::bytes).sum();
    }

    private static long bytes(List<NestedField> fields) {
        long bytes = 0;
        for (NestedField field : fields) {
            bytes += FIELD_BYTES
                    + field.name().length()
                    + (field.doc() == null ? 0 : field.doc().length());
            if (field.type().isNestedType()) {
                bytes += bytes(field.type().asNestedType().fields());
            }
        }
        return bytes;
    }
}
