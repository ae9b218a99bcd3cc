package dev.firn.parquet;

import java.util.Arrays;

/** The working memory of one write call, which all of its pages use in turn. */
final class PageBuffers {
    final Bytes page = new Bytes();
    final Bytes compressed = new Bytes();
    final HybridEncoder repetitions = new HybridEncoder();
    final HybridEncoder definitions = new HybridEncoder();
    final HybridEncoder encodedIds = new HybridEncoder();
    private int[] ids = new int[0];

    /** The page's dictionary ids, with room for at least this many. */
    int[] ids(int count) {
        if (count > ids.length) {
            ids = Arrays.copyOf(ids, Math.max(count, 2 * ids.length));
        }
        return ids;
    }
}
