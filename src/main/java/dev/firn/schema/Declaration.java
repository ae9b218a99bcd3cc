package dev.firn.schema;

import dev.firn.batch.Limits;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** What a user says that a table should look like. */
public record Declaration(
        @Nullable List<ColumnDeclaration> columns,
        @Nullable List<String> partitionBy,
        @Nullable Map<String, String> properties) {
    public NewTable newTable(Limits limits) {
        throw new InvalidDeclarationException("Cannot declare tables yet");
    }

    public void applyTo(Table table, Limits limits) {
        throw new IncompatibleDeclarationException("Cannot change tables yet");
    }
}
