package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.TaskContext;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.util.BinPacking;

/**
 * Which data files to rewrite in one commit, and how. A task plans, {@link DataFileRewriter} runs the plan, and
 * {@link RewriteCommit} commits the {@link RewriteResult}. Plan and result hold only data, so each step can run on
 * another replica.
 *
 * @param task the name of the task, for the new snapshot's summary
 * @param groups each has files of one partition and becomes one file, or several if that would be too large
 * @param erasesIgnored whether rescued values of ignored fields are removed. Only an erasure does so, as a mistaken
 *     pattern must not cost old values
 */
record RewritePlan(
        String task, RewriteBase base, List<List<FileScanTask>> groups, RowEdit edit, boolean erasesIgnored) {
    /** A plan takes no more files than this, which bounds the memory and the time of its commit. */
    static final int MAX_FILES = 5000;

    /** The input that a plan takes for each replica that may run a part of it. */
    static final long MAX_BYTES = TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT;

    RewritePlan {
        groups = groups.stream().map(List::copyOf).toList();
    }

    /** A plan for files of the context's metadata. */
    static RewritePlan of(String task, TaskContext context, List<List<FileScanTask>> groups, RowEdit edit) {
        return new RewritePlan(
                task,
                RewriteBase.of(context.view()),
                groups,
                edit,
                context.trigger().erases());
    }

    /** The same plan for some of its groups. */
    RewritePlan with(List<List<FileScanTask>> some) {
        return new RewritePlan(task, base, some, edit, erasesIgnored);
    }

    /**
     * Groups one partition's files. Rows stay in the order of their arrival, which keeps the bounds of time columns
     * narrow.
     */
    static List<List<FileScanTask>> inGroups(List<FileScanTask> files, long targetBytes) {
        return new BinPacking.ListPacker<FileScanTask>(targetBytes, 1, false)
                .pack(
                        files.stream()
                                .sorted(Comparator.comparingLong(RewritePlan::sequenceOf))
                                .toList(),
                        FileScanTask::length);
    }

    static long bytesOf(List<FileScanTask> files) {
        return files.stream().mapToLong(FileScanTask::length).sum();
    }

    static long sequenceOf(FileScanTask file) {
        return Objects.requireNonNullElse(file.file().dataSequenceNumber(), 0L);
    }
}
