package dev.firn.record.value;

import java.util.Optional;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** The string column that holds, for each row, a JSON object from JSON Pointer to a value that has no other place. */
public final class RescuedColumn {
    public static final String NAME = "_rescued";

    private RescuedColumn() {}

    /** Empty also if a column of another kind has the name. */
    public static Optional<Types.NestedField> of(Schema schema) {
        return Optional.ofNullable(schema.asStruct().field(NAME))
                .filter(column -> column.type().typeId() == Type.TypeID.STRING && column.isOptional());
    }
}
