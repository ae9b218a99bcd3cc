package dev.firn.table.commit;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps long partition values from filling the heap. To remove one file, Iceberg holds the partition of every entry in
 * that file's manifest. It limits only a manifest's stored size, and long partition values may compress to a hundredth
 * of theirs.
 */
public final class LongPartitionValues {

    private static final int MAX_SHORT_LENGTH = 128;

    private static final int CACHED_MANIFESTS = 10_000;

    // By the path of a manifest, which never changes.
    private static final Cache<String, Long> COUNTED = Caffeine.newBuilder()
            .maximumSize(CACHED_MANIFESTS)
            .executor(Runnable::run)
            .build();

    private LongPartitionValues() {}

    /** The bytes of the long partition values in these manifests. One whose bounds are short is taken to have none. */
    public static long bytesIn(Table table, List<ManifestFile> manifests) {
        return manifests.stream()
                .filter(manifest -> bytesByBounds(manifest) > 0)
                .mapToLong(manifest -> COUNTED.get(manifest.path(), path -> count(table, manifest)))
                .sum();
    }

    /** Over how many manifests the entries of these must be spread, so that each has room to spare. */
    public static long manifestsFor(Table table, List<ManifestFile> manifests) {
        return -Math.floorDiv(-bytesIn(table, manifests), mostBytes() / 2);
    }

    /**
     * If these files have long partition values, stages a property that turns the compression of manifests off, so that
     * their stored size bounds the heap they need. A codec that the table's owner has chosen stays.
     */
    public static void prepareFor(CommitAttempt attempt, List<DataFile> files) {
        if (attempt.base().spec().isPartitioned()
                && !attempt.base().properties().containsKey(TableProperties.MANIFEST_COMPRESSION)
                && files.stream().anyMatch(file -> bytesOf(file) > 0)) {
            attempt.table()
                    .updateProperties()
                    .set(TableProperties.MANIFEST_COMPRESSION, "uncompressed")
                    .commit();
        }
    }

    /** Whether the manifest has too many long partition values for this heap to remove one of its files. */
    public static boolean overfill(Table table, ManifestFile manifest) {
        return bytesByBounds(manifest) > mostBytes() && bytesIn(table, List.of(manifest)) > mostBytes();
    }

    /** Refuses to remove files from a table for as long as they {@link #overfill} one of its manifests. */
    public static void requireRoomToRemove(Table table) {
        Snapshot head = table.currentSnapshot();
        if (head != null && head.allManifests(table.io()).stream().anyMatch(manifest -> overfill(table, manifest))) {
            throw new CommitFailedException(
                    "Cannot remove files from %s, as a manifest has more partition values than this heap holds: wait for maintenance to split it, or give Firn a larger heap",
                    table.name());
        }
    }

    private static long mostBytes() {
        return OfHeap.PARTITION_VALUES_OF_TABLE.bytes();
    }

    /**
     * Estimates the bytes from the manifest's partition bounds, without I/O. Format version 1 may lack the numbers for
     * that.
     */
    private static long bytesByBounds(ManifestFile manifest) {
        if (manifest.partitions() == null
                || manifest.addedFilesCount() == null
                || manifest.existingFilesCount() == null) {
            return 0;
        }
        long bytesOfOne = manifest.partitions().stream()
                .mapToLong(field -> Math.max(length(field.lowerBound()), length(field.upperBound())))
                .filter(length -> length > MAX_SHORT_LENGTH)
                .sum();
        return bytesOfOne * ((long) manifest.addedFilesCount() + manifest.existingFilesCount());
    }

    private static long count(Table table, ManifestFile manifest) {
        try (ManifestReader<? extends ContentFile<?>> files = manifest.content() == ManifestContent.DATA
                ? ManifestFiles.read(manifest, table.io(), table.specs())
                : ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs())) {
            long bytes = 0;
            for (ContentFile<?> file : files.select(List.of("partition"))) {
                bytes += bytesOf(file);
            }
            return bytes;
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + manifest.path(), e);
        }
    }

    private static long bytesOf(ContentFile<?> file) {
        return IntStream.range(0, file.partition().size())
                .mapToObj(place -> file.partition().get(place, Object.class))
                .mapToLong(value -> value instanceof CharSequence text
                        ? text.length()
                        : value instanceof ByteBuffer bytes ? bytes.remaining() : 0)
                .filter(length -> length > MAX_SHORT_LENGTH)
                .sum();
    }

    private static int length(@Nullable ByteBuffer bytes) {
        return bytes == null ? 0 : bytes.remaining();
    }
}
