package dev.firn.table.dedup;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.jspecify.annotations.Nullable;

/**
 * Receipts sorted by key. A lookup searches the stored bytes directly, without parsing them. The format is big-endian:
 * the magic number "FRCP", the version, 56 bytes for each receipt in the order of its components, and a CRC-32C of all
 * that.
 */
final class ReceiptFile {
    static final String REMEDY =
            "restore it, or give its idempotency keys up as the runbook says under Lost side files";

    /** The file is cut off or corrupt. */
    static final class DamagedException extends UncheckedIOException {
        DamagedException(String location) {
            super(
                    "Invalid receipt file %s: %s".formatted(location, REMEDY),
                    new IOException("Not a whole receipt file"));
        }
    }

    private static final int MAGIC = 0x46524350;
    private static final int VERSION = 1;
    private static final int HEADER_BYTES = 8;
    static final int RECEIPT_BYTES = 56;

    private final ByteBuffer bytes;

    private ReceiptFile(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    /** No two of the receipts may have one key. */
    static ReceiptFile of(Collection<Receipt> receipts) {
        ByteBuffer bytes = ByteBuffer.allocate(HEADER_BYTES + receipts.size() * RECEIPT_BYTES + Integer.BYTES);
        bytes.putInt(MAGIC).putInt(VERSION);
        receipts.stream()
                .sorted(Comparator.comparing(
                        Receipt::key,
                        Comparator.comparingLong(IdempotencyKey::high).thenComparingLong(IdempotencyKey::low)))
                .forEachOrdered(receipt -> bytes.putLong(receipt.key().high())
                        .putLong(receipt.key().low())
                        .putLong(receipt.key().body())
                        .putInt(receipt.accepted())
                        .putInt(receipt.rejected())
                        .putLong(receipt.snapshotId())
                        .putLong(receipt.millis())
                        .putLong(receipt.commit()));
        return new ReceiptFile(bytes.putInt(checksum(bytes)));
    }

    static ReceiptFile read(InputFile file) {
        ByteBuffer bytes;
        try (InputStream in = file.newStream()) {
            bytes = ByteBuffer.wrap(in.readAllBytes());
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read receipts from " + file.location(), e);
        }
        if (!isIntact(bytes)) {
            throw new DamagedException(file.location());
        }
        return new ReceiptFile(bytes);
    }

    static boolean isIntact(ByteBuffer bytes) {
        return bytes.capacity() >= HEADER_BYTES + Integer.BYTES
                && bytes.getInt(0) == MAGIC
                && bytes.getInt(Integer.BYTES) == VERSION
                && bytes.getInt(bytes.capacity() - Integer.BYTES) == checksum(bytes);
    }

    @SuppressWarnings("ByteBufferBackingArray") // The buffer always wraps a whole array.
    void write(OutputFile file) {
        try (OutputStream out = file.create()) {
            out.write(bytes.array());
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write receipts to " + file.location(), e);
        }
    }

    int sizeBytes() {
        return bytes.capacity();
    }

    List<Receipt> all() {
        return IntStream.range(0, count()).mapToObj(this::get).toList();
    }

    @Nullable
    Receipt find(IdempotencyKey key) {
        int first = 0;
        int last = count() - 1;
        while (first <= last) {
            int middle = (first + last) >>> 1;
            int at = HEADER_BYTES + middle * RECEIPT_BYTES;
            int order = Long.compare(bytes.getLong(at), key.high());
            order = order != 0 ? order : Long.compare(bytes.getLong(at + Long.BYTES), key.low());
            if (order == 0) {
                return get(middle);
            } else if (order < 0) {
                first = middle + 1;
            } else {
                last = middle - 1;
            }
        }
        return null;
    }

    private int count() {
        return (bytes.capacity() - HEADER_BYTES) / RECEIPT_BYTES;
    }

    private Receipt get(int index) {
        ByteBuffer in = bytes.slice(HEADER_BYTES + index * RECEIPT_BYTES, RECEIPT_BYTES);
        IdempotencyKey key = new IdempotencyKey(in.getLong(), in.getLong(), in.getLong());
        return new Receipt(key, in.getInt(), in.getInt(), in.getLong(), in.getLong(), in.getLong());
    }

    private static int checksum(ByteBuffer bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes.slice(0, bytes.capacity() - Integer.BYTES));
        return (int) crc.getValue();
    }
}
