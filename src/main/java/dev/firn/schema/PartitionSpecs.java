package dev.firn.schema;

import dev.firn.text.Excerpts;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Reads partitioning as users write it: {@code country}, {@code day(ts)}, {@code bucket(16, id)}. */
final class PartitionSpecs {
    private static final Pattern CALL = Pattern.compile("\\s*+(\\w++)\\s*+\\((?:\\s*+(\\d{1,9})\\s*+,)?(.+)\\)\\s*+");
    private static final int MAX_TERMS = 32;

    private PartitionSpecs() {}

    static PartitionSpec spec(Schema schema, List<String> terms) {
        if (terms.size() > MAX_TERMS) {
            throw new InvalidDeclarationException(
                    "Cannot partition by %d terms: use at most %d".formatted(terms.size(), MAX_TERMS));
        }
        PartitionSpec.Builder builder = PartitionSpec.builderFor(schema);
        ColumnIndex index = new ColumnIndex(schema);
        for (String term : terms) {
            try {
                add(builder, index, term == null ? "" : term);
                builder.build();
            } catch (IllegalArgumentException | ValidationException e) {
                throw invalid(term, e.getMessage() + ". Choose another transform or column");
            }
        }
        return builder.build();
    }

    /** Makes these the table's partition fields. Those that it has already keep their names and places. */
    static void apply(Table table, List<String> terms) {
        PartitionSpec wanted = spec(table.schema(), terms);
        Set<String> wantedKeys = keys(wanted);
        Set<String> presentKeys = keys(table.spec());
        // Format 1 keeps a removed field as a void one.
        List<PartitionField> removed = table.spec().fields().stream()
                .filter(field -> !field.transform().isVoid() && !wantedKeys.contains(key(field)))
                .toList();
        List<PartitionField> added = wanted.fields().stream()
                .filter(field -> !presentKeys.contains(key(field)))
                .toList();
        if (removed.isEmpty() && added.isEmpty()) {
            return;
        }
        UpdatePartitionSpec update = table.updateSpec();
        removed.forEach(field -> update.removeField(field.name()));
        for (PartitionField field : added) {
            update.addField(Expressions.transform(table.schema().findColumnName(field.sourceId()), field.transform()));
        }
        update.commit();
    }

    private static Set<String> keys(PartitionSpec spec) {
        return spec.fields().stream().map(PartitionSpecs::key).collect(Collectors.toSet());
    }

    private static String key(PartitionField field) {
        return field.transform() + " of " + field.sourceId();
    }

    private static void add(PartitionSpec.Builder builder, ColumnIndex index, String term) {
        Matcher call = CALL.matcher(term);
        boolean plain = index.find(term) != null || term.length() > 2 * ColumnNames.MAX_LENGTH || !call.matches();
        Types.NestedField source = index.find(plain ? term : call.group(3));
        if (source == null) {
            throw invalid(
                    term, "name a column of the table, alone or as in day(ts), bucket(16, id) or truncate(4, name)");
        }
        String column = index.path(source);
        String transform = plain ? "identity" : ColumnNames.fold(call.group(1));
        String number = plain ? null : call.group(2);
        switch (number == null ? transform : transform + "(n)") {
            case "identity" -> builder.identity(column);
            case "year", "years" -> builder.year(column);
            case "month", "months" -> builder.month(column);
            case "day", "days" -> builder.day(column);
            case "hour", "hours" -> builder.hour(column);
            case "void" -> builder.alwaysNull(column);
            case "bucket(n)" -> builder.bucket(column, Integer.parseInt(call.group(2)));
            case "truncate(n)" -> builder.truncate(column, Integer.parseInt(call.group(2)));
            default ->
                throw invalid(
                        term, "use identity, year, month, day, hour, void, bucket(N, column) or truncate(N, column)");
        }
    }

    private static InvalidDeclarationException invalid(@Nullable String term, String hint) {
        return new InvalidDeclarationException(
                "Cannot partition by \"%s\": %s".formatted(Excerpts.of(String.valueOf(term)), hint));
    }
}
