package dev.firn.convert;

import dev.firn.schema.TypeParser;
import dev.firn.table.FirnTableProperties;
import java.util.UUID;
import org.apache.iceberg.types.Type;

/** The errors for one table's values: what did not fit where, and what to do about it. */
final class ConversionErrors {
    private final String put;

    ConversionErrors(String table) {
        this.put = "PUT /v1/tables/" + table;
    }

    /** The request that changes the table. */
    String put() {
        return put;
    }

    /** The value is not of a kind that the column takes. */
    BadRecordException mismatch(CompiledField field, Tape tape, int token) {
        return reject(field, tape, token, expected(field));
    }

    /** The value is a number that the column would change. */
    BadRecordException inexact(CompiledField field, Tape tape, int token, boolean whole) {
        String hint = switch (field.typeId) {
            case INTEGER -> whole ? "widen it to long with " + put : replace(field, "double");
            case LONG -> replace(field, whole ? "decimal(38, 0)" : "double");
            case FLOAT -> "it would change there, so widen the column to double with " + put;
            case DOUBLE -> "it would change there. " + replace(field, whole ? "decimal(38, 0)" : "string");
            default ->
                whole
                        ? "raise its precision with " + put
                        : "send no more decimal places than its scale, which Iceberg cannot change";
        };
        return reject(field, tape, token, hint);
    }

    private String replace(CompiledField field, String type) {
        return "Iceberg cannot turn " + TypeParser.shortName(field.type) + " into " + type + ", so in one " + put
                + " rename the column (renamedFrom) and declare " + field.path + " anew as " + type
                + ", then replay the dead letters";
    }

    BadRecordException reject(CompiledField field, Tape tape, int token, String hint) {
        return new BadRecordException(
                field.path,
                "Cannot store " + TapeJsonWriter.excerpt(tape, token) + " in " + TypeParser.shortName(field.type)
                        + " column " + field.path + ": " + hint);
    }

    BadRecordException missing(CompiledField field) {
        return new BadRecordException(
                field.path,
                "Cannot store a record without a value for required column " + field.path
                        + ": send one, or make the column optional with " + put);
    }

    private static String expected(CompiledField field) {
        return switch (field.typeId) {
            case BOOLEAN -> "send true or false";
            case INTEGER, LONG, FLOAT, DOUBLE, DECIMAL -> "send a plain number, such as 1234 or 12.5";
            case DATE -> "send a real date with the year first, such as 2024-04-03, in the years 1 to 9999";
            case TIME -> "send a time of day without an offset, such as 13:45:30.5";
            case TIMESTAMP, TIMESTAMP_NANO ->
                "send a real time as ISO 8601, such as 2024-04-03T13:45:30Z, or a number in the unit of "
                        + FirnTableProperties.EPOCH_UNIT + ", in the years "
                        + (field.typeId == Type.TypeID.TIMESTAMP ? "1 to 9999" : "1678 to 2261");
            case UUID -> "send 32 hexadecimal digits, grouped 8-4-4-4-12";
            case FIXED -> "send Base64 of exactly that many bytes";
            case BINARY -> "send Base64";
            case STRUCT -> "send an object";
            case LIST -> "send an array";
            case MAP -> "send an object, or an array of objects with a key and a value";
            default -> "Firn cannot write this type, so leave the field out";
        };
    }
}
