package dev.firn.storage.io;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the small manifests and manifest lists that were lately written to an object store or read from it. They never change,
 * and commits and maintenance read each of them several times, at up to three requests a time. Iceberg's own cache takes
 * neither manifest lists nor files that are being written.
 */
final class ManifestCache {
    static final int MAX_FILE_BYTES = 256 << 10;

    private static final Duration MAX_IDLE = Duration.ofMinutes(15);

    /** Tables may have different credentials, so one must not be given a file that another has read. */
    private record Key(TableName table, String location) {}

    private final Cache<Key, byte[]> files = Caffeine.newBuilder()
            .maximumWeight(OfHeap.MANIFEST_CACHE.bytes())
            .<Key, byte[]>weigher((key, bytes) -> key.location().length() + bytes.length)
            .expireAfterAccess(MAX_IDLE)
            .softValues()
            .executor(Runnable::run)
            .build();

    /** The same file, from memory if it is there, and otherwise with one request if it is small. */
    InputFile reading(TableName table, InputFile file) {
        return new CachedInput(new Key(table, file.location()), file);
    }

    /** The same file, whose bytes are kept once the store has them if it is a small Avro file. */
    OutputFile writing(TableName table, OutputFile file) {
        return file.location().endsWith(".avro") ? new CopiedOutput(new Key(table, file.location()), file) : file;
    }

    private final class CachedInput implements InputFile {
        private final Key key;
        private final InputFile stored;
        private @Nullable InputFile source;

        CachedInput(Key key, InputFile stored) {
            this.key = key;
            this.stored = stored;
        }

        @Override
        public long getLength() {
            return source().getLength();
        }

        @Override
        public SeekableInputStream newStream() {
            return source().newStream();
        }

        @Override
        public String location() {
            return key.location();
        }

        @Override
        public boolean exists() {
            return stored.exists();
        }

        @Override
        public String toString() {
            return location();
        }

        private synchronized InputFile source() {
            if (source == null) {
                byte[] bytes = files.getIfPresent(key);
                source = bytes == null ? fetch() : new InMemoryInputFile(location(), bytes);
            }
            return source;
        }

        private InputFile fetch() {
            byte[] bytes;
            try (InputStream in = stored.newStream()) {
                bytes = in.readNBytes(MAX_FILE_BYTES + 1);
            } catch (IOException e) {
                throw new UncheckedIOException("Cannot read %s: %s".formatted(location(), e.getMessage()), e);
            }
            if (bytes.length > MAX_FILE_BYTES) {
                return stored;
            }
            files.put(key, bytes);
            return new InMemoryInputFile(location(), bytes);
        }
    }

    private final class CopiedOutput implements OutputFile {
        private final Key key;
        private final OutputFile stored;

        CopiedOutput(Key key, OutputFile stored) {
            this.key = key;
            this.stored = stored;
        }

        @Override
        public PositionOutputStream create() {
            return new CopyingStream(key, stored.create());
        }

        @Override
        public PositionOutputStream createOrOverwrite() {
            files.invalidate(key);
            return new CopyingStream(key, stored.createOrOverwrite());
        }

        @Override
        public String location() {
            return key.location();
        }

        @Override
        public InputFile toInputFile() {
            return stored.toInputFile();
        }

        @Override
        public String toString() {
            return location();
        }
    }

    private final class CopyingStream extends PositionOutputStream {
        private final Key key;
        private final PositionOutputStream out;
        // Null once the file is too large to keep, or a call to the store has failed.
        private @Nullable ByteArrayOutputStream copy = new ByteArrayOutputStream();

        CopyingStream(Key key, PositionOutputStream out) {
            this.key = key;
            this.out = out;
        }

        @Override
        public long getPos() throws IOException {
            return out.getPos();
        }

        @Override
        public long storedLength() throws IOException {
            return out.storedLength();
        }

        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            ByteArrayOutputStream soFar = takeCopy();
            out.write(bytes, offset, length);
            if (soFar != null && length <= MAX_FILE_BYTES - soFar.size()) {
                soFar.write(bytes, offset, length);
                copy = soFar;
            }
        }

        @Override
        public void flush() throws IOException {
            out.flush();
        }

        @Override
        public void close() throws IOException {
            ByteArrayOutputStream whole = takeCopy();
            out.close();
            if (whole != null) {
                files.put(key, whole.toByteArray());
            }
        }

        private @Nullable ByteArrayOutputStream takeCopy() {
            ByteArrayOutputStream taken = copy;
            copy = null;
            return taken;
        }
    }
}
