package dev.firn.storage.parquet;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import org.apache.iceberg.types.Type;
import org.apache.parquet.column.values.bloomfilter.BlockSplitBloomFilter;
import org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.parquet.io.api.Binary;
import org.jspecify.annotations.Nullable;

/** Builds the bloom filter of a column chunk, sized for the values that it has. */
final class BloomFilters {
    private BloomFilters() {}

    /** Null if the table asks for none, or the type has no hash. */
    static @Nullable BloomFilter of(Leaf leaf, RowRanges rows, WriteSettings settings) {
        Double falsePositives = settings.bloomFilters().get(leaf.name());
        if (falsePositives == null || leaf.type().typeId() == Type.TypeID.BOOLEAN) {
            return null;
        }
        LeafColumns columns = new LeafColumns(leaf);
        long count = 0;
        for (int run = 0; run < rows.runs(); run++) {
            columns.moveTo(rows.root(run));
            count += columns.valueIndex(rows.to(run)) - columns.valueIndex(rows.from(run));
        }
        BloomFilter filter = new BlockSplitBloomFilter(
                BlockSplitBloomFilter.optimalNumOfBits(count, falsePositives) / Byte.SIZE,
                Math.max(BlockSplitBloomFilter.LOWER_BOUND_BYTES, Integer.highestOneBit(settings.bloomFilterBytes())));
        for (int run = 0; run < rows.runs(); run++) {
            columns.moveTo(rows.root(run));
            ColumnVector values = columns.at(leaf.path().size() - 1);
            int end = columns.valueIndex(rows.to(run));
            for (int index = columns.valueIndex(rows.from(run)); values != null && index < end; index++) {
                filter.insertHash(hash(filter, leaf, values, index));
            }
        }
        return filter;
    }

    /** The hash is that of the value's PLAIN bytes, so a floating-point number's is that of its bits. */
    private static long hash(BloomFilter filter, Leaf leaf, ColumnVector values, int index) {
        if (values instanceof BytesVector bytes) {
            return filter.hash(Binary.fromConstantByteArray(
                    bytes.data(), bytes.start(index), bytes.end(index) - bytes.start(index)));
        }
        long value = ((LongVector) values).values()[index];
        return leaf.bytesPerValue() == Integer.BYTES ? filter.hash((int) value) : filter.hash(value);
    }
}
