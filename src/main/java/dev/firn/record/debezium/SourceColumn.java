package dev.firn.record.debezium;

import dev.firn.model.schema.ColumnNames;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A column of a source table, as a change event describes it.
 *
 * @param type the primitive Iceberg type for its values, or {@link #NESTED}. Null if the event does not say
 * @param defaultValue as JSON, if it is a constant
 */
public record SourceColumn(
        String name,
        @Nullable String type,
        OldRows oldRows,
        @Nullable String defaultValue) {
    /** The type of any array, struct or map. */
    public static final String NESTED = "nested";

    /** What the source's rows have got in this column, if it was added after them. */
    public enum OldRows {
        NULL,
        DEFAULT,
        /**
         * The column is optional and has a default. Old rows have that default if it was set when the column was added,
         * and are otherwise null.
         */
        DEFAULT_OR_NULL,
        /** The column is required and has no default, or its default is computed. */
        UNKNOWN
    }

    /** A column of which only the name is known. */
    public static SourceColumn named(String name) {
        return new SourceColumn(name, null, OldRows.NULL, null);
    }

    /** The name in the form in which column names are compared, so that case does not tell them apart. */
    public String foldedName() {
        return ColumnNames.fold(name);
    }

    public boolean hasNestedType() {
        return NESTED.equals(type);
    }

    /** Null unless it is known to be primitive. */
    public Type.@Nullable PrimitiveType icebergType() {
        return type == null || hasNestedType() ? null : Types.fromPrimitiveString(type);
    }
}
