package dev.firn.ingest;

import dev.firn.ingest.declaration.ColumnWidener;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.ingest.journal.Journal;
import dev.firn.model.table.TableName;
import java.util.Optional;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;

/** Takes the {@link Step}s that change a table. Each is a commit of its own, and does nothing if another writer was first. */
final class TableChanges {
    private final TableDdl ddl;
    private final Journal journal;
    private final Optional<ColumnWidener> widener;

    TableChanges(TableDdl ddl, Optional<ColumnWidener> widener, Journal journal) {
        this.ddl = ddl;
        this.journal = journal;
        this.widener = widener;
    }

    void create(Step.Create step, PendingBatch batch) {
        TableName name = batch.source().table();
        DecodedBatch rows = step.rows();
        if (rows == null) {
            ddl.autoCreate(name, new Schema());
        } else if (ddl.autoCreate(name, rows.rows().schema())) {
            batch.schemaCommitted(rows);
        }
    }

    /** {@code table} is the metadata that the step was planned for. */
    void change(Step step, PendingBatch batch, TableMetadata table) {
        TableName name = batch.source().table();
        if (step instanceof Step.Alter alter) {
            ddl.alter(name, alter.definition());
        } else if (step instanceof Step.Migrate migrate) {
            journal.flushForChange(name);
            batch.migrations().advance(table, migrate.sourceSchemas());
        } else if (step instanceof Step.Widen widen) {
            journal.flushForChange(name);
            if (!widener.orElseThrow().widen(name, widen.types())) {
                batch.wideningDeclined();
            }
        } else if (step instanceof Step.Evolve evolve) {
            if (ddl.evolve(name, table, evolve.rows().rows().schema())) {
                batch.schemaCommitted(evolve.rows());
            }
        } else {
            throw new IllegalArgumentException("Cannot change a table by " + step);
        }
    }
}
