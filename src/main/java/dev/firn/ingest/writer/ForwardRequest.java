package dev.firn.ingest.writer;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/**
 * Asks a table's holder to commit a group of writes, or only what the journal holds. No such request outlives its sender.
 *
 * @param terms how soon to commit
 * @param file the location of the writes as {@link ForwardedWrites} has them, if they are too large for {@code writes}
 * @param writes empty for a flush, or if they are in a file
 */
@SuppressWarnings("ArrayRecordComponent") // Nothing compares these or changes the array.
record ForwardRequest(Terms terms, @Nullable String file, byte[] writes) {
    static final ForwardRequest FLUSH = new ForwardRequest(new Terms(0, false), null, new byte[0]);

    // Raise it with any change of what a request or a reply holds, the records of a Progress included.
    private static final byte VERSION = 1;

    /**
     * How a group was sealed.
     *
     * @param graceMillis how long the holder may wait for other replicas' groups, to commit them together
     * @param isPaid whether the commit counts against the table's budget
     */
    record Terms(long graceMillis, boolean isPaid) {}

    static ForwardRequest parse(byte[] bytes) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
        if (in.readByte() != VERSION) {
            throw new IOException("Cannot read a request that another release of Firn has written");
        }
        return new ForwardRequest(
                new Terms(in.readLong(), in.readBoolean()), in.readBoolean() ? in.readUTF() : null, in.readAllBytes());
    }

    boolean isFlush() {
        return file == null && writes.length == 0;
    }

    byte[] toBytes() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(writes.length + 256);
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeByte(VERSION);
            out.writeLong(terms.graceMillis());
            out.writeBoolean(terms.isPaid());
            out.writeBoolean(file != null);
            if (file != null) {
                out.writeUTF(file);
            }
            out.write(writes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }
}
