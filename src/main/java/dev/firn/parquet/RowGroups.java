package dev.firn.parquet;

import dev.firn.batch.StructColumn;
import java.util.ArrayList;
import java.util.List;

/** Cuts rows into row groups by their size before encoding and compression, which is known without writing them. */
final class RowGroups {
    private final List<StructColumn> batches;
    private final List<LeafColumns> leaves;
    private final long limitBytes;
    private final boolean allFit;

    RowGroups(FileLayout layout, List<StructColumn> batches, long limitBytes) {
        this.batches = batches;
        this.leaves = layout.leaves().stream().map(LeafColumns::new).toList();
        this.limitBytes = limitBytes;
        this.allFit =
                batches.stream().mapToLong(root -> bytes(root, 0, root.size())).sum() <= limitBytes;
    }

    /** Each group is within the limit, or is one row. */
    List<Rows> cut(Rows rows) {
        if (allFit) {
            return List.of(rows);
        }
        List<Rows> groups = new ArrayList<>();
        Rows group = new Rows(batches);
        long room = limitBytes;
        for (int run = 0; run < rows.runs(); run++) {
            StructColumn root = rows.root(run);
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
                    group = new Rows(batches);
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

    private long bytes(StructColumn root, int from, int to) {
        long bytes = 0;
        for (LeafColumns leaf : leaves) {
            leaf.moveTo(root);
            bytes += leaf.plainBytes(from, to);
        }
        return bytes;
    }
}
