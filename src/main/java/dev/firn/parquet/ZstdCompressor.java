package dev.firn.parquet;

import com.github.luben.zstd.EndDirective;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import java.nio.ByteBuffer;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;

/**
 * A zstd context with its buffers. The process has at most one for each core, however many tables write.
 *
 * <p>The buffers are direct because zstd-jni pins heap arrays, and before JDK 22 a pinned array holds off garbage
 * collection, which can fail another thread's allocation in a heap that has room.
 */
final class ZstdCompressor {
    // A page of the default size fits whole, which spares zstd a copy into its own window.
    private static final int INPUT_BYTES = (1 << 20) + (1 << 16);
    private static final Semaphore CORES = new Semaphore(Runtime.getRuntime().availableProcessors());
    private static final Deque<ZstdCompressor> IDLE = new ConcurrentLinkedDeque<>();

    private final ZstdCompressCtx context = new ZstdCompressCtx();
    private final ByteBuffer input = ByteBuffer.allocateDirect(INPUT_BYTES);
    private final ByteBuffer output = ByteBuffer.allocateDirect((int) Zstd.compressBound(INPUT_BYTES));

    private ZstdCompressor() {}

    /** Appends the page to the target as one frame. */
    static void compress(ByteBuilder page, ByteBuilder target, int level) {
        CORES.acquireUninterruptibly();
        try {
            ZstdCompressor compressor = Objects.requireNonNullElseGet(IDLE.poll(), ZstdCompressor::new);
            try {
                compressor.writeFrame(page, target, level);
            } finally {
                IDLE.push(compressor);
            }
        } finally {
            CORES.release();
        }
    }

    private void writeFrame(ByteBuilder page, ByteBuilder target, int level) {
        context.reset();
        context.setLevel(level).setPledgedSrcSize(page.size());
        input.limit(0);
        int taken = 0;
        boolean ended = false;
        while (!ended) {
            if (!input.hasRemaining()) {
                int length = Math.min(INPUT_BYTES, page.size() - taken);
                input.clear().put(page.array(), taken, length).flip();
                taken += length;
            }
            boolean last = taken == page.size();
            boolean flushed = context.compressDirectByteBufferStream(
                    output.clear(), input, last ? EndDirective.END : EndDirective.CONTINUE);
            target.write(output.flip());
            ended = last && flushed;
        }
    }
}
