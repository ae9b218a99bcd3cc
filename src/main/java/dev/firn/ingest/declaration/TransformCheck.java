package dev.firn.ingest.declaration;

import dev.firn.model.schema.FieldRules;
import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableRows;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.transform.TransformCompiler;
import dev.firn.runtime.text.Excerpts;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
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
        requireHashesFollowRenames(before, after);
        if (FieldRules.propertiesIn(before.properties()).equals(FieldRules.propertiesIn(after.properties()))) {
            return;
        } else if (DatabaseMirrors.isMirror(before)) {
            // The route copies the table again, into columns that suit the new transform.
            transforms.check(after.properties());
            return;
        }
        requireUsable(after.schema(), after.properties());
        if (TableRows.areNone(before) || !UpsertKey.isUpsertMode(after.properties())) {
            return;
        }
        for (int key : before.schema().identifierFieldIds()) {
            if (after.schema().findField(key) != null && hashes(before, key) != hashes(after, key)) {
                throw new IncompatibleDeclarationException(
                        "Cannot change whether key column %s is hashed, as changes would no longer find the rows that the table has: empty it with resync first, or use a new table"
                                .formatted(Excerpts.of(before.schema().findColumnName(key))));
            }
        }
    }

    /** Globs go by names, so a rename could end a column's mask, or give plain keys one. */
    private static void requireHashesFollowRenames(TableMetadata before, TableMetadata after) {
        if (!before.properties().containsKey(FirnTableProperties.HASH)) {
            return;
        }
        after.schema().idToName().forEach((id, name) -> {
            String former = before.schema().findColumnName(id);
            if (former != null && !former.equals(name) && hashes(before, id) != hashes(after, id)) {
                throw new IncompatibleDeclarationException(
                        "Cannot rename %s to %s, as only one of the two is hashed: change %s in the same declaration"
                                .formatted(Excerpts.of(former), Excerpts.of(name), FirnTableProperties.HASH));
            }
        });
    }

    private static boolean hashes(TableMetadata table, int column) {
        return new FieldRules(table.properties())
                .hashesPath(table.schema().findColumnName(column).replace(".element", ""));
    }
}
