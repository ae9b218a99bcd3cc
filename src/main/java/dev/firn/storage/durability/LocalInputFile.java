package dev.firn.storage.durability;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.SeekableInputStream;

/** A local file to read. Only a file that is really absent is "not found": Iceberg and maintenance act on that. */
record LocalInputFile(String location, Path path) implements InputFile {
    /**
     * The most bytes in one read or write call. The JDK copies them through a native buffer of the call's size, and
     * keeps that buffer for each thread.
     */
    static final int MAX_CALL_BYTES = 256 * 1024;

    @Override
    public long getLength() {
        try {
            return Files.size(path);
        } catch (IOException e) {
            throw cannotRead(e);
        }
    }

    @Override
    public SeekableInputStream newStream() {
        try {
            return new ChannelStream(FileChannel.open(path, StandardOpenOption.READ));
        } catch (IOException e) {
            throw cannotRead(e);
        }
    }

    @Override
    public boolean exists() {
        try {
            getLength();
            return true;
        } catch (NotFoundException e) {
            return false;
        }
    }

    @Override
    public String toString() {
        return location;
    }

    private RuntimeException cannotRead(IOException cause) {
        return cause instanceof NoSuchFileException
                ? new NotFoundException(cause, "Cannot read %s: it does not exist", location)
                : IoErrors.unchecked("read", path, cause);
    }

    private static final class ChannelStream extends SeekableInputStream {
        private final FileChannel channel;
        private long position;

        ChannelStream(FileChannel channel) {
            this.channel = channel;
        }

        @Override
        public long getPos() {
            return position;
        }

        @Override
        public void seek(long newPosition) {
            position = newPosition;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            int count = channel.read(ByteBuffer.wrap(bytes, offset, Math.min(length, MAX_CALL_BYTES)), position);
            position += Math.max(count, 0);
            return count;
        }

        @Override
        public void close() throws IOException {
            channel.close();
        }
    }
}
