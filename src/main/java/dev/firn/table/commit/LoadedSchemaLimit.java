package dev.firn.table.commit;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.iceberg.TableMetadata;

/**
 * Bounds the heap that the schemas of loaded tables take, by unloading the tables that were read longest ago. The
 * garbage collector would drop their soft references too, but only once the heap is so full that collecting takes most
 * of the time.
 */
final class LoadedSchemaLimit {
    // A field of the current schema is also in that schema's indexes, and in the name mapping.
    private static final int CURRENT_FIELD_BYTES = 500;
    private static final int FIELD_BYTES = 120;

    private final long maxBytes;
    private final Map<OpenTable, Long> oldestFirst = new LinkedHashMap<>();
    private long bytes;

    LoadedSchemaLimit(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    /** Counts a table that has just been read. It stays loaded, whatever its size. */
    void add(OpenTable table, TableMetadata metadata) {
        long size = (long) CURRENT_FIELD_BYTES * metadata.schema().idToName().size()
                + metadata.schemas().stream()
                        .mapToLong(
                                schema -> (long) FIELD_BYTES * schema.columns().size())
                        .sum();
        synchronized (this) {
            remove(table);
            bytes += size;
            Iterator<Map.Entry<OpenTable, Long>> others = oldestFirst.entrySet().iterator();
            while (bytes > maxBytes && others.hasNext()) {
                Map.Entry<OpenTable, Long> oldest = others.next();
                oldest.getKey().unload();
                bytes -= oldest.getValue();
                others.remove();
            }
            oldestFirst.put(table, size);
        }
    }

    synchronized void remove(OpenTable table) {
        Long size = oldestFirst.remove(table);
        bytes -= size == null ? 0 : size;
    }
}
