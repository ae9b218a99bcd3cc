package dev.firn.record.value;

import dev.firn.model.schema.MismatchMode;
import dev.firn.model.schema.TimePattern;
import dev.firn.model.schema.TypeParser;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** The errors for one table's values: what did not fit where, and what to do about it. */
public final class ConversionErrors {
    private final TargetTable target;

    public ConversionErrors(TargetTable target) {
        this.target = target;
    }

    /** The request that changes the table. */
    public String put() {
        return "PUT /v1/tables/" + target.table();
    }

    /** The sentence that ends a reason if adapting would have stored the record. */
    public String adapt() {
        if (MismatchMode.of(target.properties()) != MismatchMode.ADAPT) {
            return ". With " + FirnTableProperties.ON_MISMATCH + " set to adapt, such records are stored";
        }
        return target.strict() ? ". Without on-error=reject, adapt stores such records" : "";
    }

    /** How to give a column another type, with all that must change for the conversion not to be refused. */
    public String convert(String path, String type) {
        Types.NestedField field = target.schema().findField(path);
        Map<Integer, Types.NestedField> fields =
                field == null ? Map.of() : TypeUtil.indexById(Types.StructType.of(field));
        Predicate<Set<Integer>> isAmong = ids -> !Collections.disjoint(ids, fields.keySet());
        String declare = "declare " + path + " as " + type;
        if (isAmong.test(target.schema().identifierFieldIds())) {
            return declare + " in a new table, as a key cannot be converted";
        }
        if (isAmong.test(target.pinned().partitioned())) {
            return declare + " in a new table, as a partition column cannot be converted";
        }
        List<String> toRemove = new ArrayList<>();
        if (target.key().map(UpsertKey::versionId).filter(fields::containsKey).isPresent()) {
            toRemove.add(FirnTableProperties.VERSION_COLUMN);
        }
        if (isAmong.test(target.pinned().retention())) {
            toRemove.addAll(List.of(FirnTableProperties.RETENTION_COLUMN, FirnTableProperties.RETENTION_AGE));
        }
        if (fields.values().stream().anyMatch(part -> part.writeDefault() != null)) {
            toRemove.add("the column's default");
        }
        return (toRemove.isEmpty() ? "" : "remove " + String.join(" and ", toRemove) + " for a while, and ")
                + declaration(path, type, isAmong.test(target.pinned().sorted()) ? " and a \"sortBy\" without it" : "");
    }

    private String declaration(String path, String type) {
        return declaration(path, type, "");
    }

    private String declaration(String path, String type, String alsoDeclared) {
        return "declare " + path + " as " + type + " with \"convert\": true" + alsoDeclared + " in " + put();
    }

    /** The error for a value that does not fit. The sentence at its end says what adapting does with it. */
    public BadRecordException of(Misfit misfit, CompiledField field, Tape tape, int token, String ending) {
        if (misfit == Misfit.MISSING) {
            return new BadRecordException(
                    field.path,
                    "Cannot store a record without a value for required column " + field.path
                            + ": send one, or make the column optional with " + put());
        }
        return new BadRecordException(
                field.path,
                "Cannot store " + TapeJsonWriter.excerpt(tape, token) + " in " + TypeParser.shortName(field.type)
                        + " column " + field.path + ": " + advice(misfit, field, tape, token) + ending);
    }

    /** The error for a typed value whose inferred column has not been converted to a type that holds it. */
    public BadRecordException notWidened(CompiledField field, Type wider) {
        return new BadRecordException(
                field.path,
                "Cannot store a value in " + field.type + " column " + field.path + " until that is converted to "
                        + wider + ": replay the record once Firn has done so or, if the table shows no conversion, "
                        + convert(field.path, wider.toString()));
    }

    /** The error for a record of an upsert table without its "key" or its "version". */
    public static BadRecordException lacks(String role, CompiledField field) {
        return new BadRecordException(
                field.path,
                "Cannot store a record without a value for " + role + " column " + field.path + ": send one");
    }

    /** The cause and the remedy. */
    String advice(Misfit misfit, CompiledField field, Tape tape, int token) {
        String path = field.path;
        return switch (misfit) {
            case KIND -> expected(field) + ", or " + convert(path, "string");
            case MISSING -> "it is required, so send a value";
            case FRACTION ->
                field.type instanceof Types.DecimalType decimal
                        ? "it has more than " + decimal.scale() + " decimal places, so "
                                + convert(path, "a decimal with more")
                        : "it is not a whole number, so " + convert(path, "double");
            case RANGE -> "it is out of range, so " + widen(field, new ScalarView().of(tape, token));
            case ROUNDED ->
                "it would change there, so "
                        + convert(path, field.typeId == Type.TypeID.FLOAT ? "double" : "a decimal or string");
            case CODE ->
                "as a number it would lose its leading zero, plus sign or letter, so " + convert(path, "string")
                        + ", or declare its present type to have such text read as numbers";
            case DECIMAL_MARK ->
                "its mark may group thousands or begin a fraction, and the file's other numbers do not show which,"
                        + " so send the file with Content-Type: text/csv; decimal=comma or decimal=point";
            case SHORTENED ->
                "a spreadsheet writes long numbers so, and drops their last digits. Save the cells as text, or declare"
                        + " the column's present type to have such text read as numbers";
            case TIME_OF_DAY -> "it is a timestamp, so send the date alone, or " + convert(path, "timestamptz");
            case OFFSET -> "send the time in UTC or without an offset, or " + convert(path, "string");
            case EPOCH_UNIT -> "set a valid " + FirnTableProperties.EPOCH_UNIT + " with " + put();
            case DOUBTFUL_EPOCH ->
                "as an epoch number it is no time from 1990 to 2100 in any unit, so set "
                        + FirnTableProperties.EPOCH_UNIT + " if it is one, or " + convert(path, "string");
            case ZONE ->
                (field.zoned
                                ? "it has no offset, and the column's times have one"
                                : "it has an offset, and the column's times have none")
                        + ", so send them all alike, or declare the column's present type to have times without an offset read as UTC";
            case TOO_FINE ->
                "without its last digits it could not be told from another time, so send fewer, or "
                        + convert(
                                path,
                                field.typeId == Type.TypeID.TIMESTAMP
                                        ? "timestamptz_ns (format-version 3) or string"
                                        : "string");
            case NOT_TEXT -> "its bytes, shown here in Base64, are not UTF-8, so " + convert(path, "binary");
            case PARTITION_RANGE -> "its truncate partition lies below the type's range, so send a greater value";
            case REPEATED_KEY -> "the map has this key already, so send it once";
        };
    }

    /** How to make room for a number that is too large for its column. A promotion works for any column, also a key. */
    private String widen(CompiledField field, ScalarView value) {
        int scale = field.type instanceof Types.DecimalType decimal ? decimal.scale() : 0;
        if (!value.readNumber() || value.number.wholeLength() + scale > NumberConverter.MAX_PRECISION) {
            return convert(field.path, "string");
        }
        Type.PrimitiveType wider = field.typeId == Type.TypeID.INTEGER && value.number.fitsLong()
                ? Types.LongType.get()
                : Types.DecimalType.of(NumberConverter.MAX_PRECISION, scale);
        return !field.inKey && TypeUtil.isPromotionAllowed(field.type, wider)
                ? declaration(field.path, wider.toString())
                : convert(field.path, wider.toString());
    }

    private static String expected(CompiledField field) {
        String pattern = ", or set " + TimePattern.key(field.path);
        return switch (field.typeId) {
            case BOOLEAN -> "send true or false";
            case INTEGER, LONG -> "send a plain number, such as 1234";
            case FLOAT, DOUBLE -> "send a plain number, such as 1234 or 12.5";
            case DECIMAL ->
                "send a plain number, such as "
                        + BigDecimal.valueOf(5, ((Types.DecimalType) field.type).scale())
                                .toPlainString();
            case DATE -> "send a real date with the year first, such as 2024-04-03, in the years 1 to 9999" + pattern;
            case TIME -> "send a time of day, such as 13:45:30.5" + pattern;
            case TIMESTAMP, TIMESTAMP_NANO ->
                "send a real time as ISO 8601, such as 2024-04-03T13:45:30Z, or a number in the unit of "
                        + FirnTableProperties.EPOCH_UNIT + ", in the years "
                        + (field.typeId == Type.TypeID.TIMESTAMP ? "1 to 9999" : "1678 to 2261") + pattern;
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
