package dev.firn.runtime.memory;

import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.ConstructorBinding;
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
 * @param partitionValue a value that becomes a partition's, and so is repeated in every manifest list
 * @param uploadTime how long a request's body may take to arrive
 */
@ConfigurationProperties("firn.limits")
public record Limits(
        @DefaultValue("32MB") DataSize requestSize,
        @DefaultValue("256MB") DataSize decodedSize,
        @DefaultValue("64") int depth,
        @DefaultValue("2000") int columns,
        @DefaultValue("1000") int tables,
        @Nullable DataSize buffer,
        @DefaultValue("4KB") DataSize partitionValue,
        @DefaultValue("5m") Duration uploadTime) {

    private static final long MAX_BODY_BYTES = DataSize.ofGigabytes(1).toBytes();
    public static final int MAX_DEPTH = 100;

    @ConstructorBinding
    public Limits {
        requireBetween("partition-value", partitionValue.toBytes(), 1, MAX_BODY_BYTES);
        if (uploadTime.toMillis() <= 0) {
            throw new IllegalArgumentException("Invalid firn.limits.upload-time " + uploadTime + ": use 1ms or more");
        }
        requireBetween("request-size", requestSize.toBytes(), 1, MAX_BODY_BYTES);
        requireBetween("decoded-size", decodedSize.toBytes(), 1, MAX_BODY_BYTES);
        requireBetween("depth", depth, 1, MAX_DEPTH);
        requireBetween("columns", columns, 1, Integer.MAX_VALUE);
        requireBetween("tables", tables, 0, Integer.MAX_VALUE);
        if (buffer != null) {
            requireBetween("buffer", buffer.toBytes(), 1, MemoryPlan.heapBytes());
        }
    }

    /** With the default limits on partition values and upload time. */
    public Limits(
            DataSize requestSize, DataSize decodedSize, int depth, int columns, int tables, @Nullable DataSize buffer) {
        this(requestSize, decodedSize, depth, columns, tables, buffer, DataSize.ofKilobytes(4), Duration.ofMinutes(5));
    }

    /** The size of the memory budget. */
    public long bufferBytes() {
        return buffer != null ? buffer.toBytes() : OfHeap.BUDGET.bytes();
    }

    private static void requireBetween(String name, long value, long least, long most) {
        if (value < least || value > most) {
            throw new IllegalArgumentException(
                    "Invalid firn.limits.%s %d: use a value from %d to %d".formatted(name, value, least, most));
        }
    }
}
