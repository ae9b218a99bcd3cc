package dev.firn.ingest.journal;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.dedup.SchemaRequirement;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;

/** An entry has columns that its table has never had, as the table was restored to a state from before they were added. */
final class LostColumnsException extends RuntimeException {
    private final Schema schema;

    LostColumnsException(String table, Schema schema) {
        super(
                "Cannot commit the journal's records to %s, which was set back to before their columns: restore a later metadata file"
                        .formatted(table));
        this.schema = schema;
    }

    /** Gives the table the entry's schema, if that only adds columns. Returns whether it did. */
    boolean addThem(CommitAttempt attempt) {
        TableMetadata table = attempt.base();
        boolean isMissing = schema.highestFieldId() > table.lastColumnId()
                && SchemaRequirement.isOnlyExtended(table.schema(), schema);
        if (isMissing) {
            attempt.setSchema(schema);
        }
        return isMissing;
    }
}
