package dev.firn.table.conversion;

import dev.firn.model.schema.ColumnNames;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.SingleValueParser;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * A top-level column that a conversion adds, with one value in every row that the table has by then.
 *
 * @param field a schema of the column alone, in Iceberg's JSON
 * @param value in Iceberg's JSON for single values
 */
public record FilledColumn(String field, String value) {
    /** The value is in the form in which Iceberg holds it in memory, such as days for a date. */
    public static FilledColumn of(String name, Type type, Object value) {
        return numbered(name, type, value, new AtomicInteger());
    }

    public Types.NestedField newField() {
        return SchemaParser.fromJson(field).columns().get(0);
    }

    /** The value as Iceberg holds it in memory. */
    public Object parsedValue() {
        return SingleValueParser.fromJson(newField().type(), value);
    }

    /** The same column with the field ids that follow this one. */
    FilledColumn numberedAfter(AtomicInteger lastId) {
        Types.NestedField column = newField();
        return numbered(column.name(), column.type(), parsedValue(), lastId);
    }

    boolean isAbsentFrom(Schema schema) {
        String name = ColumnNames.fold(newField().name());
        return schema.columns().stream()
                .noneMatch(column -> ColumnNames.fold(column.name()).equals(name));
    }

    private static FilledColumn numbered(String name, Type type, Object value, AtomicInteger lastId) {
        Types.NestedField field =
                Types.NestedField.optional(lastId.incrementAndGet(), name, SchemaEdits.withFreshIds(type, lastId));
        return new FilledColumn(SchemaParser.toJson(new Schema(field)), SingleValueParser.toJson(field.type(), value));
    }
}
