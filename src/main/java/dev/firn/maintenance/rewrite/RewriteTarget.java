package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.TaskContext;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.table.scan.DataFileReader;
import java.util.Optional;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.LocationProvider;

/**
 * What a rewrite makes of the rows that it reads: either the table's columns, or those and the new ones of a
 * conversion.
 */
interface RewriteTarget {
    /** The columns that are read and written. */
    Schema schema();

    LocationProvider locations();

    /**
     * The next rows of the file as they are to be written, or nothing at its end. After a failure it may be repeated.
     */
    Optional<ReservedBatch> next(DataFileReader.LiveRows rows, long maxBytes);

    /** Of the rows so far. */
    default RewriteResult.Misfits misfits() {
        return RewriteResult.Misfits.NONE;
    }

    static RewriteTarget unchanged(TaskContext context) {
        return new Unchanged(schemaOf(context.metadata()), context.view().locationProvider());
    }

    /** The table's columns, with the row lineage if it has one. */
    static Schema schemaOf(TableMetadata table) {
        return table.formatVersion() >= 3 ? MetadataColumns.schemaWithRowLineage(table.schema()) : table.schema();
    }

    /** The rows as they are. */
    record Unchanged(Schema schema, LocationProvider locations) implements RewriteTarget {
        @Override
        public Optional<ReservedBatch> next(DataFileReader.LiveRows rows, long maxBytes) {
            return Optional.ofNullable(rows.next(maxBytes));
        }
    }
}
