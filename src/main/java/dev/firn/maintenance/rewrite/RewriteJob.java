package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.ConcurrentChangeException;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskServices;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.scan.Scans;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/**
 * A {@link RewritePlan} in the form in which another replica gets it. It names its files by their locations in one snapshot, as
 * Iceberg's JSON for a file leaves out the sequence numbers that deletes and row lineage depend on.
 *
 * @param expire the plan's edit, if it is of this kind
 * @param convert the same
 * @param isPaced whether the run is held to the share of the processors that automatic work may take
 */
public record RewriteJob(
        int version,
        String task,
        RewriteBase base,
        long snapshotId,
        List<List<String>> groups,
        RowEdit.@Nullable Expire expire,
        RowEdit.@Nullable Convert convert,
        boolean erasesIgnored,
        boolean isPaced) {
    static final int VERSION = 1;

    /** The plan must be one for the context's metadata. */
    static RewriteJob of(RewritePlan plan, TaskContext context) {
        return new RewriteJob(
                VERSION,
                plan.task(),
                plan.base(),
                context.metadata().currentSnapshot().snapshotId(),
                plan.groups().stream()
                        .map(group -> group.stream()
                                .map(file -> file.file().location())
                                .toList())
                        .toList(),
                plan.edit() instanceof RowEdit.Expire edit ? edit : null,
                plan.edit() instanceof RowEdit.Convert edit ? edit : null,
                plan.erasesIgnored(),
                !context.requested());
    }

    public static RewriteJob parse(byte[] json) {
        RewriteJob job = JsonMapper.shared().readValue(json, RewriteJob.class);
        ValidationException.check(
                job.version() == VERSION, "Cannot run a job of version %s: upgrade this Firn", job.version());
        return job;
    }

    /** The files that a replica has written for a job with this result. */
    public static List<String> filesOf(byte[] result) {
        return JobOutput.parse(result).locations();
    }

    byte[] toJson() {
        return JsonMapper.shared().writeValueAsBytes(this);
    }

    /**
     * Runs the job on this thread, and commits nothing.
     *
     * @param finish stores the result, and returns false if it is not wanted. The new files are then deleted
     */
    public void run(TaskContext context, TaskServices services, Predicate<byte[]> finish) {
        RewritePlan plan = toPlan(context);
        try (PrewrittenFiles spilled = new PrewrittenFiles(context.table());
                PrewrittenFiles files = new PrewrittenFiles(context.table())) {
            byte[] output = JobOutput.of(SharedRewrite.runHere(plan, context, services, files, spilled))
                    .toJson();
            if (PrewrittenFiles.handOver(List.of(files, spilled), () -> finish.test(output))) {
                files.keep();
                spilled.keep();
            }
        }
    }

    private RewritePlan toPlan(TaskContext context) {
        TableMetadata table = context.metadata();
        Snapshot snapshot = table.snapshot(snapshotId);
        RowEdit edit = expire != null ? expire : Objects.requireNonNullElse(convert, RowEdit.NONE);
        if (snapshot == null || !base.allowsRunOn(table) || !base.allowsCommitTo(table) || !edit.isWantedBy(table)) {
            throw new ConcurrentChangeException(context.name());
        }
        TableScan scan = context.view().newScan();
        if (snapshotId != table.currentSnapshot().snapshotId()) {
            // The scan of an earlier snapshot describes partitions by that snapshot's schema.
            if (!Objects.equals(snapshot.schemaId(), table.currentSchemaId())) {
                throw new ConcurrentChangeException(context.name());
            }
            scan = scan.useSnapshot(snapshotId);
        }
        Set<String> wanted = groups.stream().flatMap(List::stream).collect(Collectors.toSet());
        Map<String, FileScanTask> found = new HashMap<>();
        Scans.forEachTask(scan, file -> {
            context.throttle().pause();
            String location = file.file().location();
            // Another engine can add one file twice, and its location then does not say which entry is meant.
            if (wanted.contains(location) && found.put(location, file) != null) {
                throw new ConcurrentChangeException(context.name());
            }
        });
        return new RewritePlan(
                task,
                base,
                groups.stream()
                        .map(group -> group.stream()
                                .map(location -> Objects.requireNonNull(found.get(location)))
                                .toList())
                        .toList(),
                edit,
                erasesIgnored);
    }
}
