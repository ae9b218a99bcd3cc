package dev.firn.ingest.writer;

import com.github.luben.zstd.ZstdInputStream;
import com.github.luben.zstd.ZstdOutputStream;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.commit.StateProperties;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.DataOutput;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.UUID;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;

/** Compressed files in a table's metadata folder, in which batches wait that are not data files. */
public final class StagedStreams {
    /** The size in memory from which rows go into files, and not into the journal's database. About half of that is their messages. */
    public static final long LARGE_BYTES = 256 << 10;

    private static final String PREFIX = StateProperties.SIDE_FILE_PREFIX + "journal-";
    private static final String SUFFIX = ".bin";
    private static final int BUFFER_BYTES = 64 << 10;

    private StagedStreams() {}

    /** A file for a batch that an entry of the journal names. */
    public static OutputFile newFile(Table table, PrewrittenFiles staged) {
        return newFile(table, staged, PREFIX);
    }

    /** A file that nothing durable names, and that only the orphan sweep deletes after a crash. */
    static OutputFile newScratchFile(Table table, PrewrittenFiles staged) {
        return newFile(table, staged, StateProperties.SIDE_FILE_PREFIX + "waiting-");
    }

    /** Whether {@link #newFile} gives such names. */
    public static boolean isOfJournal(String fileName) {
        return fileName.startsWith(PREFIX) && fileName.endsWith(SUFFIX);
    }

    public static DataOutputStream create(OutputFile file) throws IOException {
        return new DataOutputStream(new BufferedOutputStream(
                new ZstdOutputStream(file.createOrOverwrite(), 1).setChecksum(true), BUFFER_BYTES));
    }

    public static DataInputStream open(FileIO io, String location) throws IOException {
        return new DataInputStream(new BufferedInputStream(
                new ZstdInputStream(io.newInputFile(location).newStream()), BUFFER_BYTES));
    }

    /** Writes the bytes after their length. */
    public static void writeBytes(byte[] bytes, DataOutput out) throws IOException {
        out.writeInt(bytes.length);
        out.write(bytes);
    }

    /** Reads what {@link #writeBytes} has written. */
    public static byte[] readBytes(DataInput in) throws IOException {
        byte[] bytes = new byte[in.readInt()];
        in.readFully(bytes);
        return bytes;
    }

    /** Reads the end of the file, which checks its checksum. */
    public static void requireEnd(DataInputStream file, String location) throws IOException {
        ValidationException.check(file.read() < 0, "Invalid staged file %s: restore it", location);
    }

    private static OutputFile newFile(Table table, PrewrittenFiles staged, String prefix) {
        return staged.io()
                .newOutputFile(((HasTableOperations) table)
                        .operations()
                        .metadataFileLocation(prefix + UUID.randomUUID() + SUFFIX));
    }
}
