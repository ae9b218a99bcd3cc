package dev.firn.storage.parquet.reader;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.SeekableInputStream;

/**
 * Reads a file through a buffer, and seeks in the store only when it has to fetch bytes. The first read fetches the
 * file's end, so that a small file takes one request to an object store. A failure of the store is thrown unchecked, so
 * that no parser takes it for a fault of the file.
 */
final class FileInput extends InputStream {
    private static final int BUFFER_BYTES = 64 << 10;

    private final SeekableInputStream in;
    private final long length;
    private final byte[] buffer;
    private long bufferStart;
    private int buffered;
    private long position;

    FileInput(InputFile file) {
        this.length = file.getLength();
        this.buffer = new byte[(int) Math.min(BUFFER_BYTES, length)];
        this.in = file.newStream();
    }

    void bufferEnd() {
        position = length - buffer.length;
        fill();
    }

    long length() {
        return length;
    }

    long position() {
        return position;
    }

    void seek(long newPosition) {
        InvalidParquetException.check(newPosition >= 0 && newPosition <= length, "an offset lies outside it");
        position = newPosition;
    }

    @Override
    public int read() {
        if (position == length) {
            return -1;
        }
        if (available() == 0) {
            fill();
        }
        return buffer[(int) (position++ - bufferStart)] & 0xff;
    }

    @Override
    public int read(byte[] target, int offset, int wanted) {
        int count = (int) Math.min(wanted, length - position);
        if (count == 0) {
            return wanted == 0 ? 0 : -1;
        }
        if (available() == 0 && count >= buffer.length) {
            fetch(target, offset, count);
        } else {
            if (available() == 0) {
                fill();
            }
            count = Math.min(count, available());
            System.arraycopy(buffer, (int) (position - bufferStart), target, offset, count);
        }
        position += count;
        return count;
    }

    @Override
    public int available() {
        return position < bufferStart ? 0 : (int) Math.max(0, bufferStart + buffered - position);
    }

    @Override
    public void close() {
        try {
            in.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    private void fill() {
        int count = (int) Math.min(buffer.length, length - position);
        buffered = 0;
        fetch(buffer, 0, count);
        bufferStart = position;
        buffered = count;
    }

    private void fetch(byte[] target, int offset, int count) {
        try {
            if (in.getPos() != position) {
                in.seek(position);
            }
            InvalidParquetException.check(in.readNBytes(target, offset, count) == count, "it is cut off");
        } catch (EOFException e) {
            throw new InvalidParquetException("it is cut off", e);
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }
}
