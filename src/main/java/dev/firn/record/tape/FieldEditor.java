package dev.firn.record.tape;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.schema.FieldRules.Fate;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntPredicate;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * Copies values from one tape to another, and applies {@link FieldRules} on the way. What it leaves out or hashes reaches no
 * column, no JSON text and no rescued value. One thread at a time may use it.
 */
public final class FieldEditor {
    private static final int MAX_REMEMBERED = 2048;
    private static final int MAX_REMEMBERED_CHARS = 256;

    /** A name that was looked up, and those seen under it. */
    private static final class Node {
        final Fate fate;
        final byte[] sentName;
        final byte @Nullable [] newName;
        final Map<ByteBuffer, Node> parts = new HashMap<>();
        // Records mostly send their fields in one order, so each name remembers the first under it and the one after
        // it.
        @Nullable
        Node first;

        @Nullable
        Node next;

        // The last writer's type that it came with, and the number of what that becomes.
        @Nullable
        Type sentType;

        int typeNumber;
        int typesVersion;

        Node(Fate fate, byte[] sentName) {
            this.fate = fate;
            this.sentName = sentName;
            this.newName = fate.newName() == null ? null : fate.newName().getBytes(UTF_8);
        }
    }

    private final FieldRules rules;
    private final @Nullable ValueHasher hasher;
    private final boolean renames;
    private final Node root = new Node(Fate.ROOT, new byte[0]);
    private int remembered;
    // The writer's types of the last record, and the same with those that edits have made of them.
    private List<Type> sentTypes = List.of();
    private List<Type> types = new ArrayList<>();
    private int typesVersion;
    private long edits;
    private int recordsArray = -1;

    /** Without a hasher, hashed fields stay as they are. Without {@code renames}, all fields keep their names. */
    public FieldEditor(FieldRules rules, @Nullable ValueHasher hasher, boolean renames) {
        this.rules = rules;
        this.hasher = hasher;
        this.renames = renames;
    }

    /** Begins a record on {@code to} for the values of the one on {@code from}. */
    @SuppressWarnings("ReferenceEquality") // A reader gives all its records one list.
    public void begin(Tape from, Tape to) {
        if (from.writerTypes() != sentTypes) {
            sentTypes = from.writerTypes();
            types = new ArrayList<>(sentTypes);
            typesVersion++;
        }
        to.begin(types);
    }

    /** Grows with each field that is left out or hashed. */
    public long edits() {
        return edits;
    }

    /** Adds a value whose names count from a record's top level. */
    public void copyRecord(Tape from, int token, Tape to) {
        copyValue(from, token, root, to);
    }

    /** The same for one that has records of their own in the array with this token. */
    public void copyRecord(Tape from, int token, int records, Tape to) {
        recordsArray = records;
        copyValue(from, token, root, to);
        recordsArray = -1;
    }

    /** Adds a value that has this dotted name. */
    public void copyValue(Tape from, int token, String dottedName, Tape to) {
        String path = ColumnNames.fold(dottedName);
        copyValue(
                from,
                token,
                path.isEmpty() ? root : new Node(new Fate(path, path, null, false, false), new byte[0]),
                to);
    }

    /** Adds the fields of a record, or of a part of one, to the open object on {@code to}. */
    public void copyFields(Tape from, int object, IntPredicate takesName, Tape to) {
        copyFields(from, object, root, takesName, to);
    }

    private void copyValue(Tape from, int token, Node node, Tape to) {
        TokenType kind = from.kind(token);
        if (kind == TokenType.ARRAY) {
            int array = to.copyWithFault(from, token);
            for (int element = token + 1; element < from.after(token); element = from.after(element)) {
                copyValue(from, element, token == recordsArray ? root : node, to);
            }
            to.end(array);
        } else if (hasher != null && node.fate.isHashed() && kind != TokenType.NULL && !isHash(from, token)) {
            edits++;
            hasher.add(from, token, to);
        } else if (kind == TokenType.OBJECT) {
            int object = to.copyWithFault(from, token);
            copyFields(from, token, node, name -> true, to);
            to.end(object);
        } else {
            to.copyWithFault(from, token);
        }
    }

    private void copyFields(Tape from, int object, Node parent, IntPredicate takesName, Tape to) {
        Node before = null;
        for (int name = object + 1; name < from.after(object); name = from.after(name + 1)) {
            Node field = find(parent, before, from, name);
            before = field;
            if (field.fate.isIgnored()) {
                edits++;
            } else if (takesName.test(name)) {
                int copy = to.size();
                if (renames && field.newName != null) {
                    to.addName(field.newName, (int) from.number(name));
                } else {
                    to.copyWithFault(from, name);
                }
                if (renames && from.number(name) != 0) {
                    to.setWriterType(copy, typeNumber(field, from, name));
                }
                copyValue(from, name + 1, field, to);
            }
        }
    }

    /** A new column must get the type that the values have after their edits. */
    @SuppressWarnings("ReferenceEquality") // Comparing nested types would cost what the check is there to save.
    private int typeNumber(Node field, Tape from, int name) {
        Type sent = Objects.requireNonNull(from.writerType(name));
        if (field.sentType != sent || field.typesVersion != typesVersion) {
            Type after = rules.typeAfter(field.fate, sent);
            if (!after.equals(sent) && !types.contains(after)) {
                types.add(after);
            }
            field.sentType = sent;
            field.typesVersion = typesVersion;
            field.typeNumber = after.equals(sent) ? (int) from.number(name) : types.indexOf(after) + 1;
        }
        return field.typeNumber;
    }

    public static boolean isHash(Tape tape, int value) {
        return tape.kind(value) == TokenType.TEXT && tape.number(value) == Tape.HASHED;
    }

    private Node find(Node parent, @Nullable Node before, Tape tape, int token) {
        byte[] bytes = tape.bytes(token);
        Node guess = before == null ? parent.first : before.next;
        if (guess != null
                && Arrays.equals(guess.sentName, 0, guess.sentName.length, bytes, tape.from(token), tape.to(token))) {
            return guess;
        }
        Node field = parent.parts.get(ByteBuffer.wrap(bytes, tape.from(token), tape.length(token)));
        if (field == null) {
            Fate fate = rules.fateOf(parent.fate, tape.name(token));
            if (remembered == MAX_REMEMBERED || fate.sentPath().length() + tape.length(token) > MAX_REMEMBERED_CHARS) {
                return new Node(fate, new byte[0]);
            }
            remembered++;
            field = new Node(fate, Arrays.copyOfRange(bytes, tape.from(token), tape.to(token)));
            parent.parts.put(ByteBuffer.wrap(field.sentName), field);
        }
        if (before == null) {
            parent.first = field;
        } else {
            before.next = field;
        }
        return field;
    }
}
