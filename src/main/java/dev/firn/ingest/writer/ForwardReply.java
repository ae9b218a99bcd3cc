package dev.firn.ingest.writer;

import dev.firn.table.dedup.ValidationResult;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.iceberg.exceptions.CommitStateUnknownException;

/**
 * What a table's holder has done with a {@link ForwardRequest}.
 *
 * @param validations one for each write, if they are validated
 * @param quietCommits what is left of the table's budget of commits
 */
record ForwardReply(Kind kind, List<ValidationResult> validations, int quietCommits) {
    /** Unless it says otherwise, nothing was stored. A reply begins with the name of its kind in every release. */
    enum Kind {
        /** A commit has decided on each write, or the journal is flushed. */
        VALIDATED,
        /** The writes are in the table, or none is. */
        UNKNOWN,
        NO_MEMORY,
        /** The receiver was itself forwarding to another replica, as the table is on its way from one holder to the next. */
        MOVING,
        /** The holder has failed. The sender commits the writes itself, which either works or shows it the cause. */
        DECLINED
    }

    static ForwardReply of(Kind kind) {
        return new ForwardReply(kind, List.of(), 0);
    }

    static ForwardReply parse(byte[] bytes) {
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
            Kind kind = Kind.valueOf(in.readUTF());
            return kind == Kind.VALIDATED
                    ? new ForwardReply(kind, PlainData.readAll(ValidationResult.class, in), in.readInt())
                    : of(kind);
        } catch (IOException | RuntimeException e) {
            throw new CommitStateUnknownException(e);
        }
    }

    byte[] toBytes() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeUTF(kind.name());
            PlainData.writeAll(validations, out);
            out.writeInt(quietCommits);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }
}
