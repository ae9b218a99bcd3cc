package dev.firn.storage.parquet;

import dev.firn.model.vector.SelectedRows;
import dev.firn.model.vector.StructVector;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.jspecify.annotations.Nullable;

/** Sorts the rows of batches of one schema into partitions. */
final class Partitioner {
    private final List<PartitionFieldEvaluator> sources;

    /** The values of one partition, as Iceberg holds them in memory. */
    private record PartitionTuple(List<@Nullable Object> values) implements StructLike {
        @Override
        public int size() {
            return values.size();
        }

        @Override
        public <T> @Nullable T get(int position, Class<T> type) {
            return type.cast(values.get(position));
        }

        @Override
        public <T> void set(int position, T value) {
            throw new UnsupportedOperationException("Cannot change a partition key");
        }
    }

    Partitioner(PartitionSpec spec, Schema schema) {
        this.sources = spec.fields().stream()
                .map(field -> new PartitionFieldEvaluator(field, spec.schema().findField(field.sourceId()), schema))
                .toList();
    }

    /** Partitions come in the order of their first rows, and rows keep their order. */
    Map<StructLike, RowRanges> split(List<SelectedRows> batches) {
        List<StructVector> roots =
                batches.stream().map(rows -> rows.batch().root()).toList();
        if (sources.isEmpty()) {
            RowRanges all = new RowRanges(roots);
            for (int batch = 0; batch < batches.size(); batch++) {
                all.add(batch, batches.get(batch).rows());
            }
            return Map.of(new PartitionTuple(List.of()), all);
        }
        Map<StructLike, RowRanges> partitions = new LinkedHashMap<>();
        @Nullable Object[] values = new Object[sources.size()];
        RowRanges current = null;
        for (int batch = 0; batch < batches.size(); batch++) {
            BitSet rows = batches.get(batch).rows();
            for (int row = rows.nextSetBit(0); row >= 0; row = rows.nextSetBit(row + 1)) {
                if (update(values, roots.get(batch), row) || current == null) {
                    current = partitions.computeIfAbsent(
                            new PartitionTuple(Arrays.asList(values.clone())), key -> new RowRanges(roots));
                }
                current.add(batch, row, row + 1);
            }
        }
        return partitions;
    }

    /** Calls back once for each partition that a batch touches, as it is found. Returns how many runs its rows form. */
    int forEachPartition(StructVector root, Runnable action) {
        Set<List<@Nullable Object>> seen = new HashSet<>();
        @Nullable Object[] values = new Object[sources.size()];
        int runs = 0;
        for (int row = 0; row < root.size(); row++) {
            if (update(values, root, row) || row == 0) {
                runs++;
                if (seen.add(Arrays.asList(values.clone()))) {
                    action.run();
                }
            }
        }
        return runs;
    }

    /** Replaces the last row's partition values with this row's, and tells whether any differs. */
    private boolean update(@Nullable Object[] values, StructVector root, int row) {
        boolean changed = false;
        for (int i = 0; i < values.length; i++) {
            Object value = sources.get(i).valueAt(root, row);
            changed |= !Objects.equals(value, values[i]);
            values[i] = value;
        }
        return changed;
    }
}
