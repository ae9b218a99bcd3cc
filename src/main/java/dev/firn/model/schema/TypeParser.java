package dev.firn.model.schema;

import dev.firn.runtime.text.Excerpts;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Parses a type such as {@code struct<id: long not null, tags: map<string, string>>}. All field ids are 0. */
public final class TypeParser {
    private static final Pattern WORD = Pattern.compile("\\s*(\\w+)");
    private static final Pattern NAME = Pattern.compile("\\s*+(?:`([^`]+)`|\"([^\"]+)\"|([^:<>,`\"]+))");
    private static final Pattern NUMBER = Pattern.compile("\\s*(\\d{1,7})");
    private static final Pattern NOT_NULL = Pattern.compile("\\s*(not\\s+null)", Pattern.CASE_INSENSITIVE);
    private static final int MAX_DECIMAL_DIGITS = 38;

    private final String column;
    private final String text;
    private final int maxDepth;
    private int at;

    private TypeParser(String column, String text, int maxDepth) {
        this.column = column;
        this.text = text;
        this.maxDepth = maxDepth;
    }

    static Type parse(String column, String text, int maxDepth) {
        TypeParser parser = new TypeParser(column, text, maxDepth);
        Type type = parser.type(1);
        if (!text.substring(parser.at).isBlank()) {
            throw parser.invalid("expected nothing after character " + parser.at);
        }
        return type;
    }

    private Type type(int depth) {
        String word = match(WORD);
        return switch (word == null ? "" : ColumnNames.fold(word)) {
            case "boolean", "bool" -> Types.BooleanType.get();
            case "int", "integer" -> Types.IntegerType.get();
            case "long", "bigint" -> Types.LongType.get();
            case "float" -> Types.FloatType.get();
            case "double" -> Types.DoubleType.get();
            case "date" -> Types.DateType.get();
            case "time" -> Types.TimeType.get();
            case "timestamp" -> Types.TimestampType.withoutZone();
            case "timestamptz" -> Types.TimestampType.withZone();
            case "timestamp_ns" -> Types.TimestampNanoType.withoutZone();
            case "timestamptz_ns" -> Types.TimestampNanoType.withZone();
            case "string" -> Types.StringType.get();
            case "uuid" -> Types.UUIDType.get();
            case "binary" -> Types.BinaryType.get();
            case "fixed" -> fixed();
            case "decimal" -> decimal();
            case "struct" -> struct(inside(depth));
            case "list", "array" -> list(inside(depth));
            case "map" -> map(inside(depth));
            default ->
                throw invalid(
                        "use boolean, int, long, float, double, decimal(P, S), date, time, timestamp, timestamptz,"
                                + " string, uuid, fixed[N], binary, struct<name: type>, list<type> or map<type, type>");
        };
    }

    private Type fixed() {
        boolean round = take('(');
        if (!round) {
            expect('[');
        }
        int length = number();
        expect(round ? ')' : ']');
        if (length < 1) {
            throw invalid("give a length of at least 1");
        }
        return Types.FixedType.ofLength(length);
    }

    private Type decimal() {
        expect('(');
        int precision = number();
        int scale = take(',') ? number() : 0;
        expect(')');
        if (precision < 1 || precision > MAX_DECIMAL_DIGITS || scale > precision) {
            throw invalid("give a precision from 1 to 38, and a scale that is no greater");
        }
        return Types.DecimalType.of(precision, scale);
    }

    private int inside(int depth) {
        if (depth >= maxDepth) {
            throw invalid("it nests deeper than the " + maxDepth + " levels of firn.limits.depth");
        }
        expect('<');
        return depth + 1;
    }

    private Type struct(int depth) {
        List<Types.NestedField> fields = new ArrayList<>();
        do {
            String name = match(NAME);
            if (name == null) {
                throw invalid("expected a field name at character " + (at + 1));
            }
            expect(':');
            Type type = type(depth);
            fields.add(
                    isOptional()
                            ? Types.NestedField.optional(0, name.strip(), type)
                            : Types.NestedField.required(0, name.strip(), type));
        } while (take(','));
        expect('>');
        return Types.StructType.of(fields);
    }

    private Type list(int depth) {
        Type element = type(depth);
        boolean optional = isOptional();
        expect('>');
        return optional ? Types.ListType.ofOptional(0, element) : Types.ListType.ofRequired(0, element);
    }

    private Type map(int depth) {
        Type key = type(depth);
        expect(',');
        Type value = type(depth);
        boolean optional = isOptional();
        expect('>');
        return optional ? Types.MapType.ofOptional(0, 0, key, value) : Types.MapType.ofRequired(0, 0, key, value);
    }

    private boolean isOptional() {
        return match(NOT_NULL) == null;
    }

    private int number() {
        String digits = match(NUMBER);
        if (digits == null) {
            throw invalid("expected a number at character " + (at + 1));
        }
        return Integer.parseInt(digits);
    }

    /** Takes what the pattern matches here, and gives the group that matched. */
    private @Nullable String match(Pattern pattern) {
        Matcher matcher = pattern.matcher(text).region(at, text.length());
        if (!matcher.lookingAt()) {
            return null;
        }
        at = matcher.end();
        int group = 1;
        while (matcher.start(group) < 0) {
            group++;
        }
        return matcher.group(group);
    }

    private boolean take(char expected) {
        while (at < text.length() && Character.isWhitespace(text.charAt(at))) {
            at++;
        }
        boolean found = at < text.length() && text.charAt(at) == expected;
        at += found ? 1 : 0;
        return found;
    }

    private void expect(char expected) {
        if (!take(expected)) {
            throw invalid("expected '" + expected + "' at character " + (at + 1));
        }
    }

    private InvalidDeclarationException invalid(String hint) {
        return new InvalidDeclarationException(
                "Invalid type \"%s\" of column %s: %s".formatted(Excerpts.of(text), Excerpts.of(column), hint));
    }

    /** A type as messages name it: a nested one only by its kind. */
    public static String shortName(Type type) {
        return type.isNestedType() ? ColumnNames.fold(type.typeId().name()) : type.toString();
    }
}
