package dev.firn.storage.parquet;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.parquet.io.OutputFile;
import org.apache.parquet.io.PositionOutputStream;

/**
 * Presents an open stream as the {@link OutputFile} that parquet-java asks for. It buffers small writes, as
 * parquet-java writes page headers and the footer byte by byte.
 */
final class FileOutput extends PositionOutputStream implements OutputFile {
    private static final int BUFFER_BYTES = 32 * 1024;

    private final OutputStream target;
    private final ByteBuilder buffer = new ByteBuilder();
    private long passedOn;
    private boolean closed;

    FileOutput(OutputStream target) {
        this.target = target;
    }

    @Override
    public long getPos() {
        return passedOn + buffer.size();
    }

    @Override
    public void write(int value) {
        buffer.write(value);
    }

    @Override
    public void write(byte[] source, int offset, int length) throws IOException {
        if (length > BUFFER_BYTES - buffer.size()) {
            drain();
        }
        if (length > BUFFER_BYTES) {
            target.write(source, offset, length);
            passedOn += length;
        } else {
            buffer.write(source, offset, length);
        }
    }

    @Override
    public void close() throws IOException {
        if (!closed) {
            closed = true;
            try (target) {
                drain();
            }
        }
    }

    private void drain() throws IOException {
        target.write(buffer.array(), 0, buffer.size());
        passedOn += buffer.size();
        buffer.clear();
    }

    @Override
    public PositionOutputStream create(long blockSizeHint) {
        return this;
    }

    @Override
    public PositionOutputStream createOrOverwrite(long blockSizeHint) {
        return this;
    }

    @Override
    public boolean supportsBlockSize() {
        return false;
    }

    @Override
    public long defaultBlockSize() {
        return 0;
    }
}
