package dev.firn.api.inspect;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.SeekableInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads files for a table's verification, and remembers any failure of the store itself. Parsers report such a failure
 * just as they report a damaged file, although it says nothing about the file.
 */
final class CheckedFileIO implements FileIO {
    private interface Call<T> {
        T run() throws IOException;
    }

    private final FileIO io;
    private volatile @Nullable RuntimeException failure;

    CheckedFileIO(FileIO io) {
        this.io = io;
    }

    /** Throws if the store has failed. Call it before taking an exception for damage. */
    void requireNoReadError() {
        RuntimeException seen = failure;
        if (seen != null) {
            throw seen;
        }
    }

    @Override
    public InputFile newInputFile(String location) {
        return new CheckedFile(location);
    }

    @Override
    public OutputFile newOutputFile(String location) {
        throw new UnsupportedOperationException("Cannot write during a check");
    }

    @Override
    public void deleteFile(String location) {
        throw new UnsupportedOperationException("Cannot delete during a check");
    }

    private <T> T watch(String location, Call<T> call) {
        try {
            return call.run();
        } catch (NotFoundException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            RuntimeException error = new UncheckedIOException(
                    "Cannot read %s, so it is not known whether the table is intact".formatted(location),
                    e instanceof IOException cause ? cause : new IOException(e));
            failure = error;
            throw error;
        }
    }

    private final class CheckedFile implements InputFile {
        private final String location;
        private final InputFile file;

        CheckedFile(String location) {
            this.location = location;
            this.file = watch(location, () -> io.newInputFile(location));
        }

        @Override
        public long getLength() {
            // S3 reports the length of a missing object with an exception of its own.
            if (!exists()) {
                throw new NotFoundException("Cannot read %s: it does not exist", location);
            }
            return watch(location, file::getLength);
        }

        @Override
        public SeekableInputStream newStream() {
            long length = getLength();
            return new CheckedStream(location, length, watch(location, file::newStream));
        }

        @Override
        public String location() {
            return location;
        }

        @Override
        public boolean exists() {
            return watch(location, file::exists);
        }
    }

    private final class CheckedStream extends SeekableInputStream {
        private final String location;
        private final long length;
        private final SeekableInputStream in;

        CheckedStream(String location, long length, SeekableInputStream in) {
            this.location = location;
            this.length = length;
            this.in = in;
        }

        @Override
        public long getPos() throws IOException {
            return in.getPos();
        }

        @Override
        public void seek(long position) throws IOException {
            in.seek(position);
        }

        // S3 refuses a read that begins at the end, as any read of an empty object does.
        @Override
        public int read() throws IOException {
            return getPos() >= length ? -1 : watch(location, in::read);
        }

        @Override
        public int read(byte[] bytes, int offset, int count) throws IOException {
            return getPos() >= length ? -1 : watch(location, () -> in.read(bytes, offset, count));
        }

        @Override
        public void close() throws IOException {
            in.close();
        }
    }
}
