package dev.firn.maintenance.rewrite;

import dev.firn.table.commit.PrewrittenFiles;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.exceptions.ValidationException;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** A {@link RewriteResult} in the form in which it returns to the replica that has the plan. It leaves out what the plan says. */
record JobOutput(int version, List<Group> groups, RewriteResult.Misfits misfits) {
    /**
     * What became of one group of the plan.
     *
     * @param inputRows the live rows of each input that was read
     * @param leftOut as {@link BitSet#toByteArray} gives it, or null if the group has no {@link RowOrder}
     */
    @SuppressWarnings("ArrayRecordComponent") // Nothing compares groups or changes the array.
    record Group(
            List<Long> inputRows, List<WrittenFile> written, byte @Nullable [] leftOut, List<WrittenFile> sortLog) {
        static Group of(RewriteResult.Group group) {
            RowOrder order = group.order();
            return new Group(
                    group.inputs().stream().map(RewriteResult.Input::rows).toList(),
                    WrittenFile.allOf(group.written()),
                    order == null ? null : order.leftOut().toByteArray(),
                    WrittenFile.allOf(order == null ? List.of() : order.sortLog()));
        }

        RewriteResult.Group toGroup(List<FileScanTask> planned) {
            FileScanTask first = planned.get(0);
            List<DataFile> log = sortLog.stream()
                    .map(file -> file.toDataFile(DataFiles.builder(PartitionSpec.unpartitioned())))
                    .toList();
            return new RewriteResult.Group(
                    IntStream.range(0, inputRows.size())
                            .mapToObj(input -> new RewriteResult.Input(planned.get(input), inputRows.get(input)))
                            .toList(),
                    written.stream()
                            .map(file -> file.toDataFile(
                                    DataFiles.builder(first.spec()).withPartition(first.partition())))
                            .toList(),
                    leftOut == null ? null : new RowOrder(BitSet.valueOf(leftOut), log));
        }
    }

    /** A Parquet file's manifest entry, without its partition. */
    record WrittenFile(
            String location,
            long bytes,
            long rows,
            @Nullable Map<Integer, Long> columnSizes,
            @Nullable Map<Integer, Long> valueCounts,
            @Nullable Map<Integer, Long> nullCounts,
            @Nullable Map<Integer, Long> nanCounts,
            @Nullable Map<Integer, ByteBuffer> lowerBounds,
            @Nullable Map<Integer, ByteBuffer> upperBounds,
            @Nullable List<Long> splitOffsets,
            @Nullable Integer sortOrderId) {
        static List<WrittenFile> allOf(List<DataFile> files) {
            return files.stream()
                    .map(file -> new WrittenFile(
                            file.location(),
                            file.fileSizeInBytes(),
                            file.recordCount(),
                            file.columnSizes(),
                            file.valueCounts(),
                            file.nullValueCounts(),
                            file.nanValueCounts(),
                            file.lowerBounds(),
                            file.upperBounds(),
                            file.splitOffsets(),
                            file.sortOrderId()))
                    .toList();
        }

        DataFile toDataFile(DataFiles.Builder entry) {
            if (sortOrderId != null) {
                entry.withSortOrderId(sortOrderId);
            }
            return entry.withPath(location)
                    .withFormat(FileFormat.PARQUET)
                    .withFileSizeInBytes(bytes)
                    .withMetrics(new Metrics(
                            rows, columnSizes, valueCounts, nullCounts, nanCounts, lowerBounds, upperBounds))
                    .withSplitOffsets(splitOffsets)
                    .build();
        }
    }

    static JobOutput of(RewriteResult result) {
        return new JobOutput(
                RewriteJob.VERSION, result.groups().stream().map(Group::of).toList(), result.misfits());
    }

    static JobOutput parse(byte[] json) {
        JobOutput output = JsonMapper.shared().readValue(json, JobOutput.class);
        ValidationException.check(
                output.version() == RewriteJob.VERSION,
                "Cannot read the result of a job of version %s: upgrade this Firn",
                output.version());
        return output;
    }

    byte[] toJson() {
        return JsonMapper.shared().writeValueAsBytes(this);
    }

    /** Of the new data files and the temporary ones. */
    List<String> locations() {
        return groups.stream()
                .flatMap(group -> Stream.concat(group.written().stream(), group.sortLog().stream()))
                .map(WrittenFile::location)
                .toList();
    }

    /** Adds the files to the owner's own, and returns the result as if the owner had run the plan. */
    RewriteResult adopt(RewritePlan plan, PrewrittenFiles files, PrewrittenFiles spilled) {
        for (Group group : groups) {
            group.written().forEach(file -> files.adopt(file.location()));
            group.sortLog().forEach(file -> spilled.adopt(file.location()));
        }
        return new RewriteResult(
                IntStream.range(0, groups.size())
                        .mapToObj(
                                group -> groups.get(group).toGroup(plan.groups().get(group)))
                        .toList(),
                misfits);
    }
}
