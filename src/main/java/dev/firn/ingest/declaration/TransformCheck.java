package dev.firn.ingest.declaration;

import dev.firn.ingest.mirror.DatabaseMirrors;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.transform.TransformCompiler;
import dev.firn.runtime.text.Excerpts;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;

/** Refuses a declaration whose transform could not be applied, or would part a table's rows from their changes. */
final class TransformCheck {
    private final TransformCompiler transforms;

    TransformCheck(TransformCompiler transforms) {
        this.transforms = transforms;
    }

    /** @throws InvalidDeclarationException if no record could pass the transform on its way to these columns */
    void requireUsable(Schema schema, Map<String, String> properties) {
        List<String> columns = transforms.check(properties).rules().hashedColumnsWithoutText(schema);
        if (!columns.isEmpty()) {
            throw new InvalidDeclarationException(
                    "Cannot hash %s, as a hash is text and its column is not: convert the column to string first, or narrow %s"
                            .formatted(Excerpts.of(columns.get(0)), FirnTableProperties.HASH));
        }
    }

    /** The same for a change of a table. One that leaves the transform alone is not held up by it. */
    void requireAllowed(TableMetadata before, TableMetadata after) {
        if (FieldRules.propertiesIn(before.properties()).equals(FieldRules.propertiesIn(after.properties()))) {
            return;
        }
        if (DatabaseMirrors.isMirror(before)) {
            // The route copies the table again, into columns that suit the new transform.
            transforms.check(after.properties());
            return;
        }
        requireUsable(after.schema(), after.properties());
        Snapshot head = before.currentSnapshot();
        if (head == null || "0".equals(head.summary().get(SnapshotSummary.TOTAL_RECORDS_PROP))) {
            return;
        }
        FieldRules old = new FieldRules(before.properties());
        FieldRules now = new FieldRules(after.properties());
        for (String key : before.schema().identifierFieldNames()) {
            if (UpsertKey.isUpsertMode(after.properties()) && old.masksPath(key) != now.masksPath(key)) {
                throw new IncompatibleDeclarationException(
                        "Cannot change whether key column %s is hashed, as changes would no longer find the rows that the table has: empty it with resync first, or use a new table"
                                .formatted(Excerpts.of(key)));
            }
        }
    }
}
