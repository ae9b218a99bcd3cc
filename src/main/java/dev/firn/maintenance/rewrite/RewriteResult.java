package dev.firn.maintenance.rewrite;

import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.jspecify.annotations.Nullable;

/**
 * The files that running a {@link RewritePlan} has written. A run that gives way to another table covers only the
 * plan's first groups, and perhaps only the first files of the last of those.
 */
record RewriteResult(List<Group> groups, Misfits misfits) {
    /** A file as it was read, and how many live rows it had. */
    record Input(FileScanTask task, long rows) {}

    /**
     * Files that have the same live rows as those that they replace, apart from any that have expired.
     *
     * @param order null if the rows were sorted in a table without upserts, where no delete is ever carried over
     */
    record Group(
            List<Input> inputs,
            List<DataFile> written,
            @Nullable RowOrder order) {
        Group {
            inputs = List.copyOf(inputs);
            written = List.copyOf(written);
        }

        long rowsLeftOut() {
            return inputs.stream().mapToLong(Input::rows).sum()
                    - written.stream().mapToLong(DataFile::recordCount).sum();
        }
    }

    /**
     * The old values that a conversion could not move to their new columns.
     *
     * @param rescued how many went to {@code _rescued}
     * @param nulls whether a required column has lost a value, so that its replacement must be optional
     */
    record Misfits(long rescued, boolean nulls) {
        static final Misfits NONE = new Misfits(0, false);
    }

    RewriteResult {
        groups = List.copyOf(groups);
    }

    /** The results of a plan's jobs as one. */
    static RewriteResult allOf(List<RewriteResult> parts) {
        return new RewriteResult(
                parts.stream().flatMap(part -> part.groups().stream()).toList(),
                new Misfits(
                        parts.stream()
                                .mapToLong(part -> part.misfits().rescued())
                                .sum(),
                        parts.stream().anyMatch(part -> part.misfits().nulls())));
    }

    List<FileScanTask> replaced() {
        return groups.stream()
                .flatMap(group -> group.inputs().stream())
                .map(Input::task)
                .toList();
    }

    List<DataFile> written() {
        return groups.stream().flatMap(group -> group.written().stream()).toList();
    }

    long rowsLeftOut() {
        return groups.stream().mapToLong(Group::rowsLeftOut).sum();
    }
}
