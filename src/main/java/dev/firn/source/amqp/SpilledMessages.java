package dev.firn.source.amqp;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.firn.runtime.concurrent.Futures;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.Deque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Unacknowledged messages that wait in temporary files, oldest first, as there is no room for them in memory. */
final class SpilledMessages implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(SpilledMessages.class);
    // A file is deleted once all of its messages are taken, so a backlog that never ends needs several.
    private static final long FILE_BYTES = 64 << 20;
    private static final int CHUNK_BYTES = 64 << 10;
    // Headers stay in memory.
    private static final long MAX_HEADER_BYTES = 8 << 20;

    /** A message without its body, and where that is. */
    private record Spilled(AmqpMessage message, FileChannel file, long position, int length) {}

    private final long maxBytes;
    private final Deque<Spilled> messages = new ArrayDeque<>();
    private long bytes;
    private long headerBytes;

    SpilledMessages(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    boolean isEmpty() {
        return messages.isEmpty();
    }

    /** Returns false if there is no room for the message on disk either. */
    boolean add(AmqpMessage message) {
        byte[] body = message.body();
        if (message.bytes() > maxBytes - bytes || headerBytes > MAX_HEADER_BYTES) {
            return false;
        }
        Spilled last = messages.peekLast();
        long end = last == null ? FILE_BYTES : last.position() + last.length();
        try {
            Spilled next = last != null && end < FILE_BYTES
                    ? new Spilled(message.withBody(new byte[0]), last.file(), end, body.length)
                    : new Spilled(message.withBody(new byte[0]), newFile(), 0, body.length);
            messages.add(next);
            write(body, next);
        } catch (IOException e) {
            LOG.warn("Cannot keep messages in java.io.tmpdir, so they go back to the broker: {}", Futures.describe(e));
            return false;
        }
        bytes += body.length;
        headerBytes += message.headers().bytes();
        return true;
    }

    AmqpMessage removeOldest() {
        Spilled oldest = messages.removeFirst();
        bytes -= oldest.length();
        headerBytes -= oldest.message().headers().bytes();
        byte[] body = new byte[oldest.length()];
        try {
            for (int at = 0; at < body.length; ) {
                int read = oldest.file().read(chunk(body, at), oldest.position() + at);
                if (read < 0) {
                    throw new EOFException();
                }
                at += read;
            }
            closeIfUnused(oldest.file());
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read a message back from java.io.tmpdir", e);
        }
        return oldest.message().withBody(body);
    }

    @Override
    public void close() throws IOException {
        while (!messages.isEmpty()) {
            closeIfUnused(messages.removeFirst().file());
        }
    }

    /** After a failure, the message is no longer listed. */
    private void write(byte[] body, Spilled to) throws IOException {
        try {
            for (int at = 0; at < body.length; ) {
                at += to.file().write(chunk(body, at), to.position() + at);
            }
        } catch (IOException e) {
            messages.removeLast();
            if (messages.stream().noneMatch(other -> other.file().equals(to.file()))) {
                to.file().close();
            }
            throw e;
        }
    }

    private void closeIfUnused(FileChannel file) throws IOException {
        if (messages.isEmpty() || !messages.getFirst().file().equals(file)) {
            file.close();
        }
    }

    /** The JDK copies what it reads or writes into a direct buffer of the same size, which the thread then keeps. */
    private static ByteBuffer chunk(byte[] body, int from) {
        return ByteBuffer.wrap(body, from, Math.min(CHUNK_BYTES, body.length - from));
    }

    private static FileChannel newFile() throws IOException {
        return FileChannel.open(Files.createTempFile("firn-amqp-", null), READ, WRITE, DELETE_ON_CLOSE);
    }
}
