package dev.firn.model.schema;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Types;

/** A column or a transform of one, as users write it: {@code country}, {@code day(ts)}, {@code bucket(16, id)}. */
record TransformTerm(String column, Transform<?, ?> transform) {
    private static final Pattern CALL = Pattern.compile("\\s*+(\\w++)\\s*+\\((?:\\s*+(\\d{1,9})\\s*+,)?(.+)\\)\\s*+");

    /**
     * Reads a term for a table with these columns.
     *
     * @throws IllegalArgumentException whose message says how to write it
     */
    static TransformTerm parse(ColumnIndex index, String term) {
        Matcher call = CALL.matcher(term);
        boolean plain = index.find(term) != null || term.length() > 2 * ColumnNames.MAX_LENGTH || !call.matches();
        Types.NestedField source = index.find(plain ? term : call.group(3));
        if (source == null) {
            throw new IllegalArgumentException(
                    "name a column of the table, alone or as in day(ts), bucket(16, id) or truncate(4, name)");
        }
        String name = plain ? "identity" : ColumnNames.fold(call.group(1));
        String number = plain ? null : call.group(2);
        return new TransformTerm(
                index.path(source),
                switch (number == null ? name : name + "(n)") {
                    case "identity" -> Transforms.identity();
                    case "year", "years" -> Transforms.year();
                    case "month", "months" -> Transforms.month();
                    case "day", "days" -> Transforms.day();
                    case "hour", "hours" -> Transforms.hour();
                    case "void" -> Transforms.alwaysNull();
                    case "bucket(n)" -> Transforms.bucket(Integer.parseInt(call.group(2)));
                    case "truncate(n)" -> Transforms.truncate(Integer.parseInt(call.group(2)));
                    default ->
                        throw new IllegalArgumentException(
                                "use identity, year, month, day, hour, void, bucket(N, column) or truncate(N, column)");
                });
    }

    /** The number in {@code bucket(16, id)} or {@code truncate(4, name)}. */
    int argument() {
        return Integer.parseInt(transform.toString().replaceAll("\\D", ""));
    }
}
