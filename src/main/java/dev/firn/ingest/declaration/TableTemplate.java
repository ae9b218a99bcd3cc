package dev.firn.ingest.declaration;

import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.schema.NewTable;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.PatternMatchUtils;

/**
 * The declaration of the tables that records create under some names. Its parts are those of a {@link TableDefinition}.
 *
 * @param tables globs such as {@code app.events_*}
 */
public record TableTemplate(
        @DefaultValue List<String> tables,
        @DefaultValue List<Column> columns,
        @DefaultValue List<String> partitionBy,
        @Nullable List<String> key,
        @DefaultValue List<String> sortBy,
        @DefaultValue Map<String, String> properties) {

    /** A column that the table begins with. */
    public record Column(
            @Nullable String name,
            @Nullable String type,
            @Nullable Boolean required,
            @Nullable String doc) {}

    boolean matches(TableName table) {
        return tables.stream().anyMatch(glob -> PatternMatchUtils.simpleMatch(glob, table.toString()));
    }

    /** Throws if there can be no such table. */
    NewTable newTable(Limits limits) {
        if (tables.isEmpty() || tables.stream().anyMatch(glob -> !glob.contains(".") && !glob.contains("*"))) {
            throw new IllegalArgumentException(
                    "Invalid tables " + tables + ": give names or globs, such as app.events_*");
        }
        List<ColumnDefinition> declared = columns.stream()
                .map(column -> new ColumnDefinition(
                        column.name(), column.type(), column.required(), null, column.doc(), null, null))
                .toList();
        return new TableDefinition(declared, wholeTerms(partitionBy), wholeTerms(sortBy), key, properties)
                .newTable(limits);
    }

    /** Spring splits a list that is given as one value at each comma, also at the one in {@code bucket(16, id)}. */
    private static List<String> wholeTerms(List<String> pieces) {
        List<String> terms = new ArrayList<>();
        for (String piece : pieces) {
            int last = terms.size() - 1;
            if (last >= 0 && terms.get(last).lastIndexOf('(') > terms.get(last).lastIndexOf(')')) {
                terms.set(last, terms.get(last) + ", " + piece);
            } else {
                terms.add(piece);
            }
        }
        return terms;
    }
}
