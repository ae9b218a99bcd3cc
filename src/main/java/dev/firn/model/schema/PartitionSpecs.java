package dev.firn.model.schema;

import dev.firn.runtime.text.Excerpts;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.expressions.Expressions;
import org.jspecify.annotations.Nullable;

/** Reads partitioning as users write it: {@code country}, {@code day(ts)}, {@code bucket(16, id)}. */
final class PartitionSpecs {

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
            TransformTerm parsed;
            try {
                parsed = TransformTerm.parse(index, term == null ? "" : term);
            } catch (IllegalArgumentException e) {
                throw invalid(term, String.valueOf(e.getMessage()));
            }
            try {
                add(builder, parsed);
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

    private static void add(PartitionSpec.Builder builder, TransformTerm term) {
        String column = term.column();
        switch (term.transform().toString().replaceFirst("\\[.*", "")) {
            case "identity" -> builder.identity(column);
            case "year" -> builder.year(column);
            case "month" -> builder.month(column);
            case "day" -> builder.day(column);
            case "hour" -> builder.hour(column);
            case "bucket" -> builder.bucket(column, term.argument());
            case "truncate" -> builder.truncate(column, term.argument());
            default -> builder.alwaysNull(column);
        }
    }

    private static InvalidDeclarationException invalid(@Nullable String term, String hint) {
        return new InvalidDeclarationException(
                "Cannot partition by \"%s\": %s".formatted(Excerpts.of(String.valueOf(term)), hint));
    }
}
