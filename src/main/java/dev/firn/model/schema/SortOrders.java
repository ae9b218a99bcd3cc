package dev.firn.model.schema;

import dev.firn.runtime.text.Excerpts;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.NullOrder;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortDirection;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;

/** Reads sort orders as users write them: {@code user_id}, {@code ts desc}, {@code day(ts) asc nulls last}. */
final class SortOrders {
    private static final Pattern SUFFIXES = Pattern.compile("(?is)(.*?)(?:\\s(asc|desc))?(?:\\snulls\\s(first|last))?");
    private static final int MAX_TERMS = 32;

    private SortOrders() {}

    static SortOrder order(Schema schema, List<String> terms) {
        if (terms.size() > MAX_TERMS) {
            throw new InvalidDeclarationException(
                    "Cannot sort by %d terms: use at most %d".formatted(terms.size(), MAX_TERMS));
        }
        ColumnIndex index = new ColumnIndex(schema);
        SortOrder.Builder builder = SortOrder.builderFor(schema);
        for (String term : terms) {
            try {
                add(builder, schema, index, term == null ? "" : term);
                builder.build();
            } catch (IllegalArgumentException | ValidationException e) {
                throw new InvalidDeclarationException(
                        "Cannot sort by \"%s\": %s".formatted(Excerpts.of(String.valueOf(term)), e.getMessage()));
            }
        }
        return builder.build();
    }

    /** Makes this the table's sort order. No terms mean none. */
    static void apply(Table table, List<String> terms) {
        SortOrder wanted = order(table.schema(), terms);
        if (!wanted.sameOrder(table.sortOrder())) {
            TableOperations operations = ((HasTableOperations) table).operations();
            operations.commit(operations.current(), operations.current().replaceSortOrder(wanted));
        }
    }

    private static void add(SortOrder.Builder builder, Schema schema, ColumnIndex index, String text) {
        Matcher parts = SUFFIXES.matcher(text.strip().replaceAll("\\s+", " "));
        boolean bare = index.find(text) != null || !parts.matches();
        TransformTerm parsed = TransformTerm.parse(index, bare ? text : parts.group(1));
        Types.NestedField column = schema.findField(parsed.column());
        if (!column.type().isPrimitiveType() || schema.accessorForField(column.fieldId()) == null) {
            throw new IllegalArgumentException("name a column of a primitive type, outside lists and maps");
        }
        boolean descending = !bare && "desc".equalsIgnoreCase(parts.group(2));
        // As in Iceberg and Spark, a null counts as the smallest value unless the term says otherwise.
        boolean nullsLast =
                (bare || parts.group(3) == null) ? descending : parts.group(3).equalsIgnoreCase("last");
        builder.sortBy(
                Expressions.transform(parsed.column(), parsed.transform()),
                descending ? SortDirection.DESC : SortDirection.ASC,
                nullsLast ? NullOrder.NULLS_LAST : NullOrder.NULLS_FIRST);
    }
}
