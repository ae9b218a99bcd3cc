package dev.firn.source.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.ContentType;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.StreamCodec;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.Charset;
import java.util.HexFormat;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;
import org.apache.commons.io.input.ReaderInputStream;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.SeekableInputStream;

/** A file's bytes, read in blocks. A file of one block is fetched once, however often it is opened. For one thread. */
final class FileContent implements InputFile {
    private static final int BLOCK_BYTES = 4 << 20;
    // Parquet is read a page of each column in turn.
    private static final int PARQUET_BLOCK_BYTES = 1 << 20;
    private static final int MAGIC_BYTES = 4;

    private final FoundFile file;
    private final ContentType type;
    private final BooleanSupplier stopping;
    private final byte[] block;
    private long blockStart;
    private int blockLength;

    /** A read throws {@link CancellationException} once {@code stopping} is true. */
    FileContent(FoundFile file, ContentType type, BooleanSupplier stopping) {
        this.file = file;
        this.type = type;
        this.stopping = stopping;
        this.block = new byte
                [(int) Math.min(type.format() == InputFormat.PARQUET ? PARQUET_BLOCK_BYTES : BLOCK_BYTES, file.size())];
    }

    /** How the file is compressed. Its first bytes say so, as some writers, such as Firehose, leave it out of the name. */
    Optional<StreamCodec> compression() throws IOException {
        String magic = HexFormat.of().formatHex(newStream().readNBytes(MAGIC_BYTES));
        // Zstandard may begin with a frame that readers skip.
        boolean isZstd = magic.equals("28b52ffd") || magic.matches("5.2a4d18");
        return Optional.ofNullable(magic.startsWith("1f8b") ? StreamCodec.GZIP : isZstd ? StreamCodec.ZSTD : null);
    }

    /** What a request's body is once it has been read: decompressed and, if text, in UTF-8. */
    InputStream decoded() throws IOException {
        Optional<StreamCodec> codec = compression();
        InputStream bytes = codec.isPresent() ? codec.get().open(newStream()) : newStream();
        if (type.format().isBinary()) {
            return bytes;
        }
        InputStream text = new BufferedInputStream(bytes);
        try {
            text.mark(MAGIC_BYTES);
            Charset charset = BodyReader.charsetOf(BodyBytes.of(text.readNBytes(MAGIC_BYTES)), type);
            text.reset();
            return charset.equals(UTF_8)
                    ? text
                    : ReaderInputStream.builder()
                            .setReader(new InputStreamReader(text, charset.newDecoder()))
                            .setCharsetEncoder(UTF_8.newEncoder())
                            .get();
        } catch (IOException | RuntimeException e) {
            text.close();
            throw e;
        }
    }

    @Override
    public long getLength() {
        return file.size();
    }

    @Override
    public SeekableInputStream newStream() {
        return new BlockStream();
    }

    @Override
    public String location() {
        return file.location();
    }

    @Override
    public boolean exists() {
        return true;
    }

    /** Has the block hold this position, and returns its index there. */
    private int fetch(long position) {
        if (position < blockStart || position >= blockStart + blockLength) {
            if (stopping.getAsBoolean()) {
                throw new CancellationException("Cannot read on, as Firn is stopping");
            }
            blockStart = Math.min(position, file.size() - block.length);
            blockLength = 0;
            file.content().read(blockStart, block, 0, block.length);
            blockLength = block.length;
        }
        return (int) (position - blockStart);
    }

    private final class BlockStream extends SeekableInputStream {
        private long position;

        @Override
        public long getPos() {
            return position;
        }

        @Override
        public void seek(long newPosition) {
            position = newPosition;
        }

        @Override
        public long skip(long count) {
            long skipped = Math.max(0, Math.min(count, file.size() - position));
            position += skipped;
            return skipped;
        }

        @Override
        public int read() {
            return position >= file.size() ? -1 : block[fetch(position++)] & 0xff;
        }

        @Override
        public int read(byte[] into, int offset, int length) {
            if (length == 0 || position >= file.size()) {
                return length == 0 ? 0 : -1;
            }
            int from = fetch(position);
            int count = Math.min(length, blockLength - from);
            System.arraycopy(block, from, into, offset, count);
            position += count;
            return count;
        }
    }
}
