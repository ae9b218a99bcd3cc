package dev.firn.storage.manifest;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.iceberg.io.PositionOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes the blocks of an Avro container, after its header. Avro's own writer refuses intervals under 32, hides its
 * buffered bytes and cannot take a block that is already compressed.
 */
final class BlockWriter {
    private final PositionOutputStream out;
    private final BinaryEncoder encoder;
    private final BlockCodec codec;
    private final byte[] marker;
    private final int intervalBytes;
    private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
    private final List<Block> blocks = new ArrayList<>();
    private long bufferedEntries;
    private long savedBytes;
    /**
     * The buffer's content, already compressed, while it holds only the entries of one {@link #addRun}. Otherwise null.
     */
    private byte @Nullable [] ready;

    BlockWriter(PositionOutputStream out, BlockCodec codec, byte[] marker, int intervalBytes) {
        this.out = out;
        this.encoder = EncoderFactory.get().directBinaryEncoder(out, null);
        this.codec = codec;
        this.marker = marker;
        this.intervalBytes = intervalBytes;
    }

    /** Adds one encoded entry. */
    void add(byte[] bytes, int offset, int length) throws IOException {
        ready = null;
        buffer.write(bytes, offset, length);
        bufferedEntries++;
        closeIfFull();
    }

    /**
     * Adds several entries that stay together in one block. If that block gets no other entries, {@code stored} is
     * written as it is, which saves compressing them again.
     */
    void addRun(long entries, byte[] encoded, byte[] stored) throws IOException {
        ready = bufferedEntries == 0 ? stored : null;
        buffer.writeBytes(encoded);
        bufferedEntries += entries;
        closeIfFull();
    }

    int bufferedBytes() {
        return buffer.size();
    }

    /** The length that the file would have without compression, buffered entries included. */
    long position() throws IOException {
        return out.getPos() + savedBytes + buffer.size();
    }

    /** Writes the last block, if there are entries for one, and gives all blocks of the file. */
    List<Block> finish() throws IOException {
        if (bufferedEntries > 0) {
            closeBlock();
        }
        return blocks;
    }

    private void closeIfFull() throws IOException {
        if (buffer.size() >= intervalBytes) {
            closeBlock();
        }
    }

    private void closeBlock() throws IOException {
        byte[] stored = ready != null ? ready : codec.compress().apply(buffer.toByteArray());
        encoder.writeLong(bufferedEntries);
        encoder.writeBytes(stored);
        encoder.writeFixed(marker);
        blocks.add(new Block(bufferedEntries, buffer.size(), stored.length));
        savedBytes += buffer.size() - stored.length;
        buffer.reset();
        bufferedEntries = 0;
        ready = null;
    }
}
