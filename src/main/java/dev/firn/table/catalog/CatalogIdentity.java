package dev.firn.table.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.storage.durability.LocalFileIO;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.CatalogProperties;
import org.springframework.stereotype.Component;

/** Tells the configured catalog from others that may have tables of the same names, without connecting to it. */
@Component
public final class CatalogIdentity {
    private static final String FILE = "_firn-catalog-id";
    private static final int MAX_ID_BYTES = 36;

    private final CatalogSettings settings;

    public CatalogIdentity(CatalogSettings settings) {
        this.settings = settings;
    }

    /** A text that all replicas of a service have, and no service with another catalog. It holds no secret. */
    public String text() {
        CatalogOptions options = new CatalogOptions(settings);
        Map<String, String> properties = options.properties();
        String warehouse = properties.getOrDefault(CatalogProperties.WAREHOUSE_LOCATION, "");
        // Containers have different volumes at one path. A REST catalog's warehouse is a name, or its server's path.
        boolean onVolume = !options.type().equals("rest") && LocalFileIO.isLocal(warehouse);
        return String.join(
                "\n",
                settings.catalog().name(),
                options.safeUri(),
                warehouse,
                properties.getOrDefault("prefix", ""),
                properties.getOrDefault("s3.endpoint", ""),
                onVolume ? idOf(LocalFileIO.path(warehouse)) : "");
    }

    /** A random id, which the first replica to ask puts in the warehouse. */
    private static synchronized String idOf(Path warehouse) {
        Path file = warehouse.resolve(FILE);
        try {
            Files.createDirectories(warehouse);
            try (FileChannel channel = FileChannel.open(
                    file, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                channel.lock();
                if (channel.size() == 0) {
                    channel.write(UTF_8.encode(UUID.randomUUID().toString()));
                    channel.force(true);
                }
                return new String(Channels.newInputStream(channel.position(0)).readNBytes(MAX_ID_BYTES), UTF_8);
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot keep an id in " + file + ": let Firn write to the warehouse", e);
        }
    }
}
