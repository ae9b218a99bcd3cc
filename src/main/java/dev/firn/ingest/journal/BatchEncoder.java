package dev.firn.ingest.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.writer.PendingWrite;
import dev.firn.ingest.writer.StagedStreams;
import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.RowChangesCodec;
import dev.firn.model.vector.VectorCodec;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.deadletter.DeadLetterBytes;
import dev.firn.table.journal.NewEntry;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.Supplier;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.OutputFile;

/**
 * Writes a decoded batch as its part of an entry, which {@link RoundReader} reads. A small batch lies in the entry. A large
 * one is staged in the table's folder: appends as data files, and changes in a file of their own, since only their commit can
 * tell which of them become rows. See docs/internals/stored-formats.md.
 */
final class BatchEncoder {
    private static final int MAX_FILES_IN_ENTRY = 32;

    private BatchEncoder() {}

    /** Whether encoding this batch writes files, and so waits for the store. */
    static boolean isLarge(PendingWrite write) {
        return write.bytes > StagedStreams.LARGE_BYTES;
    }

    /** The {@code view} of the table has the partition spec of the entry's layout, and {@code staged} gets any files. */
    static NewEntry.Batch encode(PendingWrite write, BatchHeader header, Supplier<Table> view, PrewrittenFiles staged) {
        ByteArrayOutputStream body = new ByteArrayOutputStream(512);
        try (DataOutputStream out = new DataOutputStream(body)) {
            header.write(out);
            long stagedBytes = 0;
            if (isLarge(write)) {
                stagedBytes = stage(write, view.get(), staged, out);
            } else {
                out.writeBoolean(false);
                writeContent(write, List.of(), PartitionSpec.unpartitioned(), out);
            }
            return new NewEntry.Batch(body.toByteArray(), header.key(), recordsOf(write), stagedBytes);
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Cannot stage records for " + view.get().name(), e);
        }
    }

    /** Returns the size of the files. */
    private static long stage(PendingWrite write, Table table, PrewrittenFiles staged, DataOutputStream out)
            throws IOException {
        List<DataFile> files = List.of();
        if (write.rowChanges().isEmpty() && !write.rows.schema().columns().isEmpty()) {
            files = new PartitionedBatchWriter(table.spec(), table.properties(), table.locationProvider(), staged.io())
                    .write(List.of(write.rows));
        }
        long stagedBytes = files.stream().mapToLong(DataFile::fileSizeInBytes).sum();
        boolean hasOwnFile = files.isEmpty() || files.size() > MAX_FILES_IN_ENTRY || !write.deadLetters.isEmpty();
        out.writeBoolean(hasOwnFile);
        if (hasOwnFile) {
            OutputFile file = StagedStreams.newFile(table, staged);
            stagedBytes += writeFile(write, files, table.spec(), file);
            writeText(file.location(), out);
        } else {
            writeContent(write, files, table.spec(), out);
        }
        return stagedBytes;
    }

    static long recordsOf(PendingWrite write) {
        // On an upsert table, each bad record has a row too.
        return (long) write.rows.rows() + (write.rowChanges().isEmpty() ? write.deadLetters.size() : 0);
    }

    /** Returns the size of the content before compression. */
    private static long writeFile(PendingWrite write, List<DataFile> files, PartitionSpec spec, OutputFile file)
            throws IOException {
        try (DataOutputStream out = StagedStreams.create(file)) {
            writeContent(write, files, spec, out);
            return out.size();
        }
    }

    /** The rows are in the data files if there are any. */
    private static void writeContent(PendingWrite write, List<DataFile> files, PartitionSpec spec, DataOutputStream out)
            throws IOException {
        out.writeInt(files.size());
        for (DataFile file : files) {
            writeText(ContentFileParser.toJson(file, spec), out);
        }
        if (files.isEmpty()) {
            VectorCodec.write(write.rows, out);
        }
        RowChanges changes = write.rowChanges().orElse(null);
        if (changes != null) {
            RowChangesCodec.write(changes, write.rows.rows(), out);
        }
        out.writeInt(write.deadLetters.size());
        if (!write.deadLetters.isEmpty()) {
            StagedStreams.writeBytes(DeadLetterBytes.of(write.deadLetters), out);
            for (int letter = 0; letter < write.deadLetters.size(); letter++) {
                out.writeInt(changes == null ? 0 : changes.placeOfLetter(letter));
            }
        }
    }

    private static void writeText(String text, DataOutputStream out) throws IOException {
        StagedStreams.writeBytes(text.getBytes(UTF_8), out);
    }
}
