package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.StoreClock;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.table.deadletter.DeadLetterQueue;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import org.apache.iceberg.TableMetadata;

/**
 * Drops an idle table's old receipts, and its record of dead letters that have been delivered. A table that is written
 * to does this in its own commits. The state is Firn's own, so the task runs on every table.
 */
public final class PruneReceiptsTask extends Task {
    public PruneReceiptsTask(TaskServices services) {
        super(services, "receipts", TaskPool.CLEANUP, RequestPhase.PREPARE);
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.mayHaveWork();
    }

    @Override
    public Duration restTime(Tick tick) {
        if (DeadLetterQueue.listsPending(tick.table())) {
            return Duration.ZERO;
        }
        OptionalLong expiryMillis = services.receipts().nextExpiryMillis(tick.table());
        return expiryMillis.isPresent() ? until(expiryMillis.getAsLong()) : UNTIL_CHANGED;
    }

    @Override
    public boolean mayRunInBackground(TableMetadata table) {
        return true;
    }

    @Override
    public TaskOutcome run(TaskContext context) {
        boolean idle = services.ticker().millis() - context.metadata().lastUpdatedMillis()
                >= services.settings().interval().toMillis();
        if (!MaintenancePolicy.hasState(context.metadata()) || !(idle || context.requested())) {
            return TaskOutcome.IDLE;
        }
        context.commit(attempt -> {
            services.receipts().prune(attempt, new StoreClock(context)::mayBeOlder);
            services.deadLetterQueue().stage(attempt, List.of());
            return true;
        });
        String before = context.metadata().metadataFileLocation();
        return context.table().refresh().metadataFileLocation().equals(before) ? TaskOutcome.IDLE : TaskOutcome.DONE;
    }
}
