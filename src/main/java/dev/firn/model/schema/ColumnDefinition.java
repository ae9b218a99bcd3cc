package dev.firn.model.schema;

import org.jspecify.annotations.Nullable;

/**
 * One column as a user declares it. For a column that exists, what is left out stays as it is.
 *
 * @param type an Iceberg type, such as {@code long} or {@code struct<lat: double, tags: list<string>>}
 * @param renamedFrom the present name of the column that is to get this name
 * @param convert whether the column's files may be rewritten to give it this type
 * @param drop whether the column is to go
 */
public record ColumnDefinition(
        @Nullable String name,
        @Nullable String type,
        @Nullable Boolean required,
        @Nullable String renamedFrom,
        @Nullable String doc,
        @Nullable Boolean convert,
        @Nullable Boolean drop) {}
