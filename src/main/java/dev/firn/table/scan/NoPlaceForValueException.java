package dev.firn.table.scan;

import dev.firn.record.rescued.RescuedColumn;
import java.util.Objects;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A file has a converted column in its earlier type, with a value that the table's schema cannot keep yet. */
public final class NoPlaceForValueException extends RuntimeException {
    private final @Nullable String requiredColumn;

    /** The column is a required one that the value does not fit, or null if the table lacks one for rescued values. */
    NoPlaceForValueException(String location, @Nullable String requiredColumn) {
        super(
                "Cannot convert all values of %s, which was written with a column's earlier type: run maintenance, which makes room for them"
                        .formatted(location));
        this.requiredColumn = requiredColumn;
    }

    /** Changes the table's schema as a conversion would have for this value. Returns false if it is like that already. */
    public boolean makePlace(Table table) {
        Types.NestedField column =
                table.schema().findField(Objects.requireNonNullElse(requiredColumn, RescuedColumn.NAME));
        if (requiredColumn == null && column == null) {
            table.updateSchema()
                    .addColumn(RescuedColumn.NAME, Types.StringType.get())
                    .commit();
            return true;
        }
        if (requiredColumn != null && column != null && column.isRequired()) {
            table.updateSchema().makeColumnOptional(requiredColumn).commit();
            return true;
        }
        return false;
    }
}
