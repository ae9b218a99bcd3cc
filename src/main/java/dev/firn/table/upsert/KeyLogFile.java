package dev.firn.table.upsert;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.LongConsumer;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/** The stored form of one run of a {@link KeyLog}: see docs/internals/stored-formats.md. */
public final class KeyLogFile {
    /** An entry is a digest, a value, and the sequence number of the commit that set it. */
    static final int WIDTH = 4;

    static final String EXTENSION = "keys";

    private static final long MAGIC_AND_VERSION = 0x464B4559_00000001L;

    private KeyLogFile() {}

    public static boolean isKeyLogFile(String path) {
        return path.endsWith("." + EXTENSION);
    }

    /**
     * Gives each long of a file with this many entries.
     *
     * @throws IOException if the file is not whole, after which what was given is void
     */
    public static void read(InputFile file, long entries, LongConsumer action) throws IOException {
        CRC32C checksum = new CRC32C();
        try (DataInputStream in =
                new DataInputStream(new CheckedInputStream(new BufferedInputStream(file.newStream()), checksum))) {
            if (in.readLong() != MAGIC_AND_VERSION) {
                throw new IOException("it is not a key log of version 1");
            }
            for (long i = 0; i < entries * WIDTH; i++) {
                action.accept(in.readLong());
            }
            if ((int) checksum.getValue() != in.readInt()) {
                throw new IOException("its checksum is wrong");
            }
        }
    }

    static void write(OutputFile file, KeyRun run) {
        CRC32C checksum = new CRC32C();
        try (DataOutputStream out =
                new DataOutputStream(new CheckedOutputStream(new BufferedOutputStream(file.create()), checksum))) {
            out.writeLong(MAGIC_AND_VERSION);
            for (long entry = 0; entry < run.size(); entry++) {
                for (int field = 0; field < WIDTH; field++) {
                    out.writeLong(run.get(entry, field));
                }
            }
            out.writeInt((int) checksum.getValue());
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write " + file.location(), e);
        }
    }
}
