package dev.firn.storage.parquet;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.parquet.bytes.BytesUtils;
import org.xerial.snappy.Snappy;

/**
 * Compresses a page with Snappy in parts, so that it need not lie in one array. Snappy's format is the uncompressed
 * length, followed by elements that refer only to earlier output. So this writes the whole page's length once, and then
 * each part's elements without that part's own length.
 */
final class SnappyCompressor extends OutputStream {
    private static final int PART_BYTES = 1 << 16;

    private final OutputStream target;
    private final byte[] compressed;

    private SnappyCompressor(OutputStream target, int pageBytes) {
        this.target = target;
        this.compressed = new byte[Snappy.maxCompressedLength(Math.min(PART_BYTES, pageBytes))];
    }

    static void compress(PageContent page, OutputStream target) throws IOException {
        BytesUtils.writeUnsignedVarInt(page.size(), target);
        page.writeTo(new SnappyCompressor(target, page.size()));
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value});
    }

    @Override
    public void write(byte[] source, int offset, int length) throws IOException {
        for (int taken = 0; taken < length; taken += PART_BYTES) {
            int end = Snappy.compress(source, offset + taken, Math.min(PART_BYTES, length - taken), compressed, 0);
            int lastOfLength = 0;
            while (compressed[lastOfLength] < 0) {
                lastOfLength++;
            }
            target.write(compressed, lastOfLength + 1, end - lastOfLength - 1);
        }
    }
}
