package dev.firn.ingest.mirror;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.debezium.SourceTable;
import dev.firn.record.debezium.SourceTable.Phase;
import java.util.List;
import org.apache.iceberg.TableMetadata;

/** Applies to a mirror the migrations that one batch's events show, with one commit for each. */
public final class BatchMigrations {
    private final SourceMigrations migrations;
    private final TableName name;
    // The source's state after this batch's last migration, and how many of its runs that covers. Events without a
    // position cannot be ordered against the table, so without these their migrations would be applied again.
    private SourceTable followed = SourceTable.UNKNOWN;
    private int runsDone;

    public BatchMigrations(SourceMigrations migrations, TableName name) {
        this.migrations = migrations;
        this.name = name;
    }

    /** Whether the batch can be committed to the table as it is. This does no I/O. */
    public boolean areFollowedBy(TableMetadata metadata, List<SchemaRun> runs) {
        if (runs.isEmpty() && !metadata.properties().containsKey(FirnTableProperties.SOURCE_TABLE)) {
            return true;
        }
        MirrorMetadata table = new MirrorMetadata(name, metadata);
        try {
            MigrationPlanner.Plan plan = plan(table, runs);
            return plan.source().phase() != Phase.REWRITING
                    && plan.source().equals(table.mirror.source())
                    && plan.edits().isEmpty();
        } catch (BatchRejectedException stop) {
            // Only advance() may stop the batch: this metadata may be stale, or the batch may be a duplicate.
            return false;
        }
    }

    /**
     * Commits the next migration that the batch needs, or continues the rewrite of the table's files for the last one.
     *
     * @throws BatchRejectedException if it must wait for its owner, or for its files to be rewritten
     */
    public void advance(TableMetadata metadata, List<SchemaRun> runs) {
        MirrorMetadata table = new MirrorMetadata(name, metadata);
        if (table.mirror.source().phase() == Phase.REWRITING) {
            migrations.finishRewrite(table);
            return;
        }
        MigrationPlanner.Plan plan = plan(table, runs);
        if (migrations.apply(table, plan)) {
            followed = plan.source();
            runsDone = plan.runsDone();
        }
    }

    private MigrationPlanner.Plan plan(MirrorMetadata table, List<SchemaRun> runs) {
        SourceTable source = table.mirror.source();
        boolean isAsLeft = source.schema().equals(followed.schema())
                && source.since().equals(followed.since())
                && source.start().equals(followed.start())
                && source.phase() != Phase.RESTARTING;
        return new MigrationPlanner(table).plan(runs, isAsLeft ? runsDone : 0);
    }
}
