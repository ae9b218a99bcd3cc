package dev.firn.storage.parquet;

import dev.firn.model.vector.StructVector;
import java.util.ArrayList;
import java.util.List;

/** Cuts rows into row groups by their size before encoding and compression, which is known without writing them. */
final class RowGroupSplitter {
    private final List<StructVector> batches;
    private final List<LeafColumns> leaves;
    private final WriteSettings settings;
    private final long limitBytes;
    private final boolean allFit;

    RowGroupSplitter(FileLayout layout, List<StructVector> batches, WriteSettings tableSettings) {
        this.batches = batches;
        this.leaves = layout.leaves().stream().map(LeafColumns::new).toList();
        long bytes =
                batches.stream().mapToLong(root -> bytes(root, 0, root.size())).sum();
        this.settings = tableSettings.forWriting(
                bytes, batches.stream().mapToLong(StructVector::size).sum(), leaves.size());
        this.limitBytes = settings.rowGroupBytes();
        this.allFit = bytes <= limitBytes;
    }

    /** The settings with which to write these batches. */
    WriteSettings settings() {
        return settings;
    }

    /** Each group is within the limit, or is one row. */
    List<RowRanges> cut(RowRanges rows) {
        if (allFit) {
            return List.of(rows);
        }
        List<RowRanges> groups = new ArrayList<>();
        RowRanges group = new RowRanges(batches);
        long room = limitBytes;
        for (int run = 0; run < rows.runs(); run++) {
            StructVector root = rows.root(run);
            int from = rows.from(run);
            while (from < rows.to(run)) {
                int to = rows.to(run);
                long bytes = bytes(root, from, to);
                while (bytes > room && to - from > 1) {
                    to = from + (to - from) / 2;
                    bytes = bytes(root, from, to);
                }
                if (bytes > room && group.count() > 0) {
                    groups.add(group);
                    group = new RowRanges(batches);
                    room = limitBytes;
                }
                group.add(rows.batch(run), from, to);
                room -= bytes;
                from = to;
            }
        }
        groups.add(group);
        return groups;
    }

    private long bytes(StructVector root, int from, int to) {
        long bytes = 0;
        for (LeafColumns leaf : leaves) {
            leaf.moveTo(root);
            bytes += leaf.plainBytes(from, to);
        }
        return bytes;
    }
}
