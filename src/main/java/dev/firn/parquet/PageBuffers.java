package dev.firn.parquet;

import java.util.Arrays;

/** The working memory of one write call, which all of its pages use in turn. */
final class PageBuffers {
    final ByteBuilder page = new ByteBuilder();
    final ByteBuilder compressed = new ByteBuilder();
    final RleBitPackingEncoder repetitions = new RleBitPackingEncoder();
    final RleBitPackingEncoder definitions = new RleBitPackingEncoder();
    final RleBitPackingEncoder encodedIds = new RleBitPackingEncoder();
    private int[] ids = new int[0];

    /** The page's dictionary ids, with room for at least this many. */
    int[] ids(int count) {
        if (count > ids.length) {
            ids = Arrays.copyOf(ids, Math.max(count, 2 * ids.length));
        }
        return ids;
    }
}
