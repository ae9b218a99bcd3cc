package dev.firn.maintenance;

import dev.firn.catalog.TableName;
import dev.firn.catalog.TableStore;
import dev.firn.commit.LiveTable;
import dev.firn.commit.Receipts;
import dev.firn.commit.Tables;
import dev.firn.deadletter.DeadLetterPost;
import dev.firn.manifest.ManifestSettings;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.springframework.stereotype.Component;

/**
 * Runs upkeep on the caller's thread. No task changes the rows of a table, or deletes a file that a query which began
 * within the reader grace can need. Any of them may fail or be killed at any point, and may run beside ingestion, other
 * engines and other replicas.
 */
@Component
public final class Upkeep {
    private static final int ATTEMPTS_ON_REQUEST = 5;
    // Manifests go first as well, so that the compaction's commit has few of them to change while ingestion waits.
    private static final List<Task> ON_REQUEST = List.of(
            Task.DEAD_LETTERS,
            Task.RECEIPTS,
            Task.MANIFESTS,
            Task.COMPACTION,
            Task.MANIFESTS,
            Task.EXPIRY,
            Task.CLEANUP,
            Task.ORPHANS);

    private final Tables tables;
    private final Receipts receipts;
    private final DeadLetterPost post;
    private final MaintenanceSettings settings;
    private final Clock clock;
    private final UpkeepMeters meters;
    private final Survey survey;
    private final Lease lease;
    private final ManifestRewrite manifests;
    private final Compaction compaction;
    private final Expiry expiry;
    private final Cleanup cleanup;
    private final OrphanSweep orphans;
    // A request waits for the same work in the background, instead of racing it.
    private final Map<Turn, Object> turns = new ConcurrentHashMap<>();
    private volatile boolean stopping;

    private record Turn(TableName table, Task task) {}

    public Upkeep(
            Tables tables,
            TableStore store,
            Receipts receipts,
            DeadLetterPost post,
            ManifestSettings manifestSettings,
            MaintenanceSettings settings,
            MeterRegistry registry,
            Clock clock) {
        this.tables = tables;
        this.receipts = receipts;
        this.post = post;
        this.settings = settings;
        this.clock = clock;
        this.meters = new UpkeepMeters(registry);
        this.survey = new Survey(store, settings, clock);
        this.lease = new Lease(settings, clock);
        this.manifests = new ManifestRewrite(manifestSettings, settings, clock);
        this.compaction = new Compaction(lease, settings, clock);
        this.expiry = new Expiry(lease, settings, clock);
        this.cleanup = new Cleanup(tables, survey, settings, clock);
        this.orphans = new OrphanSweep(survey, settings, clock);
    }

    /**
     * Runs every task to its end, also on a table without automatic upkeep, where nothing is expired or deleted. If a
     * task fails, the others still run, and then the first failure is thrown.
     *
     * @throws NoSuchTableException if there is no such table
     */
    public Report runAll(TableName name) {
        survey.saw(name, tables.get(name).refresh());
        Tally tally = new Tally();
        List<RuntimeException> failures = new ArrayList<>();
        for (Task task : ON_REQUEST) {
            try {
                finish(name, task, tally);
            } catch (RuntimeException e) {
                failures.add(e);
            }
        }
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
        look(name);
        return tally.toReport(name);
    }

    /**
     * Runs one step of a task as the background does: only if the table has automatic upkeep, no other replica is
     * looking after it, and the work is worth its cost.
     *
     * @return whether another step is waiting
     */
    public boolean runIfDue(TableName name, Task task) {
        return step(name, task, false, new Tally()) == Outcome.PARTIAL;
    }

    /** The tables that the background should consider. */
    List<TableName> attended() {
        List<TableName> names = survey.attended();
        meters.retain(new HashSet<>(names));
        return names;
    }

    /** Reads the table, and brings its metrics up to date. */
    TableMetadata look(TableName name) {
        LiveTable table = tables.get(name);
        TableMetadata metadata = table.refresh();
        survey.saw(name, metadata);
        meters.measure(name, table.view(metadata));
        return metadata;
    }

    /** Takes note of a commit of this process, without blocking. */
    void committed(TableName name, TableMetadata metadata) {
        survey.changed(name, Policy.isAttended(metadata));
    }

    /** Makes all tasks give up at their next pause. */
    void stop() {
        stopping = true;
    }

    private void finish(TableName name, Task task, Tally tally) {
        int conflicts = 0;
        Outcome outcome;
        do {
            outcome = step(name, task, true, tally);
            if (outcome == Outcome.CONFLICT && ++conflicts == ATTEMPTS_ON_REQUEST) {
                throw new CommitFailedException(
                        "Cannot finish the %s task on %s: other writers kept changing the same files",
                        task.label(), name);
            }
        } while (outcome == Outcome.PARTIAL || outcome == Outcome.CONFLICT);
    }

    private Outcome step(TableName name, Task task, boolean requested, Tally tally) {
        LiveTable table = tables.get(name);
        Turn turn = new Turn(name, task == Task.MANIFESTS ? Task.COMPACTION : task);
        synchronized (turns.computeIfAbsent(turn, key -> new Object())) {
            long startNanos = System.nanoTime();
            Outcome outcome = Outcome.FAILED;
            try {
                outcome = attempt(task, new Job(table, table.refresh(), requested, throttle(task, requested), tally));
                return outcome;
            } catch (NoSuchTableException | RejectedExecutionException e) {
                outcome = Outcome.IDLE;
                throw e;
            } finally {
                if (requested || outcome != Outcome.IDLE) {
                    meters.record(name, task, outcome, startNanos);
                }
            }
        }
    }

    private Outcome attempt(Task task, Job job) {
        job.throttle().pause();
        if (!job.requested() && !isOurs(task, job.metadata())) {
            return Outcome.IDLE;
        }
        try {
            return Policy.objection(task, job.metadata()).map(job::skip).orElseGet(() -> switch (task) {
                case DEAD_LETTERS -> deliver(job);
                case RECEIPTS -> prune(job);
                case MANIFESTS -> manifests.run(job);
                case COMPACTION -> compaction.run(job);
                case EXPIRY -> expiry.run(job);
                case CLEANUP -> cleanup.run(job);
                case ORPHANS -> orphans.run(job);
            });
        } catch (OvertakenException e) {
            return Outcome.CONFLICT;
        } catch (NotFoundException e) {
            // A task that outlasts the reader grace can lose the files of a snapshot that has expired under it.
            TableMetadata now = job.table().refresh();
            if (job.metadata().snapshots().stream().anyMatch(snapshot -> now.snapshot(snapshot.snapshotId()) == null)) {
                return Outcome.CONFLICT;
            }
            throw e;
        }
    }

    private boolean isOurs(Task task, TableMetadata table) {
        return switch (task) {
            case DEAD_LETTERS, RECEIPTS -> true;
            case EXPIRY -> Policy.isAutomatic(table);
            case MANIFESTS, COMPACTION, CLEANUP, ORPHANS -> Policy.isAutomatic(table) && !lease.isHeldByAnother(table);
        };
    }

    private Throttle throttle(Task task, boolean requested) {
        // The other tasks are short, and useless or harmful if they fall behind the commits.
        boolean paced = !requested && (task == Task.COMPACTION || task == Task.ORPHANS);
        return new Throttle(
                paced ? settings.cpuShare() * Runtime.getRuntime().availableProcessors() : 1, () -> stopping);
    }

    private Outcome deliver(Job job) {
        if (!post.hasUndelivered(job.metadata())) {
            return Outcome.IDLE;
        }
        post.deliver(job.name());
        return Outcome.DONE;
    }

    /** A table that is written to does this in its own commits. */
    private Outcome prune(Job job) {
        boolean idle = clock.millis() - job.metadata().lastUpdatedMillis()
                >= settings.interval().toMillis();
        if (!Policy.hasState(job.metadata()) || !(idle || job.requested())) {
            return Outcome.IDLE;
        }
        job.commit(draft -> {
            receipts.prune(draft);
            post.stage(draft, List.of());
            return true;
        });
        String before = job.metadata().metadataFileLocation();
        return job.table().refresh().metadataFileLocation().equals(before) ? Outcome.IDLE : Outcome.DONE;
    }
}
