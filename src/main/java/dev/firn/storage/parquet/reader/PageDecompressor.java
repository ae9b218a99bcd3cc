package dev.firn.storage.parquet.reader;

import com.github.luben.zstd.ZstdException;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.memory.TooLargeException;
import io.airlift.compress.Decompressor;
import io.airlift.compress.lz4.Lz4Decompressor;
import io.airlift.compress.lzo.LzoDecompressor;
import io.airlift.compress.snappy.SnappyDecompressor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.GZIPInputStream;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.PageHeader;
import org.brotli.dec.BrotliInputStream;

/**
 * Checks the checksums of pages and decompresses them. Its buffers serve one page after another.
 *
 * <p>Like the writer's buffers, they lie outside the memory budget up to a few megabytes. A larger page is taken to
 * hold one large row. Only a quarter of its size is charged, because at ingest the budget had to hold that row twice,
 * as a request body and as a vector. A page that is larger than such a row can be is refused.
 */
final class PageDecompressor {
    private static final int KEPT_BUFFER_BYTES = 4 << 20;
    private static final int CHARGED_PARTS = 4;
    /** Decoders may load a whole word at a page's last byte. */
    private static final int PADDING_BYTES = Long.BYTES;

    private final Buffers buffers;
    private final ScopedReservation memory;
    private final long maxPageBytes;
    private int largestBytes;

    /** The arrays that are worth keeping from one file to the next. */
    static final class Buffers {
        byte[] stored = {};
        byte[] page = {};
        byte[] dictionary = {};
    }

    PageDecompressor(Buffers buffers, Reservation memory, long budgetBytes) {
        this.buffers = buffers;
        this.memory = new ScopedReservation(memory);
        this.maxPageBytes = Math.min(1 << 30, Math.max(KEPT_BUFFER_BYTES, OfBudget.PARQUET_PAGE.of(budgetBytes)));
    }

    long maxPageBytes() {
        return maxPageBytes;
    }

    /** The content of a page, given its bytes as they are stored. It is valid until the next page of its kind is loaded. */
    byte[] load(PageHeader header, CompressionCodec codec, InputStream bytes) {
        int rawBytes = header.getUncompressed_page_size();
        boolean dictionary = header.isSetDictionary_page_header();
        byte[] target = room(dictionary ? buffers.dictionary : buffers.page, rawBytes);
        if (rawBytes <= KEPT_BUFFER_BYTES && dictionary) {
            buffers.dictionary = target;
        } else if (rawBytes <= KEPT_BUFFER_BYTES) {
            buffers.page = target;
        }
        // The levels of a version 2 page are never compressed.
        long plain = codec == CompressionCodec.UNCOMPRESSED ? rawBytes : 0;
        if (plain == 0 && header.isSetData_page_header_v2()) {
            DataPageHeaderV2 v2 = header.getData_page_header_v2();
            plain = v2.isIs_compressed()
                    ? (long) v2.getRepetition_levels_byte_length() + v2.getDefinition_levels_byte_length()
                    : rawBytes;
        }
        InvalidParquetException.check(
                plain >= 0 && plain <= Math.min(rawBytes, header.getCompressed_page_size()),
                "a page is shorter than its header says");
        CheckedInputStream stored = new CheckedInputStream(bytes, new CRC32());
        try {
            int filled = stored.readNBytes(target, 0, (int) plain);
            if (filled < rawBytes) {
                filled +=
                        decompress(codec, stored, header.getCompressed_page_size() - filled, target, filled, rawBytes);
            }
            InvalidParquetException.check(filled == rawBytes, "a page is shorter than its header says");
            if (header.isSetCrc()) {
                stored.skip(Long.MAX_VALUE);
                InvalidParquetException.check(
                        (int) stored.getChecksum().getValue() == header.getCrc(), "a page fails its checksum");
            }
        } catch (IOException
                | ZstdException
                | io.airlift.compress.MalformedInputException
                | IllegalArgumentException e) {
            throw new InvalidParquetException("a page cannot be decompressed as " + codec, e);
        }
        return target;
    }

    /** Charges for working memory that lasts until {@link #release}. */
    void charge(long bytes) {
        memory.grow(bytes);
    }

    /** Gives back what the last column's pages were charged. */
    void release() {
        memory.close();
        largestBytes = 0;
    }

    private int decompress(CompressionCodec codec, InputStream stored, int length, byte[] target, int at, int end)
            throws IOException {
        InputStream stream = switch (codec) {
            case GZIP -> new GZIPInputStream(stored);
            case BROTLI -> new BrotliInputStream(stored);
            // Stream a large page, so that its compressed bytes are not held in memory beside the result.
            case ZSTD -> length > KEPT_BUFFER_BYTES ? new ZstdInputStreamNoFinalizer(stored) : null;
            default -> null;
        };
        if (stream != null) {
            try (stream) {
                return stream.readNBytes(target, at, end - at);
            }
        }
        byte[] source = room(buffers.stored, length);
        buffers.stored = length <= KEPT_BUFFER_BYTES ? source : buffers.stored;
        int read = stored.readNBytes(source, 0, length);
        return switch (codec) {
            case ZSTD -> ZstdDecompressor.decompress(source, read, target, at, end);
            case SNAPPY -> new SnappyDecompressor().decompress(source, 0, read, target, at, end - at);
            case LZO -> hadoopBlocks(new LzoDecompressor(), source, read, target, at, end);
            // Hadoop frames its LZ4, and early versions of Arrow gave the same name to bare blocks.
            case LZ4 ->
                isFramed(source, read, end - at)
                        ? hadoopBlocks(new Lz4Decompressor(), source, read, target, at, end)
                        : new Lz4Decompressor().decompress(source, 0, read, target, at, end - at);
            default -> new Lz4Decompressor().decompress(source, 0, read, target, at, end - at);
        };
    }

    private static boolean isFramed(byte[] source, int length, int rawBytes) {
        ByteBuffer frame = ByteBuffer.wrap(source);
        return length > Long.BYTES
                && Integer.compareUnsigned(frame.getInt(), rawBytes) <= 0
                && Integer.compareUnsigned(frame.getInt(), length - Long.BYTES) <= 0;
    }

    /**
     * Decompresses Hadoop's block format. Each block is its uncompressed size, followed by compressed pieces that are
     * each led by their length.
     */
    private static int hadoopBlocks(Decompressor codec, byte[] source, int length, byte[] target, int from, int end) {
        ByteBuffer in = ByteBuffer.wrap(source, 0, length);
        int at = from;
        long blockEnd = from;
        while (at < end && in.remaining() > Long.BYTES - (at < blockEnd ? Integer.BYTES : 0)) {
            blockEnd = at < blockEnd ? blockEnd : (long) at + in.getInt();
            int piece = in.getInt();
            InvalidParquetException.check(
                    piece > 0 && piece <= in.remaining(), "a compressed block does not fit in its page");
            at += codec.decompress(source, in.position(), piece, target, at, end - at);
            in.position(in.position() + piece);
        }
        return at - from;
    }

    private byte[] room(byte[] buffer, int bytes) {
        if (bytes <= buffer.length - PADDING_BYTES) {
            return buffer;
        }
        if (bytes > maxPageBytes) {
            throw new TooLargeException(
                    "Cannot hold a Parquet page of %d bytes: raise firn.limits.buffer and the heap".formatted(bytes));
        }
        if (bytes <= KEPT_BUFFER_BYTES) {
            return new byte[Math.max(bytes, Math.min(KEPT_BUFFER_BYTES, 2 * buffer.length)) + PADDING_BYTES];
        }
        memory.grow(Math.max(0, bytes - largestBytes) / CHARGED_PARTS);
        largestBytes = Math.max(largestBytes, bytes);
        return new byte[bytes + PADDING_BYTES];
    }
}
