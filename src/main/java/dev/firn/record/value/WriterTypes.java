package dev.firn.record.value;

import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import java.util.List;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The types that the writer of the record at hand gave its fields, as Avro, Parquet, Protobuf and Kafka Connect do. */
public final class WriterTypes {
    private static final int INT_DIGITS = 10;
    private static final int LONG_DIGITS = 19;

    private final TargetTable target;
    // Both arrays are indexed by CompiledField.index.
    private final @Nullable Type[] sent;
    private final Type.@Nullable PrimitiveType[] wider;

    public WriterTypes(TargetTable target, CompiledSchema compiled) {
        this.target = target;
        this.sent = new Type[compiled.size()];
        this.wider = new Type.PrimitiveType[compiled.size()];
    }

    /** Notes the writer's type for a field and for the parts of a list or map. It is null in a format without types. */
    @SuppressWarnings("ReferenceEquality") // The records of one schema share their types, and this runs for each value.
    public void set(CompiledField field, @Nullable Type type) {
        if (sent[field.index] == type) {
            return;
        }
        sent[field.index] = type;
        wider[field.index] = type != null && !field.inKey && target.isInferred(field) ? widen(field.type, type) : null;
        if (field.type.isListType() || field.type.isMapType()) {
            List<Types.NestedField> parts = type != null && type.typeId() == field.typeId
                    ? type.asNestedType().fields()
                    : null;
            for (int position = 0; position < field.parts.length; position++) {
                set(
                        field.parts[position],
                        parts == null ? null : parts.get(position).type());
            }
        }
    }

    /** Whether the writer gave the field this type, which then says more than the spelling of its values. */
    boolean is(CompiledField field, Type type) {
        return type.equals(sent[field.index]);
    }

    /** The type that an inferred column needs for all that this writer can send, or null if it has that. */
    public Type.@Nullable PrimitiveType widerType(CompiledField field) {
        return wider[field.index];
    }

    /**
     * A number type that holds the values of both the column and the writer's type. Null if the column's own type
     * already does, or if there is no such type.
     */
    public static Type.@Nullable PrimitiveType widen(Type column, Type writer) {
        Type.PrimitiveType both = null;
        if (isExact(column) && isExact(writer)) {
            int scale = Math.max(scale(column), scale(writer));
            int precision = Math.max(wholeDigits(column), wholeDigits(writer)) + scale;
            both = isInteger(column) && isInteger(writer)
                    ? (wholeDigits(column) < wholeDigits(writer) ? writer : column).asPrimitiveType()
                    : Types.DecimalType.of(Math.min(precision, NumberConverter.MAX_PRECISION), scale);
        } else if (isInteger(column)
                ? isFloating(writer)
                : isFloating(column) && writer.typeId() == Type.TypeID.DOUBLE) {
            both = Types.DoubleType.get();
        }
        return column.equals(both) ? null : both;
    }

    private static boolean isInteger(Type type) {
        return type.typeId() == Type.TypeID.INTEGER || type.typeId() == Type.TypeID.LONG;
    }

    private static boolean isFloating(Type type) {
        return type.typeId() == Type.TypeID.FLOAT || type.typeId() == Type.TypeID.DOUBLE;
    }

    private static boolean isExact(Type type) {
        return isInteger(type) || type.typeId() == Type.TypeID.DECIMAL;
    }

    private static int scale(Type type) {
        return type instanceof Types.DecimalType decimal ? decimal.scale() : 0;
    }

    private static int wholeDigits(Type type) {
        if (type instanceof Types.DecimalType decimal) {
            return decimal.precision() - decimal.scale();
        }
        return type.typeId() == Type.TypeID.INTEGER ? INT_DIGITS : LONG_DIGITS;
    }
}
