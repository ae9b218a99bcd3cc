package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.debezium.ConnectType.Encoding;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Says how rows in one schema of a source table are copied to its mirror. A row in an earlier schema is brought up to
 * date: renamed columns get their new names, and columns added since get the values that the source gave old rows.
 */
final class RowLayout implements AutoCloseable {
    private static final int FIELD_BYTES = 600;
    private static final int BYTES_PER_NAME_BYTE = 8;

    /**
     * What becomes of one field.
     *
     * @param name null to keep the one that was sent
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Slot(byte @Nullable [] name, ConnectType type, int writerType) {}

    /** What the rows were sent as. Without a schema, it has only the names of their fields. */
    final ConnectType sent;
    /** The fields to leave out, because they belong to dropped columns whose names the source has since used again. */
    final Set<String> stale;

    final SourceSchema schema;

    // Null for a field that the source has dropped, and whose name another column has now.
    private final @Nullable Slot[] slots;
    private final ScopedReservation memory;
    private final @Nullable Tape added;

    /** @param declared what the table's columns say of rows without a schema, or null for rows that have one */
    RowLayout(
            ConnectType sent,
            @Nullable ConnectType declared,
            boolean unwrapped,
            Set<String> stale,
            Mirror mirror,
            Reservation budget) {
        this.sent = sent;
        this.stale = stale;
        this.memory = new ScopedReservation(budget);
        memory.grow(sent.fields.stream()
                .mapToLong(field -> bytes(field.name().length))
                .sum());
        this.schema = SourceColumns.of(sent, unwrapped, budget);
        SourceTable source = mirror.checksColumns() ? mirror.source() : SourceTable.UNKNOWN;
        Map<String, String> renames = schema.hasSameColumnsAs(source.schema())
                ? Map.of()
                : source.history().renamesOf(schema);
        Set<String> displaced = SchemaChange.displaced(schema, renames);
        Map<String, SourceColumn> newest = SchemaChange.byName(source.schema());
        Map<String, String> lacking = source.history().values();
        this.slots = new Slot[sent.fields.size()];
        for (int index = 0; index < slots.length; index++) {
            ConnectType.Field field = sent.fields.get(index);
            String sentName = ColumnNames.fold(field.nameText());
            String renamed = renames.get(sentName);
            String name = renamed == null ? sentName : ColumnNames.fold(renamed);
            if (!stale.contains(sentName) && !displaced.contains(sentName)) {
                lacking.remove(name);
                byte[] newName = renamed == null ? null : renamed.getBytes(UTF_8);
                slots[index] = declared != null
                        ? new Slot(newName, declared.typeOf(name), 0)
                        : slotOf(field, newName, mirror.typedColumn(name), newest.get(name));
            }
        }
        this.added = lacking.isEmpty() ? null : parsed(lacking, budget);
    }

    /** The memory that a layout for this object takes. */
    static long bytes(Tape in, int object) {
        long bytes = 0;
        for (int name = object + 1; name < in.after(object); name = in.after(name + 1)) {
            bytes += bytes(in.length(name));
        }
        return bytes;
    }

    private static long bytes(int nameLength) {
        return FIELD_BYTES + (long) BYTES_PER_NAME_BYTE * nameLength;
    }

    /** Whether an object without a schema has just the fields of this layout. */
    boolean hasFieldsOf(Tape in, int object) {
        int index = 0;
        for (int name = object + 1; name < in.after(object); name = in.after(name + 1)) {
            if (index == slots.length
                    || !Tokens.hasBytes(in, name, sent.fields.get(index++).name())) {
                return false;
            }
        }
        return index == slots.length;
    }

    /**
     * Adds an object's fields to the row. {@code wanted} is given each name token, and says whether to copy that field.
     */
    void copy(Tape in, int object, IntPredicate wanted, ConnectValues values, Tape row) {
        int position = 0;
        for (int name = object + 1; name < in.after(object); name = in.after(name + 1)) {
            int index = sent.indexOf(in, name, position++);
            Slot slot = index < 0 ? new Slot(null, ConnectType.UNKNOWN, 0) : slots[index];
            if (slot == null || !wanted.test(name)) {
                continue;
            }
            if (slot.name == null) {
                row.setWriterType(row.copyWithFault(in, name), slot.writerType);
            } else {
                row.addName(slot.name, slot.writerType);
            }
            values.copy(name + 1, slot.type, true);
        }
        if (added != null) {
            new ConnectValues(added, row).copyFields(0, ConnectType.UNKNOWN, name -> true, false);
        }
        row.end(0);
    }

    @Override
    public void close() {
        memory.close();
        if (added != null) {
            added.close();
        }
    }

    private static Slot slotOf(
            ConnectType.Field field,
            byte @Nullable [] name,
            Types.@Nullable NestedField column,
            @Nullable SourceColumn newest) {
        ConnectType type = field.type();
        Type.TypeID sentAs = type.column == null ? null : type.column.typeId();
        Type.TypeID storedAs = column == null ? null : column.type().typeId();
        boolean isInteger = storedAs == Type.TypeID.INTEGER || storedAs == Type.TypeID.LONG;
        if ((sentAs == Type.TypeID.BOOLEAN && isInteger)
                || (sentAs == Type.TypeID.INTEGER && storedAs == Type.TypeID.BOOLEAN)) {
            return new Slot(name, ConnectType.scalar(Encoding.FLAG, null), 0);
        }
        if (type.encoding == Encoding.TIME && isInteger) {
            return new Slot(name, ConnectType.UNKNOWN, 0);
        }
        Type present = newest == null ? null : newest.icebergType();
        if (present == null || present.equals(type.column)) {
            return new Slot(name, type, field.writerType());
        }
        // The newest schema decides the column's type, so this older field is passed on without a writer type.
        boolean widened = sentAs == Type.TypeID.FLOAT && present.typeId() == Type.TypeID.DOUBLE;
        return new Slot(name, widened ? ConnectType.scalar(Encoding.WIDENED_FLOAT, null) : type, 0);
    }

    private static @Nullable Tape parsed(Map<String, String> values, Reservation memory) {
        Tape tape = new Tape(memory);
        if (Tokens.parseFields(values, tape, 2)) {
            return tape;
        }
        tape.close();
        return null;
    }
}
