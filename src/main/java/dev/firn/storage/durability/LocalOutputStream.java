package dev.firn.storage.durability;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.apache.iceberg.io.PositionOutputStream;
import org.jspecify.annotations.Nullable;

/** Buffers writes to a file, and hands the file to its group when closed. After one failed write, all calls fail. */
final class LocalOutputStream extends PositionOutputStream {
    private static final int BUFFER_BYTES = 32 * 1024;

    private final Path path;
    private final FileChannel channel;
    private final Disk disk;
    private final SyncGroup group;
    private final boolean syncOnClose;
    private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);
    private long position;
    private boolean closed;
    private @Nullable IOException failure;

    LocalOutputStream(Path path, FileChannel channel, Disk disk, SyncGroup group, boolean syncOnClose) {
        this.path = path;
        this.channel = channel;
        this.disk = disk;
        this.group = group;
        this.syncOnClose = syncOnClose;
        group.opened(channel);
    }

    @Override
    public long getPos() {
        return position;
    }

    @Override
    public void write(int value) throws IOException {
        makeRoom(1);
        buffer.put((byte) value);
        position++;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        makeRoom(length);
        if (length <= buffer.remaining()) {
            buffer.put(bytes, offset, length);
        } else {
            for (int done = 0; done < length; done += LocalInputFile.MAX_CALL_BYTES) {
                send(ByteBuffer.wrap(bytes, offset + done, Math.min(length - done, LocalInputFile.MAX_CALL_BYTES)));
            }
        }
        position += length;
    }

    @Override
    public void close() throws IOException {
        // Iceberg closes some streams twice.
        if (closed) {
            return;
        }
        closed = true;
        requireSound();
        drain();
        group.written(path, channel);
        if (syncOnClose) {
            group.sync();
        }
    }

    private void makeRoom(int length) throws IOException {
        requireSound();
        if (closed) {
            throw new IOException("Cannot write %s: it is closed".formatted(path));
        }
        if (length > buffer.remaining()) {
            drain();
        }
    }

    private void requireSound() throws IOException {
        if (failure != null) {
            throw IoErrors.checked("write", path, failure);
        }
    }

    private void drain() throws IOException {
        send(buffer.flip());
        buffer.clear();
    }

    private void send(ByteBuffer bytes) throws IOException {
        try {
            disk.write(path, channel, bytes);
        } catch (IOException e) {
            failure = e;
            IOException named = IoErrors.checked("write", path, e);
            group.failed(channel, named);
            throw named;
        }
    }
}
