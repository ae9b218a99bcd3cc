package dev.firn.inspect;

import dev.firn.dedup.ReceiptStore;
import dev.firn.memory.MemoryBudget;
import dev.firn.parquet.reader.ParquetFooter;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.puffin.Puffin;
import org.apache.iceberg.puffin.PuffinReader;

/** Checks the length and the structure of one file, without decoding its rows. Each failure says what is wrong. */
final class FileCheck {
    private static final byte[] PARQUET_MAGIC = "PAR1".getBytes(StandardCharsets.US_ASCII);

    private FileCheck() {}

    static void length(InputFile file, long recordedBytes) throws IOException {
        long bytes = file.getLength();
        require(bytes == recordedBytes, "it has %d bytes, and the table records %d".formatted(bytes, recordedBytes));
    }

    static void content(InputFile file, ContentFile<?> recorded) throws IOException {
        length(file, recorded.fileSizeInBytes());
        switch (recorded.format()) {
            case PARQUET -> rows(parquetRows(file), recorded);
            case AVRO -> rows(avroRows(file), recorded);
            case PUFFIN -> {
                try (PuffinReader puffin = Puffin.read(file).build()) {
                    puffin.fileMetadata();
                }
            }
            default -> {
                // Firn has no reader for ORC, so the length must do.
            }
        }
    }

    static void sideFile(InputFile file, long recordedEntries) throws IOException {
        if (ReceiptStore.isReceiptFile(file.location())) {
            try (InputStream in = file.newStream()) {
                require(ReceiptStore.isIntact(in.readAllBytes()), "it is not a whole receipt file");
            }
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

    private static long parquetRows(InputFile file) throws IOException {

        try (SeekableInputStream in = file.newStream()) {
            require(
                    Arrays.equals(in.readNBytes(PARQUET_MAGIC.length), PARQUET_MAGIC),
                    "it does not begin as Parquet does");
        }
        return ParquetFooter.read(file, MemoryBudget.unlimited()).rows();
    }

    private static long avroRows(InputFile file) throws IOException {
        try (InputStream in = file.newStream();
                DataFileStream<Object> blocks = new DataFileStream<>(in, new GenericDatumReader<>())) {
            long rows = 0;
            while (blocks.hasNext()) {
                rows += blocks.getBlockCount();
                blocks.nextBlock();
            }
            return rows;
        }
    }
}
