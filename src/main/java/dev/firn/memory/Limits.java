package dev.firn.memory;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * Bounds on what producers may send.
 *
 * @param requestSize a body as sent
 * @param decodedSize a body after decompression
 * @param depth nesting of a record
 * @param columns leaf columns that inference may give a table
 * @param tables tables that may be auto-created
 * @param buffer memory for all uncommitted records; unset means a share of the heap
 */
@ConfigurationProperties("firn.limits")
public record Limits(
        @DefaultValue("32MB") DataSize requestSize,
        @DefaultValue("256MB") DataSize decodedSize,
        @DefaultValue("64") int depth,
        @DefaultValue("2000") int columns,
        @DefaultValue("1000") int tables,
        @Nullable DataSize buffer) {

    private static final double HEAP_SHARE = 0.4;
    private static final long MAX_BODY_BYTES = DataSize.ofGigabytes(1).toBytes();
    private static final int MAX_DEPTH = 100;

    public Limits {
        requireBetween("request-size", requestSize.toBytes(), 1, MAX_BODY_BYTES);
        requireBetween("decoded-size", decodedSize.toBytes(), 1, MAX_BODY_BYTES);
        requireBetween("depth", depth, 1, MAX_DEPTH);
        requireBetween("columns", columns, 1, Integer.MAX_VALUE);
        requireBetween("tables", tables, 0, Integer.MAX_VALUE);
        if (buffer != null) {
            requireBetween("buffer", buffer.toBytes(), 1, Runtime.getRuntime().maxMemory());
        }
    }

    /** The size of the memory budget. */
    public long bufferBytes() {
        return buffer != null ? buffer.toBytes() : (long) (Runtime.getRuntime().maxMemory() * HEAP_SHARE);
    }

    private static void requireBetween(String name, long value, long least, long most) {
        if (value < least || value > most) {
            throw new IllegalArgumentException(
                    "Invalid firn.limits.%s %d: use a value from %d to %d".formatted(name, value, least, most));
        }
    }
}
