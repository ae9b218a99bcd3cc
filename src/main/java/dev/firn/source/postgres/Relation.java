package dev.firn.source.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** The columns that a table had when the changes after this message were made. The stream gives no column numbers. */
record Relation(long oid, boolean hasFullIdentity, List<Field> fields) {
    /** @param isIdentity whether an update or a delete sends its former value */
    record Field(String name, long typeOid, int modifier, boolean isIdentity) {}

    /** Reads the body of pgoutput's Relation message. */
    static Relation read(ByteBuffer message) {
        long oid = Integer.toUnsignedLong(message.getInt());
        text(message);
        text(message);
        boolean isFull = message.get() == 'f';
        List<Field> fields = new ArrayList<>();
        for (int count = message.getShort(); count > 0; count--) {
            boolean isIdentity = (message.get() & 1) != 0;
            fields.add(
                    new Field(text(message), Integer.toUnsignedLong(message.getInt()), message.getInt(), isIdentity));
        }
        return new Relation(oid, isFull, fields);
    }

    private static String text(ByteBuffer message) {
        int length = 0;
        while (message.get(message.position() + length) != 0) {
            length++;
        }
        byte[] bytes = new byte[length];
        message.get(bytes).get();
        return new String(bytes, UTF_8);
    }
}
