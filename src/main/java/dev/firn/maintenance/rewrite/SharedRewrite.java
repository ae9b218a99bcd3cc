package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskServices;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.journal.JobBatch;
import dev.firn.table.journal.JobStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.FileScanTask;
import org.jspecify.annotations.Nullable;

/**
 * Runs a {@link RewritePlan} as jobs, one for each replica. The replica that has planned runs those that no other takes, and those
 * on which another has failed, so that it meets any failure itself. A lone replica has one job and offers it to nobody.
 */
final class SharedRewrite implements AutoCloseable {
    private static final Duration PAUSE = Duration.ofMillis(100);
    // Other replicas look for jobs twice a second.
    private static final int PAUSES_OF_PATIENCE = 12;
    // Handing work over takes longer than a rewrite of fewer files than this, and of less than this part of a full
    // file.
    private static final int FILES_WORTH_SHARING = 64;
    private static final int PARTS_OF_FULL_FILE = 128;
    // Opening a file costs about as much as rewriting this many bytes.
    private static final long FILE_WEIGHT_BYTES = 16 << 10;
    // Each group returns the statistics of all its columns, and one row of the database holds those of a job.
    private static final int MAX_GROUPS_IN_JOB = 100;
    // The commit holds a few bits for each row of a plan, if the table takes upserts or rows expire.
    private static final int MAX_REPLICAS_IN_PLAN = 16;
    private static final int MAX_REPLICAS_IN_PLAN_WITH_UPSERTS = 3;

    private final TaskContext context;
    private final TaskServices services;
    private final int peers;
    private final List<RewritePlan> jobs;
    private final @Nullable JobBatch offered;

    /** Offers the jobs. Close it once their result is committed or given up. */
    SharedRewrite(RewritePlan plan, boolean mayShare, TaskContext context, TaskServices services) {
        this.context = context;
        this.services = services;
        this.peers = mayShare && isWorthSharing(plan, context) ? peers(services) : 0;
        this.jobs = peers == 0 ? List.of(plan) : split(plan, peers + 1);
        this.offered = peers == 0 ? null : offer();
    }

    /** Once a plan has this many bytes of input, it takes no more. */
    static long maxPlanBytes(TaskContext context, TaskServices services) {
        int most = MaintenancePolicy.hasUpserts(context.metadata())
                ? MAX_REPLICAS_IN_PLAN_WITH_UPSERTS
                : MAX_REPLICAS_IN_PLAN;
        return RewritePlan.MAX_BYTES * Math.min(most, 1 + peers(services));
    }

    /** Runs one job on this thread. */
    static RewriteResult runHere(
            RewritePlan job,
            TaskContext context,
            TaskServices services,
            PrewrittenFiles files,
            PrewrittenFiles spilled) {
        RewriteResult result = DataFileRewriter.run(
                job, context, files.io(), spilled.io(), RewriteMemory.waiting(services.budget(), context));
        services.meters().rewrote(context.name(), RewritePlan.bytesOf(result.replaced()));
        return result;
    }

    /** Returns once each job is done, or some are and it is another table's turn. All new files join these sets. */
    RewriteResult run(PrewrittenFiles files, PrewrittenFiles spilled) {
        JobBatch batch = offered;
        if (batch == null) {
            return runHere(jobs.get(0), context, services, files, spilled);
        }
        List<RewriteResult> results = new ArrayList<>();
        NavigableSet<Integer> open =
                IntStream.range(0, jobs.size()).boxed().collect(Collectors.toCollection(TreeSet::new));
        boolean isHurried = false;
        int pauses = 0;
        while (!open.isEmpty()) {
            context.throttle().pause();
            if (!isHurried && context.throttle().shouldYield()) {
                isHurried = true;
                batch.hurry();
            }
            OptionalInt next = next(batch, open, isHurried || pauses >= PAUSES_OF_PATIENCE);
            if (next.isEmpty()) {
                context.throttle().await(PAUSE);
                pauses++;
                continue;
            }
            RewritePlan job = jobs.get(next.getAsInt());
            Optional<byte[]> output = batch.result(next.getAsInt());
            open.remove(next.getAsInt());
            if (output.isPresent()) {
                results.add(JobOutput.parse(output.get()).adopt(job, files, spilled));
            } else if (results.isEmpty() || !isHurried) {
                results.add(runHere(job, context, services, files, spilled));
            }
        }
        return RewriteResult.allOf(results);
    }

    @Override
    public void close() {
        if (offered != null) {
            offered.close();
        }
    }

    /** A job that has ended, or else one that this replica has taken back. It leaves one for each other replica at first. */
    private OptionalInt next(JobBatch batch, NavigableSet<Integer> open, boolean isImpatient) {
        List<JobBatch.State> states = batch.states();
        List<Integer> waiting = new ArrayList<>();
        for (int job : open.descendingSet()) {
            if (states.get(job) == JobBatch.State.ENDED) {
                return OptionalInt.of(job);
            } else if (states.get(job) == JobBatch.State.WAITING) {
                waiting.add(job);
            }
        }
        return waiting.size() > (isImpatient ? 0 : peers) && batch.takeBack(waiting.get(0))
                ? OptionalInt.of(waiting.get(0))
                : OptionalInt.empty();
    }

    private JobBatch offer() {
        JobBatch batch = services.jobs()
                .orElseThrow()
                .offer(
                        context.name(),
                        jobs.stream()
                                .map(job -> RewriteJob.of(job, context).toJson())
                                .toList());
        batch.onUnusedResult(
                result -> RewriteJob.filesOf(result).forEach(context.view().io()::deleteFile));
        return batch;
    }

    private static int peers(TaskServices services) {
        return services.jobs().map(JobStore::peers).orElse(0);
    }

    private static boolean isWorthSharing(RewritePlan plan, TaskContext context) {
        List<FileScanTask> files = plan.groups().stream().flatMap(List::stream).toList();
        long fullBytes = WriteSettings.of(context.metadata().properties()).fileBytes();
        return files.size() >= FILES_WORTH_SHARING || RewritePlan.bytesOf(files) >= fullBytes / PARTS_OF_FULL_FILE;
    }

    /** Cuts the plan between its groups, into jobs of about equal cost. */
    private static List<RewritePlan> split(RewritePlan plan, int parts) {
        double share = plan.groups().stream().mapToLong(SharedRewrite::weight).sum() / (double) parts;
        List<RewritePlan> jobs = new ArrayList<>();
        List<List<FileScanTask>> groups = new ArrayList<>();
        long weight = 0;
        for (List<FileScanTask> group : plan.groups()) {
            boolean isFull =
                    groups.size() == MAX_GROUPS_IN_JOB || weight + weight(group) / 2.0 > share * (jobs.size() + 1);
            if (isFull && !groups.isEmpty()) {
                jobs.add(plan.with(groups));
                groups.clear();
            }
            groups.add(group);
            weight += weight(group);
        }
        jobs.add(plan.with(groups));
        return jobs;
    }

    private static long weight(List<FileScanTask> group) {
        return RewritePlan.bytesOf(group) + FILE_WEIGHT_BYTES * group.size();
    }
}
