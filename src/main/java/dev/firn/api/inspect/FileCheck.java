package dev.firn.api.inspect;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.manifest.AvroBlocks;
import dev.firn.storage.parquet.reader.ParquetFooter;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.upsert.KeyLogFile;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.puffin.Puffin;
import org.apache.iceberg.puffin.PuffinReader;

/**
 * Checks the length and the structure of one file, without decoding its rows. The message of each exception says what
 * is wrong. Any part of the file that has to be held in memory whole must fit in the memory budget.
 */
final class FileCheck {
    private static final byte[] PARQUET_MAGIC = "PAR1".getBytes(StandardCharsets.US_ASCII);

    // The footer's length, its flags and the magic.
    private static final int PUFFIN_TAIL_BYTES = 12;
    private static final int HEAP_BYTES_A_JSON_BYTE = 12;

    private FileCheck() {}

    static void length(InputFile file, long recordedBytes) throws IOException {
        long bytes = file.getLength();
        require(bytes == recordedBytes, "it has %d bytes, and the table records %d".formatted(bytes, recordedBytes));
    }

    static void content(InputFile file, ContentFile<?> recorded, MemoryBudget budget) throws IOException {
        length(file, recorded.fileSizeInBytes());
        switch (recorded.format()) {
            case PARQUET -> rows(parquetRows(file, budget), recorded);
            case AVRO -> rows(avroRows(file), recorded);
            case PUFFIN -> puffinFooter(file, budget);
            default -> {
                // Firn has no reader for ORC, so the length must do.
            }
        }
    }

    /**
     * Checks the Avro blocks of a manifest or manifest list. Each must also fit in the memory budget, as Iceberg's
     * reader holds one whole block at a time.
     */
    static void blocks(InputFile file, MemoryBudget budget) {
        AvroBlocks.forEach(file, block -> requireRoom(block.storedBytes() + 2 * block.encodedBytes(), budget));
    }

    static void sideFile(InputFile file, long recordedEntries, MemoryBudget budget) throws IOException {
        if (ReceiptStore.isReceiptFile(file.location())) {
            requireRoom(2 * file.getLength(), budget);
            try (InputStream in = file.newStream()) {
                require(ReceiptStore.isIntact(in.readAllBytes()), "it is not a whole receipt file");
            }
        } else if (KeyLogFile.isKeyLogFile(file.location())) {
            KeyLogFile.read(file, recordedEntries, value -> {});
        } else if (file.location().endsWith(".avro")) {
            long entries = avroRows(file);
            require(
                    entries >= recordedEntries,
                    "it has %d entries, and the table records %d".formatted(entries, recordedEntries));
        } else {
            require(file.getLength() > 0, "it is empty");
        }
    }

    static void require(boolean holds, String otherwise) throws IOException {
        if (!holds) {
            throw new IOException(otherwise);
        }
    }

    private static void rows(long rows, ContentFile<?> recorded) throws IOException {
        require(
                rows == recorded.recordCount(),
                "it has %d rows, and the table records %d".formatted(rows, recorded.recordCount()));
    }

    private static void requireRoom(long bytes, MemoryBudget budget) {
        try (Reservation memory = budget.reserve()) {
            memory.grow(bytes);
        }
    }

    private static void puffinFooter(InputFile file, MemoryBudget budget) throws IOException {
        require(file.getLength() > PUFFIN_TAIL_BYTES, "it is too short for Puffin");
        try (SeekableInputStream in = file.newStream()) {
            in.seek(file.getLength() - PUFFIN_TAIL_BYTES);
            int footerBytes = ByteBuffer.wrap(in.readNBytes(Integer.BYTES))
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .getInt();
            require(footerBytes > 0 && footerBytes < file.getLength(), "it does not end in a Puffin footer");
            requireRoom((long) HEAP_BYTES_A_JSON_BYTE * footerBytes, budget);
        }
        try (PuffinReader puffin = Puffin.read(file).build()) {
            puffin.fileMetadata();
        }
    }

    private static long parquetRows(InputFile file, MemoryBudget budget) throws IOException {

        try (SeekableInputStream in = file.newStream()) {
            require(
                    Arrays.equals(in.readNBytes(PARQUET_MAGIC.length), PARQUET_MAGIC),
                    "it does not begin as Parquet does");
        }
        try (Reservation memory = budget.reserve()) {
            return ParquetFooter.read(file, memory).rows();
        }
    }

    private static long avroRows(InputFile file) {
        AtomicLong rows = new AtomicLong();
        AvroBlocks.forEach(file, block -> rows.addAndGet(block.entries()));
        return rows.get();
    }
}
