package dev.firn.maintenance;

import dev.firn.storage.io.Listings;
import dev.firn.table.commit.StateProperties;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.UUID;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;

/**
 * The clock by which the store dates a table's files. Ages that it measures are right even if a replica's clock is
 * wrong.
 */
public final class StoreClock {
    // Object stores and some file systems date files to the second, or to two.
    private static final long PRECISION_MILLIS = 2000;

    private final TaskContext context;
    private long nowMillis = -1;

    public StoreClock(TaskContext context) {
        this.context = context;
    }

    /**
     * The store's time at the first call, read from the date of a probe file. It is 0 if the store does not date files.
     */
    public long nowMillis() {
        if (nowMillis < 0) {
            FileIO io = context.view().io();
            String probe = context.newMetadataLocation(StateProperties.SIDE_FILE_PREFIX + "clock-" + UUID.randomUUID());
            try (OutputStream out = io.newOutputFile(probe).createOrOverwrite()) {
                out.write(0);
            } catch (IOException e) {
                throw new UncheckedIOException("Cannot write " + probe, e);
            }
            try {
                nowMillis = writtenMillis(io, probe);
            } finally {
                io.deleteFile(probe);
            }
        }
        return nowMillis;
    }

    /** False if the store shows that the file was written less than this long ago. */
    public boolean mayBeOlder(String location, Duration age) {
        long ageMillis = age.toMillis() - PRECISION_MILLIS;
        if (ageMillis <= 0) {
            return true;
        }
        long writtenMillis = writtenMillis(context.view().io(), location);
        return writtenMillis == 0 || nowMillis() - writtenMillis >= ageMillis;
    }

    /** When the store says that the file was written, or 0 if the file is missing or has no date. */
    static long writtenMillis(FileIO io, String location) {
        String name = TableLocations.fileName(location);
        String folder = location.substring(0, location.length() - name.length());
        return Listings.find(io, location, file -> true)
                // S3's directory buckets list only whole folders.
                .or(() -> Listings.find(
                        io,
                        folder,
                        file -> TableLocations.fileName(file.location()).equals(name)))
                .map(FileInfo::createdAtMillis)
                .orElse(0L);
    }
}
