package dev.firn.storage.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.zip.CRC32;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.file.DataFileConstants;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.InputFile;
import org.xerial.snappy.Snappy;

/** Walks the blocks of an Avro container as a stream, so that no length in a damaged file can fill the heap. */
public final class AvroBlocks {
    // Only the header's values and Snappy's blocks have to be held whole.
    private static final int MAX_HELD_BYTES = 32 << 20;

    private final Source source;
    private final BinaryDecoder decoder;
    private long blocks;

    private AvroBlocks(InputStream in, String location) {
        this.source = new Source(in, location);
        this.decoder = DecoderFactory.get().directBinaryDecoder(source, null);
    }

    /**
     * Decompresses every block and checks its sync marker, without decoding entries. A file that is cut off exactly
     * between two blocks is a valid container.
     *
     * @return the file's length
     * @throws BlockLayout.DamagedException if the file is empty, cut off or corrupt
     * @throws NotFoundException if it does not exist
     */
    public static long forEach(InputFile file, Consumer<Block> action) {
        try (InputStream in = new BufferedInputStream(file.newStream())) {
            AvroBlocks walk = new AvroBlocks(in, file.location());
            if (!walk.source.hasMore()) {
                throw new BlockLayout.DamagedException(file.location(), "the file is empty", null);
            }
            try {
                walk.read(action);
            } catch (IOException | AvroRuntimeException e) {
                throw new BlockLayout.DamagedException(
                        file.location(), "it is cut off or corrupt after %d blocks (%s)".formatted(walk.blocks, e), e);
            }
            return walk.source.position;
        } catch (IOException e) {
            throw cannotRead(file.location(), e);
        }
    }

    private void read(Consumer<Block> action) throws IOException {
        require(
                Arrays.equals(source.readNBytes(DataFileConstants.MAGIC.length), DataFileConstants.MAGIC),
                "not an Avro container");
        String codec = DataFileConstants.NULL_CODEC;
        boolean hasSchema = false;
        for (long count = decoder.readMapStart(); count > 0; count = decoder.mapNext()) {
            for (long i = 0; i < count; i++) {
                String key = new String(held(decoder.readLong()), UTF_8);
                String value = new String(held(decoder.readLong()), UTF_8);
                codec = key.equals(DataFileConstants.CODEC) ? value : codec;
                if (key.equals(DataFileConstants.SCHEMA)) {
                    new Schema.Parser(NameValidator.NO_VALIDATION)
                            .setValidateDefaults(false)
                            .parse(value);
                    hasSchema = true;
                }
            }
        }
        require(hasSchema, "no schema");

        byte[] marker = held(DataFileConstants.SYNC_SIZE);
        while (source.hasMore()) {
            long entries = decoder.readLong();
            long storedBytes = decoder.readLong();
            require(entries >= 0 && storedBytes >= 0, "a negative count");
            source.end = source.position + storedBytes;
            long encodedBytes = expand(codec, storedBytes);
            source.transferTo(OutputStream.nullOutputStream());
            source.end = Long.MAX_VALUE;
            require(Arrays.equals(held(DataFileConstants.SYNC_SIZE), marker), "a wrong sync marker");
            blocks++;
            action.accept(new Block(entries, encodedBytes, storedBytes));
        }
    }

    private long expand(String codec, long storedBytes) throws IOException {
        switch (codec) {
            case DataFileConstants.NULL_CODEC -> {
                return storedBytes;
            }
            case DataFileConstants.DEFLATE_CODEC -> {
                Inflater inflater = new Inflater(true);
                try {
                    return new InflaterInputStream(source, inflater).transferTo(OutputStream.nullOutputStream());
                } finally {
                    inflater.end();
                }
            }
            case DataFileConstants.ZSTANDARD_CODEC -> {
                try (InputStream in = new ZstdInputStreamNoFinalizer(source)) {
                    return in.transferTo(OutputStream.nullOutputStream());
                }
            }
            case DataFileConstants.SNAPPY_CODEC -> {
                return expandSnappy(held(storedBytes));
            }
            default -> throw new IOException("a codec that Iceberg does not write");
        }
    }

    /** Avro follows a Snappy block with the CRC-32 of its uncompressed bytes. */
    private static long expandSnappy(byte[] stored) throws IOException {
        int length = stored.length - Integer.BYTES;
        require(length > 0 && Snappy.isValidCompressedBuffer(stored, 0, length), "not Snappy");
        byte[] expanded = new byte[heldLength(Snappy.uncompressedLength(stored, 0, length))];
        Snappy.uncompress(stored, 0, length, expanded, 0);
        CRC32 checksum = new CRC32();
        checksum.update(expanded);
        require((int) checksum.getValue() == ByteBuffer.wrap(stored).getInt(length), "a wrong checksum");
        return expanded.length;
    }

    private byte[] held(long length) throws IOException {
        byte[] bytes = source.readNBytes(heldLength(length));
        require(bytes.length == length, "an early end");
        return bytes;
    }

    private static int heldLength(long length) throws IOException {
        require(length >= 0 && length <= MAX_HELD_BYTES, "a length of " + length + " bytes");
        return (int) length;
    }

    private static void require(boolean holds, String otherwise) throws IOException {
        if (!holds) {
            throw new IOException(otherwise);
        }
    }

    private static UncheckedIOException cannotRead(String location, IOException cause) {
        return new UncheckedIOException("Cannot read %s: %s".formatted(location, cause.getMessage()), cause);
    }

    /** The file up to {@code end}. A failure of the store is unchecked, so that it is not taken for damage. */
    private static final class Source extends InputStream {
        private final InputStream in;
        private final String location;
        private final byte[] one = new byte[1];
        long position;
        long end = Long.MAX_VALUE;

        Source(InputStream in, String location) {
            this.in = in;
            this.location = location;
        }

        boolean hasMore() {
            try {
                in.mark(1);
                boolean more = in.read() >= 0;
                in.reset();
                return more;
            } catch (IOException e) {
                throw cannotRead(location, e);
            }
        }

        @Override
        public int read() {
            return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
        }

        @Override
        public int read(byte[] bytes, int offset, int length) {
            try {
                int read = position >= end ? -1 : in.read(bytes, offset, (int) Math.min(length, end - position));
                position += Math.max(0, read);
                return read;
            } catch (IOException e) {
                throw cannotRead(location, e);
            }
        }
    }
}
