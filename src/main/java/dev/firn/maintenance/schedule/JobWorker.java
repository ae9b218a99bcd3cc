package dev.firn.maintenance.schedule;

import dev.firn.maintenance.ReportBuilder;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Throttle;
import dev.firn.maintenance.Trigger;
import dev.firn.maintenance.cleanup.DeleteOrphanFilesTask;
import dev.firn.maintenance.rewrite.RewriteBase;
import dev.firn.maintenance.rewrite.RewriteJob;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.journal.Job;
import dev.firn.table.journal.JobStore;
import dev.firn.table.journal.TableHolders;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the jobs that other replicas offer, and cleans up after those that nobody waits for. One thread at a time may poll. */
public final class JobWorker {
    private static final Logger LOG = LoggerFactory.getLogger(JobWorker.class);
    private static final Duration RENEWAL = Duration.ofSeconds(2);

    private final JobStore store;
    private final TableHolders holders;
    private final TaskServices services;
    private final TaskRunner runner;
    private final HolderRequests requests;
    private final DeleteOrphanFilesTask orphans;
    // The jobs that run here, each with what its last renewal said.
    private final Map<Job, JobStore.Renewal> running = new ConcurrentHashMap<>();
    private final AtomicBoolean hasTurn = new AtomicBoolean();
    private long renewedNanos;

    JobWorker(JobStore store, TableHolders holders, TaskServices services, TaskRunner runner, HolderRequests requests) {
        this.store = store;
        this.holders = holders;
        this.services = services;
        this.runner = runner;
        this.requests = requests;
        this.orphans = new DeleteOrphanFilesTask(services);
        this.renewedNanos = services.ticker().nanos();
    }

    /**
     * Renews this replica's claims, and begins whatever waits for it.
     *
     * @param rewrites the thread for this replica's own rewrites. A job is claimed only once that is free, so idle replicas get most
     * @param othersWait whether one of those waits for that thread
     * @param requestThreads for requests, which must not wait behind rewrites
     */
    public void poll(Executor rewrites, BooleanSupplier othersWait, Executor requestThreads) {
        if (services.ticker().hasElapsed(renewedNanos, RENEWAL)) {
            renewedNanos = services.ticker().nanos();
            running.keySet().forEach(job -> running.replace(job, store.renew(job)));
        }
        JobStore.Survey survey = store.survey();
        List<Job> abandoned = new ArrayList<>(survey.forgotten());
        survey.ofDeadOwners().stream()
                .filter(job -> !holders.isHeldElsewhere(job.table()))
                .forEach(abandoned::add);
        if ((survey.hasOpen() || !abandoned.isEmpty()) && hasTurn.compareAndSet(false, true)) {
            rewrites.execute(() -> takeTurn(abandoned, othersWait));
        }
        if (survey.hasAddressed()) {
            for (Optional<JobStore.Claim> next = store.claimAddressed();
                    next.isPresent();
                    next = store.claimAddressed()) {
                JobStore.Claim claim = next.get();
                requestThreads.execute(() -> run(claim.job(), () -> store.finish(claim.job(), requests.serve(claim))));
            }
        }
    }

    private void takeTurn(List<Job> abandoned, BooleanSupplier othersWait) {
        try {
            abandoned.forEach(this::cleanUp);
            Optional<JobStore.Claim> claim;
            do {
                // Throws once Firn is stopping.
                runner.throttle(false, () -> false, othersWait).pause();
                claim = store.claimOpen();
                claim.ifPresent(claimed -> run(claimed.job(), () -> rewrite(claimed, othersWait)));
            } while (claim.isPresent() && !othersWait.getAsBoolean());
        } catch (RejectedExecutionException e) {
            LOG.debug("Claiming no more jobs", e);
        } catch (RuntimeException e) {
            LOG.warn("Cannot work on other replicas' jobs, and will try again: {}", Futures.describe(e));
        } finally {
            hasTurn.set(false);
        }
    }

    private void run(Job job, Runnable work) {
        running.put(job, JobStore.Renewal.GO_ON);
        try {
            work.run();
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.info("Leaving a job for {} to the replica that offered it: {}", job.table(), Futures.describe(e));
            store.decline(job);
        } finally {
            running.remove(job);
        }
    }

    private void rewrite(JobStore.Claim claim, BooleanSupplier othersWait) {
        Job job = claim.job();
        RewriteJob work = RewriteJob.parse(claim.work());
        Throttle throttle = runner.throttle(
                work.isPaced(),
                () -> running.get(job) == JobStore.Renewal.GIVE_UP,
                () -> running.get(job) == JobStore.Renewal.HURRY || othersWait.getAsBoolean());
        work.run(context(job.table(), throttle), services, result -> store.finish(job, result));
    }

    /**
     * Its owner may have committed the job's files, or may only have stalled and still want to. So every rewrite that has begun is
     * voided first, and then the files go unless the table has them. After a failure they are left to the orphan sweep.
     */
    private void cleanUp(Job job) {
        Optional<byte[]> result = store.remove(job);
        if (result.isEmpty()) {
            return;
        }
        services.tables().get(job.table()).commit(attempt -> {
            RewriteBase.voidEarlierRewrites(attempt);
            return true;
        });
        orphans.sweep(
                context(job.table(), runner.throttle(false, () -> false, () -> false)),
                RewriteJob.filesOf(result.get()));
    }

    private TaskContext context(TableName name, Throttle throttle) {
        OpenTable table = services.tables().get(name);
        return new TaskContext(table, table.refresh(), new Trigger.Schedule(), throttle, new ReportBuilder());
    }
}
