package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.ConcurrentChangeException;
import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.ReportBuilder;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.Throttle;
import dev.firn.maintenance.Trigger;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.scan.Scans;
import dev.firn.testing.Replica;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.io.FileIO;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Plan, run and commit share nothing but the plan and the result. */
class RewriteStepsTest extends MaintenanceFixture {
    private RewritePlan plan;

    @BeforeEach
    void planToSortTwoFiles() {
        replica.declare(TABLE, """
            {"columns": [{"name": "id", "type": "long"}, {"name": "part", "type": "int"}], "key": ["id"],
             "sortBy": ["id desc"], "properties": {"firn.write.mode": "upsert"}}""");
        replica.append(TABLE, row(0, 0), row(1, 0));
        replica.append(TABLE, row(2, 0), row(3, 0));
        TaskContext planning = requested(metadata());
        List<FileScanTask> files = new ArrayList<>();
        Scans.forEachTask(planning.view().newScan(), files::add);
        plan = RewritePlan.of("compaction", planning, List.of(files), RowEdit.NONE);
    }

    @Test
    void oneReplicaCommitsWhatAnotherHasRunAndCarriesALaterDeleteOver() {
        replica.append(TABLE, row(1, 7));
        RewriteResult result = runOnAnotherReplica();
        replica.append(TABLE, row(3, 8));

        TaskContext committing = requested(metadata());
        try (PrewrittenFiles none = new PrewrittenFiles(committing.table());
                RewriteCommit commit = new RewriteCommit(plan, result, committing, services())) {
            commit.commit(none);
        }

        assertThat(files()).extracting(DataFile::recordCount).containsExactly(4L, 1L, 1L);
        assertThat(ids()).containsExactly(0L, 1L, 2L, 3L);
        assertThat(replica.column(TABLE, "part")).containsExactlyInAnyOrder(0, 7, 0, 8);
    }

    @Test
    void aPlanIsNotRunWithAnotherSchema() {
        table().updateSchema().deleteColumn("part").commit();

        assertThatThrownBy(this::runOnAnotherReplica).isInstanceOf(ConcurrentChangeException.class);
    }

    private RewriteResult runOnAnotherReplica() {
        try (Replica other = new Replica(store.store(), clock)) {
            OpenTable table = other.tables.get(NAME);
            TaskContext context = new TaskContext(
                    table,
                    table.refresh(),
                    new Trigger.Schedule(),
                    new Throttle(1, () -> false, () -> false, clock),
                    new ReportBuilder());
            FileIO io = context.view().io();
            return DataFileRewriter.run(plan, context, io, io, RewriteMemory.waiting(other.budget, context));
        }
    }
}
