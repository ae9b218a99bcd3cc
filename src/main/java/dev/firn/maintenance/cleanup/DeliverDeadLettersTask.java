package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.table.status.Activity;
import java.time.Duration;
import org.apache.iceberg.TableMetadata;

/** Delivers the dead letters that a crash has left pending. They are Firn's own, so it runs on every table. */
public final class DeliverDeadLettersTask extends Task {
    public DeliverDeadLettersTask(TaskServices services) {
        super(services, "dead_letters", TaskPool.CLEANUP, RequestPhase.PREPARE);
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.mayHaveWork();
    }

    @Override
    public Duration restTime(Tick tick) {
        return services.deadLetterQueue().hasUndelivered(tick.table()) ? Duration.ZERO : UNTIL_CHANGED;
    }

    @Override
    public boolean mayRunInBackground(TableMetadata table) {
        return true;
    }

    /** Writers deliver dead letters too, and a success of either ends a failure of the other. */
    @Override
    public Activity activity() {
        return Activity.DEAD_LETTERS;
    }

    @Override
    public TaskOutcome run(TaskContext context) {
        if (!services.deadLetterQueue().hasUndelivered(context.metadata())) {
            return TaskOutcome.IDLE;
        }
        services.deadLetterQueue().deliver(context.name());
        return TaskOutcome.DONE;
    }
}
