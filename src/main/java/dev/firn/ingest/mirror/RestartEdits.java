package dev.firn.ingest.mirror;

import dev.firn.record.debezium.SchemaChange;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.debezium.SourceColumn;
import dev.firn.record.debezium.SourceTable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * Gives an emptied mirror the columns and the key of its next event. It has no value to keep, so it drops the columns that the
 * source has dropped or given another type, and records add the latter again.
 */
final class RestartEdits {
    private final MirrorMetadata table;
    private final SchemaRun run;
    private final Map<String, SourceColumn> sent;
    private final Map<String, SourceColumn> former;
    private final List<String> gone;

    RestartEdits(MirrorMetadata table, SourceTable source, SchemaRun run) {
        this.table = table;
        this.run = run;
        this.sent = SchemaChange.byName(run.schema());
        this.former = SchemaChange.byName(source.schema());
        this.gone = source.history().gone();
    }

    MirrorEdits plan() {
        MirrorEdits edits = new MirrorEdits();
        Set<String> key = table.mirror.key();
        boolean takesKey = table.takesKeyFrom(run);
        boolean replacesKey = takesKey && !run.key().equals(key);
        for (Types.NestedField column : table.metadata.schema().columns()) {
            String name = table.rules.sentNameOf(column.name());
            SourceColumn source = sent.get(name);
            Type type = source == null ? null : source.icebergType();
            boolean isKey = key.contains(name);
            // Without a message key, only the table's owner can say what takes a key column's place.
            boolean isOutdated = source == null ? isGone(column) && (takesKey || !isKey) : isRetyped(column, source);
            if (isOutdated && table.canDrop(column)) {
                edits.drop(column);
                replacesKey |= isKey;
                if (isKey && !takesKey && type != null) {
                    edits.setType(column.name(), type);
                }
            } else if (isKey ? takesKey && !run.key().contains(name) : isOutdated && column.isRequired()) {
                edits.makeOptional(column.name());
            }
        }
        if (replacesKey) {
            edits.setKey(
                    takesKey
                            ? List.of()
                            : key.stream().map(table.rules::columnNameOf).toList());
        }
        return edits;
    }

    private boolean isGone(Types.NestedField column) {
        String name = table.rules.sentNameOf(column.name());
        return !sent.isEmpty() && (former.containsKey(name) || gone.contains(name) || table.isFromRecords(column));
    }

    private boolean isRetyped(Types.NestedField column, SourceColumn source) {
        return source.type() != null
                && !table.rules.replaces(source.name())
                && (source.hasNestedType()
                        ? column.type().isPrimitiveType()
                        : !column.type().equals(source.icebergType()))
                && table.followsSource(column, former.getOrDefault(source.foldedName(), source));
    }
}
