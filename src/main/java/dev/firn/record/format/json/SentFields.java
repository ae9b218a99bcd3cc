package dev.firn.record.format.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.column.QuotedName;
import dev.firn.record.format.json.NamedColumns.Column;
import dev.firn.record.tape.ByteWords;
import dev.firn.record.transform.Transformer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Recognises the top-level names of JSON records that have a transform, and knows which of them lead straight to a column. */
final class SentFields {
    private static final int MAX_FIELDS = 512;
    private static final int MAX_NAME_BYTES = 128;

    /** A name as it is sent. */
    static final class Field {
        final byte[] name;
        final QuotedName quotedName;
        /** The column that gets its scalars as they are, if any. */
        final @Nullable Column column;
        // The field that came after it last.
        private @Nullable Field next;

        private Field(byte[] name, @Nullable Column column) {
            this.name = name;
            this.quotedName = new QuotedName(new String(name, UTF_8));
            this.column = column;
        }
    }

    private final NamedColumns columns;
    private final Transformer transformer;
    private final Map<ByteBuffer, Field> fields = new HashMap<>();
    private @Nullable Field first;

    SentFields(NamedColumns columns, Transformer transformer) {
        this.columns = columns;
        this.transformer = transformer;
    }

    /** The field whose quoted name begins here, after the given one. Null if the name is unusual. */
    @Nullable
    Field find(@Nullable Field before, byte[] in, int at) {
        Field guess = before == null ? first : before.next;
        if (guess != null && guess.quotedName.isAt(in, at)) {
            return guess;
        }
        int end = JsonBytes.endOfPlainString(in, at);
        if (end == JsonBytes.OTHER || ByteWords.byteAt(in, end) != ':' || end - at > MAX_NAME_BYTES) {
            return null;
        }
        Field field = fields.get(ByteBuffer.wrap(in, at + 1, end - at - 2));
        if (field == null && fields.size() < MAX_FIELDS) {
            field = add(Arrays.copyOfRange(in, at + 1, end - 1));
        }
        if (before == null) {
            first = field;
        } else {
            before.next = field;
        }
        return field;
    }

    private Field add(byte[] name) {
        String plain = transformer.plainColumnOf(new String(name, UTF_8));
        byte[] column = plain == null ? null : plain.getBytes(UTF_8);
        Column root = columns.root();
        Field field = new Field(
                name, column == null ? null : columns.part(root, root.field.findExactly(column, 0, column.length)));
        fields.put(ByteBuffer.wrap(name), field);
        return field;
    }
}
