package dev.firn.manifest;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.file.SeekableByteArrayInput;
import org.apache.avro.generic.GenericDatumReader;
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
     * Decompresses every block and checks its sync marker, without decoding entries. A file that is cut off exactly
     * between two blocks is a valid container: compare {@link #fileBytes} with the length that the table records.
     *
     * @throws DamagedException if the file is empty, cut off or corrupt
     * @throws NotFoundException if it does not exist
     */
    public static BlockLayout read(InputFile file) {
        byte[] bytes;
        try (InputStream in = file.newStream()) {
            bytes = in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read %s: %s".formatted(file.location(), e.getMessage()), e);
        }
        if (bytes.length == 0) {
            throw new DamagedException(file.location(), "the file is empty", null);
        }
        List<Block> blocks = new ArrayList<>();
        long end;
        try (DataFileReader<Object> reader =
                new DataFileReader<>(new SeekableByteArrayInput(bytes), new GenericDatumReader<>())) {
            while (reader.hasNext()) {
                int encodedBytes = reader.nextBlock().remaining();
                blocks.add(new Block(reader.getBlockCount(), encodedBytes, reader.getBlockSize()));
            }
            end = reader.previousSync();
        } catch (IOException | RuntimeException e) {
            throw new DamagedException(
                    file.location(), "it is cut off or corrupt after %d blocks (%s)".formatted(blocks.size(), e), e);
        }
        // Avro takes an end of file in the middle of a block for the end of the data.
        if (end != bytes.length) {
            throw new DamagedException(
                    file.location(), "it is cut off or corrupt after %d blocks".formatted(blocks.size()), null);
        }
        return new BlockLayout(List.copyOf(blocks), bytes.length);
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
