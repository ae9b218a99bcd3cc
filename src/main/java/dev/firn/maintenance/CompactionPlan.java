package dev.firn.maintenance;

import dev.firn.concurrent.ThreadPools;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.util.BinPacking;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.PartitionMap;

/**
 * The files to merge in one commit, in groups that each become one file of their own spec and partition.
 *
 * <p>Files are merged only if every row ends up in a file several times as large as the one that it leaves, so a row is
 * rewritten a logarithmic number of times. Iceberg's bin-pack planner has no such tiers, and holds all of a table's
 * files in memory.
 *
 * @param partial whether more is waiting than one commit takes
 */
record CompactionPlan(List<List<FileScanTask>> groups, boolean partial) {
    private static final int MAX_FILES = 5000;
    private static final double GROWTH_WHILE_WRITTEN = 8;
    private static final double GROWTH_ONCE_SETTLED = 1.5;
    private static final int CHEAP_PARTS_OF_TARGET = 16;
    private static final int MANY_DELETE_FILES = 10;
    private static final double MANY_DELETED_ROWS = 0.3;
    private static final long MAX_EQUALITY_DELETES = 500_000;

    private record Size(long rows, long bytes) {}

    /** What the first pass keeps of a partition. */
    private static final class Partition {
        final List<Size> small = new ArrayList<>();
        final List<FileScanTask> chosen = new ArrayList<>();
        int withManyDeletes;
        long newestSequence;
        long maxRows = -1;
        boolean wanted;
    }

    /**
     * Plans in two passes over the manifests: one for sizes, and one for the files that are chosen.
     *
     * @param recentSequence partitions with no file from this sequence number on are settled
     */
    static CompactionPlan of(TaskContext context, long recentSequence, Predicate<DataFile> readable) {
        Rules rules = new Rules(
                context,
                MaintenancePolicy.positive(
                        context.metadata(),
                        TableProperties.WRITE_TARGET_FILE_SIZE_BYTES,
                        TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT),
                readable);
        PartitionMap<Partition> partitions =
                PartitionMap.create(context.metadata().specsById());
        rules.scan(partitions, (partition, task) -> {
            partition.newestSequence = Math.max(partition.newestSequence, sequence(task));
            if (rules.hasManyDeletes(task)) {
                partition.withManyDeletes++;
            } else if (rules.isSmall(task)) {
                partition.small.add(new Size(task.file().recordCount(), task.length()));
            }
        });
        int files = 0;
        boolean partial = false;
        for (Partition partition : partitions.values()) {
            int count = partition.withManyDeletes + rules.choose(partition, partition.newestSequence < recentSequence);
            partition.wanted = count > 0 && files < MAX_FILES;
            files += count;
            partial |= files > MAX_FILES;
        }
        if (files == 0) {
            return new CompactionPlan(List.of(), false);
        }
        rules.scan(partitions, (partition, task) -> {
            if (partition.wanted
                    && partition.chosen.size() < MAX_FILES
                    && (rules.hasManyDeletes(task)
                            || (rules.isSmall(task) && task.file().recordCount() <= partition.maxRows))) {
                partition.chosen.add(task);
            }
        });
        return rules.pack(partitions.values(), partial);
    }

    /** Runs Iceberg's planning, which matches delete files to data files, on this thread. */
    static void forEachTask(Table table, Consumer<FileScanTask> action) {
        // Without an executor of its own, a scan of several manifests would use every processor.
        try (CloseableIterable<FileScanTask> tasks =
                table.newScan().planWith(ThreadPools.SAME_THREAD).planFiles()) {
            tasks.forEach(action);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    List<FileScanTask> tasks() {
        return groups.stream().flatMap(List::stream).toList();
    }

    private static long sequence(FileScanTask task) {
        return Objects.requireNonNullElse(task.file().dataSequenceNumber(), 0L);
    }

    private record Rules(TaskContext context, long targetBytes, Predicate<DataFile> readable) {
        void scan(PartitionMap<Partition> partitions, BiConsumer<Partition, FileScanTask> action) {
            forEachTask(context.view(), task -> {
                context.throttle().pause();
                if (canRewrite(task)) {
                    DataFile file = task.file();
                    action.accept(partitions.computeIfAbsent(file.specId(), file.partition(), Partition::new), task);
                }
            });
        }

        boolean isSmall(FileScanTask task) {
            return task.length() < targetBytes / 2;
        }

        /** Whether the file's deletes are reason enough to rewrite it. */
        boolean hasManyDeletes(FileScanTask task) {
            long deletedRows = task.deletes().stream()
                    .filter(ContentFileUtil::isFileScoped)
                    .mapToLong(DeleteFile::recordCount)
                    .sum();
            return !task.deletes().isEmpty()
                    && ((context.requested() && isSmall(task))
                            || task.deletes().size() >= MANY_DELETE_FILES
                            || deletedRows >= MANY_DELETED_ROWS * task.file().recordCount());
        }

        /** Finds the most of the partition's smallest files that are worth merging, and returns their number. */
        int choose(Partition partition, boolean settled) {
            double growth = settled || context.requested() ? GROWTH_ONCE_SETTLED : GROWTH_WHILE_WRITTEN;
            partition.small.sort(Comparator.comparingLong(Size::rows));
            int chosen = 0;
            int count = 0;
            long rows = 0;
            long bytes = 0;
            // Tiers go by rows: a tiny file is mostly footer, and ten of them merge into one that is hardly larger.
            for (Size largest : partition.small) {
                count++;
                rows += largest.rows();
                bytes += largest.bytes();
                boolean cheap = context.requested() && largest.bytes() < targetBytes / CHEAP_PARTS_OF_TARGET;
                if (count + partition.withManyDeletes > 1
                        && (cheap || rows >= growth * largest.rows() || bytes >= targetBytes)) {
                    chosen = count;
                    partition.maxRows = largest.rows();
                }
            }
            return chosen;
        }

        CompactionPlan pack(Collection<Partition> partitions, boolean partial) {
            List<List<FileScanTask>> groups = new ArrayList<>();
            long bytes = 0;
            for (Partition partition : partitions) {
                // Rows stay in the order of their arrival, which keeps the bounds of time columns narrow.
                partition.chosen.sort(Comparator.comparingLong(CompactionPlan::sequence));
                for (List<FileScanTask> group : new BinPacking.ListPacker<FileScanTask>(targetBytes, 1, false)
                        .pack(partition.chosen, FileScanTask::length)) {
                    if (group.size() > 1 || hasManyDeletes(group.get(0))) {
                        if (bytes >= TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT) {
                            return new CompactionPlan(groups, true);
                        }
                        groups.add(group);
                        bytes += group.stream().mapToLong(FileScanTask::length).sum();
                    }
                }
            }
            return new CompactionPlan(groups, partial);
        }

        private boolean canRewrite(FileScanTask task) {
            DataFile file = task.file();
            long equalityDeletes = task.deletes().stream()
                    .filter(deletes -> deletes.content() == FileContent.EQUALITY_DELETES)
                    .mapToLong(DeleteFile::recordCount)
                    .sum();
            if (file.format() == FileFormat.ORC
                    || task.deletes().stream().anyMatch(deletes -> deletes.format() == FileFormat.ORC)) {
                context.skip("ORC files are not compacted");
            } else if (equalityDeletes > MAX_EQUALITY_DELETES) {
                context.skip("Files with over %d equality deletes are not compacted".formatted(MAX_EQUALITY_DELETES));
            } else if (context.metadata().formatVersion() >= 3 && file.firstRowId() == null) {
                context.skip("Files are not compacted until the first commit after the upgrade has given them row ids");
            } else if (task.spec().fields().stream()
                    .anyMatch(field -> context.metadata().schema().findField(field.sourceId()) == null)) {
                context.skip("Files that are partitioned by a dropped column are not compacted");
            } else if (!readable.test(file)) {
                context.skip(
                        "%s is not compacted, as it could not be read: verify the table".formatted(file.location()));
            } else {
                return true;
            }
            return false;
        }
    }
}
