package dev.firn.model.vector;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Writes what each row of a batch does to an upsert table, and reads that back. The journal stores these bytes, so they must
 * never change: see docs/internals/stored-formats.md.
 */
public final class RowChangesCodec {
    /** A kind of change is stored as its index in this list. */
    private static final List<RowChanges.Kind> KINDS = List.of(
            RowChanges.Kind.UPSERT,
            RowChanges.Kind.PATCH,
            RowChanges.Kind.DELETE,
            RowChanges.Kind.TRUNCATE,
            RowChanges.Kind.REJECTED);

    private RowChangesCodec() {}

    public static void write(RowChanges changes, int rows, DataOutput out) throws IOException {
        for (int row = 0; row < rows; row++) {
            out.writeByte(KINDS.indexOf(changes.kind(row)));
            if (changes.kind(row) == RowChanges.Kind.PATCH) {
                out.writeInt(changes.given(row).size());
                for (int fieldId : changes.given(row)) {
                    out.writeInt(fieldId);
                }
            }
        }
    }

    /** Sets the changes of the rows from one number up to another. {@code adjustGiven} may add to the fields of each patch. */
    public static void read(DataInput in, RowChanges changes, int from, int to, Consumer<Set<Integer>> adjustGiven)
            throws IOException {
        for (int row = from; row < to; row++) {
            RowChanges.Kind kind = KINDS.get(in.readByte());
            if (kind == RowChanges.Kind.PATCH) {
                Set<Integer> given = new HashSet<>();
                for (int count = in.readInt(); count > 0; count--) {
                    given.add(in.readInt());
                }
                adjustGiven.accept(given);
                changes.setPatch(row, given);
            } else if (kind != RowChanges.Kind.UPSERT) {
                changes.setKind(row, kind);
            }
        }
    }
}
