package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.RecordAction;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeValues;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Reservation;
import java.util.Map;

/** Makes rows of MongoDB's documents, which its events and their keys hold as JSON text. A row's key is {@code _id}. */
final class MongoDocuments implements AutoCloseable {
    static final String ID = "_id";

    private static final String SEND_WHOLE = "set Debezium's capture.mode to change_streams_update_full";

    private final Tape in;
    private final Tape row;
    private final Tape document;
    private final Tape id;
    private final int maxDepth;

    MongoDocuments(Tape event, Tape row, int maxDepth, Reservation memory) {
        this.in = event;
        this.row = row;
        this.document = new Tape(memory);
        this.id = new Tape(memory);
        this.maxDepth = maxDepth;
    }

    /** Adds the fields of the document in this text to the row, or rejects that. */
    void add(int text) {
        if (Tokens.parseObject(in.bytes(text), in.from(text), in.to(text), document, maxDepth)) {
            new ExtendedJson(document, row).copyFields(0);
            row.end(0);
        } else {
            row.reject("Cannot read an event's text as a MongoDB document: send one JSON object in it");
        }
    }

    /** Adds the fields that an update has set or removed, from an event that lacks the document. */
    RecordAction addUpdate(int description) {
        int updated = Tokens.field(in, description, "updatedFields");
        if (Tokens.is(in, updated, TokenType.TEXT)) {
            add(updated);
        }
        int removed = Tokens.field(in, description, "removedFields");
        for (int name = removed + 1; hasElements(removed) && name < in.after(removed); name = in.after(name)) {
            row.add(TokenType.TEXT, Tokens.text(in, name));
            row.add(TokenType.NULL, 0);
        }
        row.end(0);
        if (hasElements(Tokens.field(in, description, "truncatedArrays"))) {
            row.reject("Cannot shorten an array by an update that lacks its document: " + SEND_WHOLE);
        }
        return asPatch();
    }

    /**
     * Whether an unwrapped event holds only the fields that an update has set. A whole document begins with its id, and
     * ExtractNewDocumentState puts the id behind the fields of an update.
     */
    boolean isPartial(int object) {
        int own = Tokens.field(in, object, ID);
        for (int name = in.after(own); name < in.after(object); name = in.after(name + 1)) {
            if (!in.name(name).startsWith("__")) {
                return false;
            }
        }
        int op = Tokens.field(in, object, "__op");
        return own == object + 2
                ? Tokens.isText(in, op, "u")
                : !Tokens.isText(in, op, "c") && !Tokens.isText(in, op, "r");
    }

    /**
     * Treats the row as a patch, but rejects it if the update sets a nested field or an object. MongoDB replaces such
     * an object, whereas a patch would merge it with the stored one.
     */
    RecordAction asPatch() {
        for (int name = 1; row.rejection() == null && name < row.after(0); name = row.after(name + 1)) {
            if (row.name(name).indexOf('.') >= 0
                    || (row.kind(name + 1) == TokenType.OBJECT && !Tokens.isText(row, name, ID))) {
                row.reject("Cannot change the nested field %s by an update that lacks its document: %s"
                        .formatted(row.nameExcerpt(name), SEND_WHOLE));
            }
        }
        return RecordAction.PATCH;
    }

    /** Whether an unwrapped event's {@code _id} is the id in its message key. */
    boolean hasId(int object, MessageKey key) {
        int own = Tokens.field(in, object, ID);
        return key.onlyId() != Tokens.ABSENT && TapeValues.areSame(in, own, key.tape(), key.onlyId());
    }

    /** Adds the id in a message key to the row, unless that has one. An envelope's key holds it as JSON text. */
    void addId(MessageKey key) {
        if (Tokens.field(row, 0, ID) != Tokens.ABSENT) {
            return;
        }
        Tape sent = key.tape();
        int value = key.onlyId();
        row.add(TokenType.TEXT, ID);
        String text = Tokens.is(sent, value, TokenType.TEXT)
                ? new String(sent.bytes(value), sent.from(value), sent.length(value), UTF_8)
                : "";
        if ((text.startsWith("{") || text.startsWith("\"")) && Tokens.parseFields(Map.of(ID, text), id, maxDepth)) {
            new ExtendedJson(id, row).copy(2);
        } else {
            new ExtendedJson(sent, row).copy(value);
        }
        row.end(0);
    }

    @Override
    public void close() {
        document.close();
        id.close();
    }

    private boolean hasElements(int array) {
        return Tokens.is(in, array, TokenType.ARRAY) && in.after(array) > array + 1;
    }
}
