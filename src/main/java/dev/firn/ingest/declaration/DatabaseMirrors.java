package dev.firn.ingest.declaration;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.runtime.text.Excerpts;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types;

/** Keeps a table that a route has copied from PostgreSQL equal to its source, by refusing what others would do to it. */
public final class DatabaseMirrors {
    private DatabaseMirrors() {}

    public static boolean isMirror(TableMetadata table) {
        return table.properties().containsKey(FirnTableProperties.COPIED_TRANSFORM);
    }

    /** Why the table takes no records but its route's, if it is a mirror. A dead letter may be in columns that are gone. */
    public static Optional<BatchRejectedException> refusalOfRecords(TableName name, TableMetadata table) {
        return isMirror(table)
                ? Optional.of(new BatchRejectedException(
                        BatchRejectedException.Cause.MIRROR,
                        "Cannot write to %s, which mirrors PostgreSQL: change the source. POST /v1/tables/%1$s/resync copies it again, or frees it if no route feeds it any more"
                                .formatted(name)))
                : Optional.empty();
    }

    /** Throws if a declaration takes from a mirror what its source decides. */
    public static void requireStillFollows(TableMetadata before, TableMetadata after) {
        if (!isMirror(before)) {
            return;
        }
        boolean keepsKey =
                before.schema().identifierFieldIds().equals(after.schema().identifierFieldIds())
                        && UpsertKey.isUpsertMode(before.properties()) == UpsertKey.isUpsertMode(after.properties())
                        && !after.properties().containsKey(FirnTableProperties.VERSION_COLUMN);
        if (!keepsKey) {
            throw new IncompatibleDeclarationException(
                    "Cannot change the key, the write mode or the version column of a mirror of PostgreSQL: change the source table");
        }
        for (Types.NestedField column : before.schema().columns()) {
            Types.NestedField later = after.schema().findField(column.fieldId());
            if (later != null && !later.name().equalsIgnoreCase(column.name())) {
                throw new IncompatibleDeclarationException(
                        "Cannot rename %s in a mirror of PostgreSQL: rename it at the source, or set %s%1$s"
                                .formatted(Excerpts.of(column.name()), FirnTableProperties.RENAME_PREFIX));
            }
        }
    }
}
