package dev.firn.record.format.json;

import static dev.firn.record.format.json.JsonBytes.OTHER;
import static dev.firn.record.tape.ByteWords.byteAt;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.format.Utf8;
import dev.firn.record.tape.ByteWords;
import dev.firn.record.value.PlainValues;
import org.apache.iceberg.types.Type.TypeID;

/** Stores the JSON values that plainly fit their columns, straight from their bytes. */
final class JsonScalars {
    private final PlainValues values;

    JsonScalars(TargetTable target) {
        this.values = new PlainValues(target);
    }

    /** Returns where the value ends, or stores nothing and returns {@link JsonBytes#OTHER} for one that the tape must take. */
    int store(CompiledField field, ColumnVector column, int slot, byte[] in, int at) {
        if (field.typeId == TypeID.STRING) {
            return byteAt(in, at) == '"' ? string((BytesVector) column, slot, in, at + 1) : OTHER;
        }
        boolean isQuoted = field.typeId == TypeID.TIMESTAMP;
        int end =
                isQuoted && byteAt(in, at) != '"' ? PlainValues.OTHER : values.read(field, in, isQuoted ? at + 1 : at);
        if (end == PlainValues.OTHER || !(isQuoted ? byteAt(in, end) == '"' : endsValue(in, end))) {
            return OTHER;
        }
        ((LongVector) column).add(slot, values.value());
        return isQuoted ? end + 1 : end;
    }

    /** Copies the text into the column's spare room while it looks for the end. */
    private static int string(BytesVector column, int slot, byte[] in, int start) {
        byte[] out = column.data();
        int to = column.used();
        int at = start;
        long seen = 0;
        // An escape at the end of a word writes up to four bytes more.
        while (at <= in.length - Long.BYTES && to <= out.length - Long.BYTES - Integer.BYTES) {
            long word = ByteWords.word(in, at);
            ByteWords.putWord(out, to, word);
            seen |= word;
            long stops = JsonBytes.stops(word);
            if (stops == 0) {
                at += Long.BYTES;
                to += Long.BYTES;
                continue;
            }
            at += ByteWords.firstByte(stops);
            to += ByteWords.firstByte(stops);
            if (in[at] == '"') {
                if ((seen & ByteWords.TOP_BITS) != 0 && Utf8.firstInvalid(in, start, at) >= 0) {
                    return OTHER;
                }
                column.addWritten(slot, to);
                return at + 1;
            }
            int character = in[at] == '\\' ? JsonEscapes.characterAt(in, at, in.length) : -1;
            if (character < 0) {
                return OTHER;
            }
            to = JsonEscapes.encode(character, out, to);
            at += JsonEscapes.length(in, at, character);
        }
        return withoutRoom(column, slot, in, start);
    }

    /** Grows the column for text of plain ASCII. The tape takes any other. */
    private static int withoutRoom(BytesVector column, int slot, byte[] in, int start) {
        int end = JsonBytes.endOfPlainString(in, start - 1);
        if (end != OTHER) {
            column.add(slot, in, start, end - 1 - start);
        }
        return end;
    }

    private static boolean endsValue(byte[] in, int at) {
        return byteAt(in, at) == ',' || byteAt(in, at) == '}';
    }
}
