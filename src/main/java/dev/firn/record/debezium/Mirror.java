package dev.firn.record.debezium;

import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.column.TargetTable;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A table as change events see it: its columns and its key by the folded names that they have in the source, and what it knows of its source. */
public final class Mirror {
    private final TargetTable target;
    private final SourceTable source;
    private final FieldRules rules;
    private final Map<String, Types.NestedField> columns = new HashMap<>();
    private final Set<String> key;

    public Mirror(TargetTable target) {
        this.target = target;
        this.source = SourceTable.of(target.properties());
        this.rules = new FieldRules(target.properties());
        for (Types.NestedField column : target.schema().columns()) {
            if (rules.holdsSentValues(column.name())) {
                columns.putIfAbsent(rules.sentNameOf(column.name()), column);
            }
        }
        this.key = target.key().stream()
                .flatMap(upsertKey -> upsertKey.fieldIds().stream())
                .map(id ->
                        rules.sentNameOf(Objects.requireNonNull(target.schema().findColumnName(id))))
                .collect(Collectors.toUnmodifiableSet());
    }

    public TargetTable target() {
        return target;
    }

    public SourceTable source() {
        return source;
    }

    public FieldRules rules() {
        return rules;
    }

    /** As {@link #column}, but null if the column's type says nothing of the source's, as it holds hashes or computed values. */
    public Types.@Nullable NestedField typedColumn(String name) {
        return rules.replaces(name) ? null : column(name);
    }

    /** The top-level column that gets the source's column of this folded name. */
    public Types.@Nullable NestedField column(String name) {
        return columns.get(name);
    }

    /** Empty unless the table is in upsert mode. */
    public Set<String> key() {
        return key;
    }

    /** False if the owner has said that the key differs from the message key on purpose. */
    public boolean checksKey() {
        return isOn(FirnTableProperties.CHECK_KEY);
    }

    /** False if the owner has said that the events' columns vary, as they do if several tables feed one. */
    public boolean checksColumns() {
        return isOn(FirnTableProperties.CHECK_COLUMNS);
    }

    boolean isKeyedByDocumentId() {
        return key.size() == 1 && key.contains(MongoDocuments.ID);
    }

    private boolean isOn(String property) {
        return !"false".equalsIgnoreCase(target.properties().get(property));
    }
}
