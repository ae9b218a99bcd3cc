package dev.firn.record.format;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;
import java.util.zip.ZipException;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.io.IOUtils;

/** The stream compressions of bodies and Avro blocks. Each fails on input that is damaged or cut off. */
public enum StreamCodec {
    GZIP,
    ZSTD,
    /** With zlib's header and checksum, as HTTP defines it. */
    ZLIB,
    /** Bare, as Avro defines it. Python's writers leave part of a checksum after it. */
    DEFLATE,
    BZIP2;

    // Bounds what a frame can make zstd allocate outside the heap. Levels up to 20 stay within it.
    private static final int ZSTD_WINDOW_LOG = 25;
    // zlib copies up to 32 kB into its window at the end of each call, so the calls should be few.
    private static final int COPY_BYTES = 64 << 10;

    public BoundedBuffer.Source expanding(byte[] bytes, int from, int to) {
        return out -> {
            ByteArrayInputStream in = new ByteArrayInputStream(bytes, from, to - from);
            if (this == ZLIB || this == DEFLATE) {
                inflate(in, out);
            } else {
                drain(open(in), out);
            }
        };
    }

    /** The expanded size that the bytes state, or 0. It is wrong for several streams in a row, and for damaged ones. */
    long claimedSize(byte[] bytes, int length) {
        return this == GZIP && length >= Integer.BYTES
                ? Integer.toUnsignedLong(
                        ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt(length - Integer.BYTES))
                : 0;
    }

    /** Decompresses a stream of gzip, zstd or bzip2, and closes it when it is closed. */
    public InputStream open(InputStream in) throws IOException {
        return switch (this) {
            // The JDK's GZIPInputStream would drop a damaged second member without a word.
            case GZIP ->
                GzipCompressorInputStream.builder()
                        .setInputStream(in)
                        .setDecompressConcatenated(true)
                        .get();
            case ZSTD -> new ZstdInputStreamNoFinalizer(in, RecyclingBufferPool.INSTANCE).setLongMax(ZSTD_WINDOW_LOG);
            case BZIP2 -> new BZip2CompressorInputStream(in, true);
            case ZLIB, DEFLATE -> throw new UnsupportedOperationException("Cannot open a stream of " + this);
        };
    }

    private void inflate(ByteArrayInputStream in, OutputStream out) throws IOException {
        Inflater inflater = new Inflater(this == DEFLATE);
        try {
            drain(new InflaterInputStream(in, inflater, 8192), out);
            if (!inflater.finished() || (this == ZLIB && inflater.getRemaining() + in.available() > 0)) {
                throw new ZipException("The data does not end where the compressed stream does");
            }
        } finally {
            inflater.end();
        }
    }

    private static void drain(InputStream in, OutputStream out) throws IOException {
        try (in) {
            IOUtils.copy(in, out, COPY_BYTES);
        }
    }
}
