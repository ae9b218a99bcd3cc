package dev.firn.api.http;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.stream.Stream;
import org.apache.tomcat.util.net.NioChannel;
import org.apache.tomcat.util.net.NioEndpoint;
import org.apache.tomcat.util.net.SocketBufferHandler;
import org.jspecify.annotations.Nullable;

/**
 * A connection that takes a large body from the kernel in few calls. Tomcat asks for 8 kB at a time, and a larger buffer of its
 * own would be held by every connection. This one borrows a buffer only while it has bytes in it, and does without if none is
 * free. Tomcat allows for such bytes, as TLS leaves them too: it waits for the socket only after a read has given nothing.
 */
final class ReadAheadChannel extends NioChannel {
    private static final int BUFFER_BYTES = 256 << 10;
    private static final int BUFFERS_PER_PROCESSOR = 4;

    private final BlockingQueue<ByteBuffer> idleBuffers;
    private @Nullable ByteBuffer ahead;
    private boolean expectsMore;

    ReadAheadChannel(SocketBufferHandler handler, BlockingQueue<ByteBuffer> idleBuffers) {
        super(handler);
        this.idleBuffers = idleBuffers;
    }

    /** The buffers that all connections of a server share. They lie outside the heap. */
    static BlockingQueue<ByteBuffer> newBuffers() {
        int count = BUFFERS_PER_PROCESSOR * Math.min(16, Runtime.getRuntime().availableProcessors());
        return new ArrayBlockingQueue<>(
                count,
                false,
                Stream.generate(() -> ByteBuffer.allocateDirect(BUFFER_BYTES))
                        .limit(count)
                        .toList());
    }

    // Another thread may close the connection. The lock keeps its buffer from going to the next one during a read.
    @Override
    public synchronized int read(ByteBuffer target) throws IOException {
        if (ahead == null && expectsMore) {
            ahead = idleBuffers.poll();
            int read = ahead == null ? 1 : fill(ahead);
            if (read <= 0) {
                return read;
            }
        }
        if (ahead == null) {
            int read = super.read(target);
            expectsMore = !target.hasRemaining();
            return read;
        }
        int count = Math.min(target.remaining(), ahead.remaining());
        target.put(target.position(), ahead, ahead.position(), count).position(target.position() + count);
        if (!ahead.position(ahead.position() + count).hasRemaining()) {
            release();
        }
        return count;
    }

    /** Tomcat calls this when a connection has ended, before it gives the channel to another. */
    @Override
    public void reset(SocketChannel channel, NioEndpoint.NioSocketWrapper wrapper) throws IOException {
        release();
        super.reset(channel, wrapper);
    }

    @Override
    public void close() throws IOException {
        release();
        super.close();
    }

    private int fill(ByteBuffer buffer) throws IOException {
        int read = 0;
        try {
            read = super.read(buffer.clear());
            buffer.flip();
            return read;
        } finally {
            if (read <= 0) {
                expectsMore = false;
                release();
            }
        }
    }

    private synchronized void release() {
        if (ahead != null) {
            idleBuffers.add(ahead);
            ahead = null;
        }
    }
}
