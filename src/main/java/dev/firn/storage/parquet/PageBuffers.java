package dev.firn.storage.parquet;

import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.runtime.memory.Pool;
import java.util.Arrays;

/** The working memory of one row group, which all of its pages use in turn. */
final class PageBuffers implements AutoCloseable {
    private static final Pool<PageBuffers> POOL = new Pool<>(OfHeap.IDLE_PAGES.bytes(), PageBuffers::heldBytes);
    // An allowance for the encoders of levels and ids. It also gives each instance a least size, which limits how many
    // the pool keeps.
    private static final int OTHER_BYTES = 256 << 10;

    final ByteBuilder levels = new ByteBuilder();
    final ByteBuilder page = new ByteBuilder();
    final ByteBuilder compressed = new ByteBuilder();
    final RleBitPackingEncoder repetitions = new RleBitPackingEncoder();
    final RleBitPackingEncoder definitions = new RleBitPackingEncoder();
    final RleBitPackingEncoder encodedIds = new RleBitPackingEncoder();
    final Dictionary dictionary = new Dictionary();
    private int[] ids = new int[0];
    private int[] indexes = new int[0];

    private PageBuffers() {}

    static PageBuffers take() {
        return POOL.take(0, Long.MAX_VALUE, PageBuffers::new);
    }

    /** The page's dictionary ids, with room for at least this many. */
    int[] ids(int count) {
        if (count > ids.length) {
            ids = Arrays.copyOf(ids, Math.max(count, 2 * ids.length));
        }
        return ids;
    }

    /** Room for a list of at least this many values' indexes, with whatever its last user left in it. */
    int[] indexes(int count) {
        if (count > indexes.length) {
            indexes = new int[count];
        }
        return indexes;
    }

    /** Adds this many of the page's ids to the page, in the width that the dictionary needs by now. */
    void writeIds(int count) {
        page.write(encodedIds.reset(Math.max(0, dictionary.size() - 1)));
        encodedIds.addAll(ids(count), count);
        ByteBuilder encoded = encodedIds.finish();
        page.write(encoded.array(), 0, encoded.size());
    }

    @Override
    public void close() {
        POOL.give(this);
    }

    private long heldBytes() {
        return OTHER_BYTES
                + dictionary.heldBytes()
                + levels.array().length
                + page.array().length
                + compressed.array().length
                + (long) Integer.BYTES * (ids.length + indexes.length);
    }
}
