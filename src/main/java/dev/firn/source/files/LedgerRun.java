package dev.firn.source.files;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Predicate;
import java.util.zip.CRC32C;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.jspecify.annotations.Nullable;

/**
 * One side file of a {@link FileLedger}: entries that are sorted by key and then by commit, and are searched as they are
 * stored. The format is big-endian: the magic number "FFIL", the version, the entries, and a CRC-32C of all that. An entry
 * is the key, the commit, and the components of a {@link FilePlace}.
 */
final class LedgerRun {
    static final int ENTRY_BYTES = 45;

    private static final int MAGIC = 0x4646494c;
    private static final int VERSION = 1;
    private static final int HEADER_BYTES = 8;
    private static final int KEY_BYTES = 16;
    private static final int SORTED_BYTES = KEY_BYTES + Long.BYTES;

    /** Where a commit has left a file. */
    record Entry(long commit, FilePlace place) {}

    private final byte[] bytes;

    private LedgerRun(byte[] bytes) {
        this.bytes = bytes;
    }

    static LedgerRun of(Map<FileKey, FilePlace> places, long commit) {
        ByteBuffer out = begin(places.size());
        places.entrySet().stream()
                .map(each -> ByteBuffer.allocate(ENTRY_BYTES)
                        .put(bytesOf(each.getKey()))
                        .putLong(commit)
                        .putLong(each.getValue().version())
                        .putLong(each.getValue().offset())
                        .putInt(each.getValue().checksum())
                        .put((byte) (each.getValue().done() ? 1 : 0))
                        .array())
                .sorted(Arrays::compareUnsigned)
                .forEachOrdered(out::put);
        return finish(out);
    }

    static LedgerRun read(InputFile file) {
        byte[] bytes;
        try (InputStream in = file.newStream()) {
            bytes = in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read the record of loaded files " + file.location(), e);
        }
        if (!isIntact(bytes)) {
            throw new IllegalStateException("Invalid side file %s: %s".formatted(file.location(), FileLedger.REMEDY));
        }
        return new LedgerRun(bytes);
    }

    private static boolean isIntact(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        return bytes.length >= HEADER_BYTES + Integer.BYTES
                && in.getInt() == MAGIC
                && in.getInt() == VERSION
                && in.getInt(bytes.length - Integer.BYTES) == checksum(bytes);
    }

    void write(OutputFile file) {
        try (OutputStream out = file.create()) {
            out.write(bytes);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write the record of loaded files " + file.location(), e);
        }
    }

    int count() {
        return (bytes.length - HEADER_BYTES) / ENTRY_BYTES;
    }

    int sizeBytes() {
        return bytes.length;
    }

    LedgerRun mergedWith(LedgerRun other) {
        ByteBuffer out = begin(count() + other.count());
        int mine = 0;
        int theirs = 0;
        while (mine < count() || theirs < other.count()) {
            if (theirs == other.count()
                    || (mine < count() && compare(mine, other.bytes, at(theirs), SORTED_BYTES) < 0)) {
                out.put(bytes, at(mine++), ENTRY_BYTES);
            } else {
                out.put(other.bytes, at(theirs++), ENTRY_BYTES);
            }
        }
        return finish(out);
    }

    /** The file's newest entry that passes the test, which sees the newer ones first. */
    @Nullable
    Entry newest(FileKey file, Predicate<Entry> test) {
        byte[] key = bytesOf(file);
        int low = 0;
        int high = count();
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (compare(middle, key, 0, KEY_BYTES) <= 0) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        for (int index = low - 1; index >= 0 && compare(index, key, 0, KEY_BYTES) == 0; index--) {
            ByteBuffer in = ByteBuffer.wrap(bytes).position(at(index) + KEY_BYTES);
            Entry entry =
                    new Entry(in.getLong(), new FilePlace(in.getLong(), in.getLong(), in.getInt(), in.get() != 0));
            if (test.test(entry)) {
                return entry;
            }
        }
        return null;
    }

    private int compare(int index, byte[] other, int from, int length) {
        return Arrays.compareUnsigned(bytes, at(index), at(index) + length, other, from, from + length);
    }

    private static int at(int index) {
        return HEADER_BYTES + index * ENTRY_BYTES;
    }

    private static byte[] bytesOf(FileKey key) {
        return ByteBuffer.allocate(KEY_BYTES)
                .putLong(key.high())
                .putLong(key.low())
                .array();
    }

    private static ByteBuffer begin(int entries) {
        return ByteBuffer.allocate(at(entries) + Integer.BYTES).putInt(MAGIC).putInt(VERSION);
    }

    @SuppressWarnings("ByteBufferBackingArray") // The buffer wraps a whole array.
    private static LedgerRun finish(ByteBuffer out) {
        return new LedgerRun(out.putInt(checksum(out.array())).array());
    }

    private static int checksum(byte[] bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, 0, bytes.length - Integer.BYTES);
        return (int) crc.getValue();
    }
}
