package dev.firn.record.column;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.tape.Tape;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** One field of a schema, prepared for matching names and storing values. Immutable. */
public final class CompiledField {
    public static final int UNKNOWN = -1;
    public static final int AMBIGUOUS = -2;

    public final Types.NestedField definition;
    public final Type type;
    public final Type.TypeID typeId;
    /** Whether it is a timestamp with a zone. */
    public final boolean zoned;
    /** The full name, as Iceberg writes it. Empty for the row itself. */
    public final String path;
    /** This field's number within its {@link CompiledSchema}, counted from 0. Arrays of per-field state use it. */
    public final int index;
    /** Whether this is or lies in the key of a map, which Iceberg cannot change. */
    public final boolean inKey;
    /** Whether this lies in a list or a map. */
    public final boolean repeated;

    /** What this is a part of. Null for the row itself. */
    public final @Nullable CompiledField parent;

    /** A struct's fields, a list's element, or a map's key and value. */
    public final CompiledField[] parts;
    /** Whether the field is required or has a write default, so that a record cannot simply leave it null. */
    public final boolean needed;

    public final int neededParts;

    public final QuotedName quotedName;

    /** In UTF-8. */
    public final byte[] name;
    // A hash table of the parts' names, with open addressing. An entry is an index in parts plus one, or 0 if free.
    private final int[] byExactName;
    private final Map<String, Integer> byFoldedName = new HashMap<>();

    CompiledField(
            Types.NestedField field, @Nullable CompiledField parent, String path, boolean inKey, AtomicInteger count) {
        this.parent = parent;
        this.repeated = parent != null && (parent.repeated || parent.typeId != Type.TypeID.STRUCT);
        this.definition = field;
        this.type = field.type();
        this.typeId = type.typeId();
        this.zoned = type.equals(Types.TimestampType.withZone()) || type.equals(Types.TimestampNanoType.withZone());
        this.path = path;
        this.index = count.getAndIncrement();
        this.inKey = inKey;
        this.needed = field.isRequired() || field.writeDefault() != null;
        this.name = field.name().getBytes(StandardCharsets.UTF_8);
        this.quotedName = new QuotedName(field.name());
        List<Types.NestedField> fields =
                type.isNestedType() ? type.asNestedType().fields() : List.of();
        this.parts = new CompiledField[fields.size()];
        this.byExactName = new int[Integer.highestOneBit(4 * parts.length + 1)];
        for (int position = 0; position < parts.length; position++) {
            Types.NestedField part = fields.get(position);
            boolean key = inKey || (type.isMapType() && position == 0);
            parts[position] = new CompiledField(part, this, ColumnNames.join(path, part.name()), key, count);
            byte[] partName = parts[position].name;
            byExactName[bucket(partName, 0, partName.length)] = position + 1;
            byFoldedName.merge(ColumnNames.fold(part.name()), position, (first, second) -> AMBIGUOUS);
        }
        this.neededParts =
                (int) Arrays.stream(parts).filter(part -> part.needed).count();
    }

    /**
     * The position in {@link #parts} of the field that a name token names, or {@link #UNKNOWN} or {@link #AMBIGUOUS}.
     * The position {@code guess} is tried first, because records mostly send their fields in the same order.
     */
    public int find(Tape tape, int token, int guess) {
        int position = findExactly(tape.bytes(token), tape.from(token), tape.to(token), guess);
        return position != UNKNOWN ? position : findFolded(ColumnNames.fold(tape.name(token)));
    }

    /** The position of the field whose name is this one when case is ignored. */
    public int findFolded(String folded) {
        return byFoldedName.getOrDefault(folded, UNKNOWN);
    }

    public int findExactly(byte[] bytes, int from, int to, int guess) {
        return guess < parts.length && parts[guess].isNamed(bytes, from, to) ? guess : findExactly(bytes, from, to);
    }

    public int findExactly(byte[] bytes, int from, int to) {
        return byExactName[bucket(bytes, from, to)] - 1;
    }

    /** The entry that holds this name, or the free one where it belongs. */
    private int bucket(byte[] bytes, int from, int to) {
        int hash = 0;
        for (int i = from; i < to; i++) {
            hash = 31 * hash + bytes[i];
        }
        int mask = byExactName.length - 1;
        int bucket = ((hash * 0x9E3779B9) >>> 12) & mask;
        while (byExactName[bucket] > 0 && !parts[byExactName[bucket] - 1].isNamed(bytes, from, to)) {
            bucket = (bucket + 1) & mask;
        }
        return bucket;
    }

    private boolean isNamed(byte[] bytes, int from, int to) {
        return name.length == to - from && Arrays.equals(name, 0, name.length, bytes, from, to);
    }
}
