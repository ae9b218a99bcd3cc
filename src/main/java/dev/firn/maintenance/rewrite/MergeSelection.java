package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.TaskContext;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.iceberg.FileScanTask;

/**
 * The files to merge in one commit, in groups that each become one file of their own spec and partition.
 *
 * <p>Files are merged only if every row ends up in a file several times as large as the one that it leaves, so a row is
 * rewritten a logarithmic number of times. Iceberg's bin-pack planner has no such tiers, and holds all of a table's
 * files in memory.
 *
 * @param partial whether more is waiting than one commit takes
 * @param backlogBytes the size of all that is waiting, these groups included
 */
record MergeSelection(List<List<FileScanTask>> groups, boolean partial, long backlogBytes) {

    private static final double GROWTH_WHILE_WRITTEN = 8;
    private static final double GROWTH_ONCE_SETTLED = 1.5;
    private static final int CHEAP_PARTS_OF_TARGET = 16;

    private record Size(long rows, long bytes) {}

    /** What the first pass keeps of a partition, and what is decided for it. */
    private static final class Partition {
        final List<Size> small = new ArrayList<>();
        final List<FileScanTask> chosen = new ArrayList<>();
        int overdue;
        long overdueBytes;
        int unsorted;
        long unsortedBytes;
        long newestSequence;

        long maxRows = -1;
        long mergedBytes;
        boolean sortsAll;
        boolean wanted;
    }

    /**
     * Plans in two passes over the manifests: one for sizes, and one for the files that are chosen.
     *
     * @param recentSequence partitions with no file from this sequence number on are settled
     */
    static MergeSelection of(TaskContext context, CompactionRules rules, long recentSequence, long maxBytes) {
        Map<PartitionDigest, Partition> partitions = new LinkedHashMap<>();
        Function<FileScanTask, Partition> partitionOf =
                task -> partitions.computeIfAbsent(PartitionDigest.of(task), digest -> new Partition());
        rules.forEachCandidate(task -> count(partitionOf.apply(task), task, rules));
        int files = 0;
        long backlogBytes = 0;
        for (Partition partition : partitions.values()) {
            boolean eager = context.requested() || partition.newestSequence < recentSequence;
            partition.sortsAll = eager && partition.unsorted > 0;
            int merged = choose(partition, eager, context.requested(), rules.targetBytes());
            int count = partition.overdue + Math.max(merged, partition.sortsAll ? partition.unsorted : 0);
            partition.wanted = count > 0 && files < RewritePlan.MAX_FILES;
            files += count;
            backlogBytes += partition.overdueBytes
                    + Math.max(partition.mergedBytes, partition.sortsAll ? partition.unsortedBytes : 0);
        }
        if (files == 0) {
            return new MergeSelection(List.of(), false, 0);
        }
        rules.forEachCandidate(task -> {
            Partition partition = partitionOf.apply(task);
            if (partition.wanted
                    && partition.chosen.size() < RewritePlan.MAX_FILES
                    && (isWantedAlone(partition, task, rules)
                            || (rules.isSmall(task) && task.file().recordCount() <= partition.maxRows))) {
                partition.chosen.add(task);
            }
        });
        return pack(partitions.values(), rules, files > RewritePlan.MAX_FILES, backlogBytes, maxBytes);
    }

    private static void count(Partition partition, FileScanTask task, CompactionRules rules) {
        partition.newestSequence = Math.max(partition.newestSequence, RewritePlan.sequenceOf(task));
        if (rules.isOverdue(task)) {
            partition.overdue++;
            partition.overdueBytes += task.length();
        } else if (rules.isSmall(task)) {
            partition.small.add(new Size(task.file().recordCount(), task.length()));
            if (rules.isUnsorted(task.file())) {
                partition.unsorted++;
                partition.unsortedBytes += task.length();
            }
        }
    }

    /** Finds the most of the partition's smallest files that are worth merging, and returns their number. */
    private static int choose(Partition partition, boolean eager, boolean requested, long targetBytes) {
        double growth = eager ? GROWTH_ONCE_SETTLED : GROWTH_WHILE_WRITTEN;
        partition.small.sort(Comparator.comparingLong(Size::rows));
        int chosen = 0;
        int count = 0;
        long rows = 0;
        long bytes = 0;
        // Growth is measured in rows, not bytes: a tiny file is mostly footer, so ten of them merge into one hardly
        // larger.
        for (Size largest : partition.small) {
            count++;
            rows += largest.rows();
            bytes += largest.bytes();
            boolean cheap = requested && largest.bytes() < targetBytes / CHEAP_PARTS_OF_TARGET;
            if (count + partition.overdue > 1 && (cheap || rows >= growth * largest.rows() || bytes >= targetBytes)) {
                chosen = count;
                partition.maxRows = largest.rows();
                partition.mergedBytes = bytes;
            }
        }
        return chosen;
    }

    private static boolean isWantedAlone(Partition partition, FileScanTask task, CompactionRules rules) {
        return rules.isOverdue(task) || (partition.sortsAll && rules.isSmall(task) && rules.isUnsorted(task.file()));
    }

    private static MergeSelection pack(
            Collection<Partition> partitions,
            CompactionRules rules,
            boolean partial,
            long backlogBytes,
            long maxBytes) {
        List<List<FileScanTask>> groups = new ArrayList<>();
        long bytes = 0;
        for (Partition partition : partitions) {
            for (List<FileScanTask> group : RewritePlan.inGroups(partition.chosen, rules.targetBytes())) {
                if (group.size() > 1 || isWantedAlone(partition, group.get(0), rules)) {
                    if (bytes >= maxBytes) {
                        return new MergeSelection(groups, true, backlogBytes);
                    }
                    groups.add(group);
                    bytes += RewritePlan.bytesOf(group);
                }
            }
        }
        return new MergeSelection(groups, partial, backlogBytes);
    }

    List<FileScanTask> files() {
        return groups.stream().flatMap(List::stream).toList();
    }
}
