package dev.firn.storage.manifest;

import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.InputFile;
import org.jspecify.annotations.Nullable;

/** The blocks of a manifest or manifest list, whoever wrote it. */
public record BlockLayout(List<Block> blocks, long fileBytes) {
    /** The file could be fetched, but it is not a whole Avro container. */
    public static final class DamagedException extends RuntimeException {
        DamagedException(String location, String reason, @Nullable Throwable cause) {
            super("Cannot read the Avro blocks of %s: %s".formatted(location, reason), cause);
        }
    }

    /**
     * Reads them as {@link AvroBlocks#forEach} does. Compare {@link #fileBytes} with the length that the table records.
     *
     * @throws DamagedException if the file is empty, cut off or corrupt
     * @throws NotFoundException if it does not exist
     */
    public static BlockLayout read(InputFile file) {
        List<Block> blocks = new ArrayList<>();
        long fileBytes = AvroBlocks.forEach(file, blocks::add);
        return new BlockLayout(List.copyOf(blocks), fileBytes);
    }

    public long entries() {
        return blocks.stream().mapToLong(Block::entries).sum();
    }

    public long encodedBytes() {
        return blocks.stream().mapToLong(Block::encodedBytes).sum();
    }

    public long storedBytes() {
        return blocks.stream().mapToLong(Block::storedBytes).sum();
    }
}
