package dev.firn.record.debezium;

import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** What a source database does to a column's values when the column gets another type. */
public enum TypeChange {
    /** They stay, and the old type holds all values of the new one. */
    NONE,
    /** They stay, and Iceberg can widen the column in place. */
    PROMOTION,
    /** They stay, and the column's files must be rewritten for the wider type. */
    WIDENING,
    /** The database may have rounded or reformatted them, or the column was dropped and added again. */
    UNKNOWN;

    private static final int INT_DIGITS = 10;
    private static final int LONG_DIGITS = 19;

    public static TypeChange of(Type.PrimitiveType from, Type.PrimitiveType to) {
        // MySQL's BOOLEAN is a small integer in a snapshot, and may be a boolean in the binlog.
        if (from.equals(to) || (isFlag(from) && isFlag(to))) {
            return NONE;
        }
        if (TypeUtil.isPromotionAllowed(from, to)) {
            return PROMOTION;
        }
        if (from.typeId() != Type.TypeID.DOUBLE && TypeUtil.isPromotionAllowed(to, from)) {
            return NONE;
        }
        return holdsAll(to, from) ? WIDENING : UNKNOWN;
    }

    private static boolean isFlag(Type type) {
        return type.typeId() == Type.TypeID.BOOLEAN || type.typeId() == Type.TypeID.INTEGER;
    }

    private static boolean holdsAll(Type wider, Type type) {
        if (wider instanceof Types.DecimalType decimal) {
            int wholeDigits = decimal.precision() - decimal.scale();
            return switch (type.typeId()) {
                case INTEGER -> wholeDigits >= INT_DIGITS;
                case LONG -> wholeDigits >= LONG_DIGITS;
                default ->
                    type instanceof Types.DecimalType old
                            && decimal.scale() >= old.scale()
                            && wholeDigits >= old.precision() - old.scale();
            };
        }
        return (type.typeId() == Type.TypeID.INTEGER && wider.typeId() == Type.TypeID.DOUBLE)
                || (type.typeId() == Type.TypeID.DATE && wider.equals(Types.TimestampType.withoutZone()));
    }
}
