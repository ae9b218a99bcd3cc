package dev.firn.storage.parquet;

import com.github.luben.zstd.EndDirective;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import java.io.IOException;
import java.io.OutputStream;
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
final class ZstdCompressor extends OutputStream {
    // A page of the default size fits whole, which spares zstd a copy into its own window.
    private static final int INPUT_BYTES = (1 << 20) + (1 << 16);
    private static final Semaphore CORES = new Semaphore(Runtime.getRuntime().availableProcessors());
    private static final Deque<ZstdCompressor> IDLE = new ConcurrentLinkedDeque<>();

    private final ZstdCompressCtx context = new ZstdCompressCtx();
    private final ByteBuffer input = ByteBuffer.allocateDirect(INPUT_BYTES);
    private final ByteBuffer output = ByteBuffer.allocateDirect((int) Zstd.compressBound(INPUT_BYTES));
    private final byte[] transfer = new byte[1 << 16];
    private OutputStream frame = nullOutputStream();

    private ZstdCompressor() {}

    /** Appends the page to the target as one frame. */
    static void compress(PageContent page, OutputStream target, int level) throws IOException {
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

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value});
    }

    @Override
    public void write(byte[] source, int offset, int length) throws IOException {
        int taken = 0;
        while (taken < length) {
            if (!input.hasRemaining()) {
                compressInput(EndDirective.CONTINUE);
            }
            int part = Math.min(input.remaining(), length - taken);
            input.put(source, offset + taken, part);
            taken += part;
        }
    }

    private void writeFrame(PageContent page, OutputStream target, int level) throws IOException {
        context.reset();
        context.setLevel(level).setPledgedSrcSize(page.size());
        input.clear();
        frame = target;
        try {
            page.writeTo(this);
            compressInput(EndDirective.END);
        } finally {
            frame = nullOutputStream();
        }
    }

    private void compressInput(EndDirective directive) throws IOException {
        input.flip();
        boolean done = false;
        while (!done) {
            boolean flushed = context.compressDirectByteBufferStream(output.clear(), input, directive);
            done = directive == EndDirective.END ? flushed : !input.hasRemaining();
            output.flip();
            while (output.hasRemaining()) {
                int length = Math.min(transfer.length, output.remaining());
                output.get(transfer, 0, length);
                frame.write(transfer, 0, length);
            }
        }
        input.clear();
    }
}
