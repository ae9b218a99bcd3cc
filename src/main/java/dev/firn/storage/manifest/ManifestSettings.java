package dev.firn.storage.manifest;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * How manifests and manifest lists are laid out.
 *
 * @param syncInterval bytes of encoded entries at which an Avro block is closed
 */
@ConfigurationProperties("firn.manifest")
public record ManifestSettings(@DefaultValue("64000") DataSize syncInterval) {
    private static final long MAX_BYTES = DataSize.ofGigabytes(1).toBytes();

    public ManifestSettings {
        if (syncInterval.toBytes() <= 0 || syncInterval.toBytes() > MAX_BYTES) {
            throw new IllegalArgumentException("Invalid firn.manifest.sync-interval %d: use from 1 to %d bytes"
                    .formatted(syncInterval.toBytes(), MAX_BYTES));
        }
    }

    /** The interval as a number of bytes. */
    public int syncIntervalBytes() {
        return (int) syncInterval.toBytes();
    }
}
