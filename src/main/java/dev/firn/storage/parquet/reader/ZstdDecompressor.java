package dev.firn.storage.parquet.reader;

import com.github.luben.zstd.ZstdDecompressCtx;
import java.nio.ByteBuffer;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;

/**
 * A zstd context with its buffers, at most one for each core. The buffers are direct because zstd-jni pins heap arrays,
 * and before JDK 22 a pinned array holds off garbage collection.
 */
final class ZstdDecompressor {
    // A page of the default size fits whole, which spares zstd a copy through its own window.
    private static final int BUFFER_BYTES = (1 << 20) + (1 << 16);
    private static final Semaphore CORES = new Semaphore(Runtime.getRuntime().availableProcessors());
    private static final Deque<ZstdDecompressor> IDLE = new ConcurrentLinkedDeque<>();

    private final ZstdDecompressCtx context = new ZstdDecompressCtx();
    private final ByteBuffer input = ByteBuffer.allocateDirect(BUFFER_BYTES);
    private final ByteBuffer output = ByteBuffer.allocateDirect(BUFFER_BYTES);

    private ZstdDecompressor() {}

    /** Returns how many bytes it has put into the target, from {@code at} up to at most {@code end}. */
    static int decompress(byte[] source, int length, byte[] target, int at, int end) {
        CORES.acquireUninterruptibly();
        try {
            ZstdDecompressor decompressor = Objects.requireNonNullElseGet(IDLE.poll(), ZstdDecompressor::new);
            try {
                return decompressor.readFrames(source, length, target, at, end) - at;
            } finally {
                IDLE.push(decompressor);
            }
        } finally {
            CORES.release();
        }
    }

    private int readFrames(byte[] source, int length, byte[] target, int from, int end) {
        context.reset();
        input.limit(0);
        int taken = 0;
        int at = from;
        while (true) {
            if (!input.hasRemaining()) {
                int count = Math.min(BUFFER_BYTES, length - taken);
                input.clear().put(source, taken, count).flip();
                taken += count;
            }
            boolean frameEnded = context.decompressDirectByteBufferStream(output.clear(), input);
            int produced = output.flip().remaining();
            InvalidParquetException.check(produced <= end - at, "a page is longer than its header says");
            output.get(target, at, produced);
            at += produced;
            if (taken == length && !input.hasRemaining() && (frameEnded || produced == 0)) {
                return at;
            }
        }
    }
}
