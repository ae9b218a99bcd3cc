package dev.firn.table.upsert;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * Where the key indexes of upsert tables lie. They are caches, and are lost when Firn stops.
 *
 * @param indexDirectory a local folder; by default the one for temporary files
 * @param indexSize what the indexes of all tables may take together
 */
@ConfigurationProperties("firn.upsert")
public record UpsertSettings(
        @Nullable Path indexDirectory, @DefaultValue("8GB") DataSize indexSize) {
    public UpsertSettings {
        if (indexSize.toMegabytes() < 1) {
            throw new IllegalArgumentException(
                    "Invalid firn.upsert.index-size %s: use at least 1MB".formatted(indexSize));
        }
    }

    Path directory() {
        return indexDirectory != null ? indexDirectory : Path.of(System.getProperty("java.io.tmpdir"));
    }
}
