package dev.firn.record.format.json;

import static dev.firn.record.tape.ByteWords.byteAt;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.QuotedName;
import org.jspecify.annotations.Nullable;

/** Finds the columns that a batch's JSON records name. It expects each name to be followed by the same one as last time. */
final class NamedColumns {
    /** A field of the schema, with its vector in this batch. */
    static final class Column {
        final CompiledField field;
        final QuotedName quotedName;
        final ColumnVector values;
        /** 1 if each object must name it, and else 0. */
        final int needed;
        /** The number of the last object that named it, by which a name that comes twice is found. */
        long namedIn;

        private final int position;
        private @Nullable Column next;
        private @Nullable Column firstPart;

        private Column(CompiledField field, int position, ColumnVector values) {
            this.field = field;
            this.quotedName = field.quotedName;
            this.position = position;
            this.values = values;
            this.needed = field.needed ? 1 : 0;
        }
    }

    private final Column root;
    private final @Nullable CompiledField reserved;
    private final @Nullable Column[] byIndex;

    /** The reserved field is one that Firn fills, and is never found. */
    NamedColumns(CompiledSchema compiled, StructVector rows, @Nullable CompiledField reserved) {
        this.root = new Column(compiled.root, 0, rows);
        this.reserved = reserved;
        this.byIndex = new Column[compiled.size()];
    }

    /** Stands for the row itself. */
    Column root() {
        return root;
    }

    /** The part of a struct at this position. Null if it is reserved, or the position is negative. */
    @Nullable
    Column part(Column struct, int position) {
        if (position < 0 || (reserved != null && struct.field.parts[position].index == reserved.index)) {
            return null;
        }
        CompiledField field = struct.field.parts[position];
        Column column = byIndex[field.index];
        if (column == null) {
            column = new Column(field, position, ((StructVector) struct.values).field(position));
            byIndex[field.index] = column;
        }
        return column;
    }

    /** The part whose quoted name and colon begin here, after the given one. Null if none has exactly that name. */
    @Nullable
    Column find(Column struct, @Nullable Column before, byte[] in, int at) {
        Column guess = before == null ? struct.firstPart : before.next;
        return guess != null && guess.quotedName.isAt(in, at) ? guess : learn(struct, before, in, at);
    }

    private @Nullable Column learn(Column struct, @Nullable Column before, byte[] in, int at) {
        Column column = part(struct, position(struct.field, before == null ? 0 : before.position + 1, in, at));
        if (before == null) {
            struct.firstPart = column;
        } else {
            before.next = column;
        }
        return column;
    }

    private static int position(CompiledField struct, int guess, byte[] in, int at) {
        if (guess < struct.parts.length && struct.parts[guess].quotedName.isAt(in, at)) {
            return guess;
        }
        int end = JsonBytes.endOfPlainString(in, at);
        return end == JsonBytes.OTHER || byteAt(in, end) != ':'
                ? CompiledField.UNKNOWN
                : struct.findExactly(in, at + 1, end - 1);
    }
}
