package dev.firn.table.upsert;

import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.function.LongPredicate;

/**
 * Entries in scratch pages, sorted by the {@link Digests#prefix} of their keys. An entry is a fixed number of longs, of
 * which the first two are the digest. A run is filled once and then only read.
 */
final class KeyRun implements AutoCloseable {
    static final int HIGH = 0;
    static final int LOW = 1;

    private static final int INTERPOLATIONS = 2;
    private static final int IN_PAGE = ScratchFile.PAGE_LONGS - 1;

    private final ScratchFile scratch;
    private final int width;
    private LongBuffer[] pages = new LongBuffer[1];
    private int allocatedPages;
    private int releasedPages;
    private long longs;

    /** Takes an entry that has the key of this index. */
    interface Match {
        void accept(int key, long entry);
    }

    KeyRun(ScratchFile scratch, int width) {
        this.scratch = scratch;
        this.width = width;
    }

    /** The entries of both runs that pass their filter. It closes both as it reads them, also if it fails. */
    static KeyRun merge(KeyRun first, LongPredicate keepOfFirst, KeyRun second, LongPredicate keepOfSecond) {
        KeyRun merged = new KeyRun(first.scratch, first.width);
        try (first;
                second) {
            long firstSize = first.size();
            long secondSize = second.size();
            for (long i = 0, j = 0; i < firstSize || j < secondSize; ) {
                if (j == secondSize || (i < firstSize && first.prefix(i) <= second.prefix(j))) {
                    first.move(i++, keepOfFirst, merged);
                } else {
                    second.move(j++, keepOfSecond, merged);
                }
            }
            return merged;
        } catch (RuntimeException | Error e) {
            merged.close();
            throw e;
        }
    }

    /** Adds the next long of the last entry, or the first of a new one. */
    void add(long value) {
        if ((longs & IN_PAGE) == 0) {
            if (allocatedPages == pages.length) {
                pages = Arrays.copyOf(pages, 2 * allocatedPages);
            }
            pages[allocatedPages] = scratch.allocate();
            allocatedPages++;
        }
        pages[allocatedPages - 1].put((int) (longs++ & IN_PAGE), value);
    }

    long get(long entry, int field) {
        long at = entry * width + field;
        return pages[(int) (at >>> ScratchFile.PAGE_SHIFT)].get((int) (at & IN_PAGE));
    }

    long size() {
        return longs / width;
    }

    long sizeBytes() {
        return (long) (allocatedPages - releasedPages) * ScratchFile.PAGE_BYTES;
    }

    /** Finds all entries of these keys, which are sorted by prefix. */
    void forEachMatch(Digests keys, Match action) {
        long size = size();
        long from = 0;
        for (int key = 0; key < keys.size() && from < size; key++) {
            long prefix = Digests.prefix(keys.high(key));
            from = firstFrom(from, size, prefix);
            for (long entry = from; entry < size && prefix(entry) == prefix; entry++) {
                if (get(entry, HIGH) == keys.high(key) && get(entry, LOW) == keys.low(key)) {
                    action.accept(key, entry);
                }
            }
        }
    }

    /** The first entry with this digest from this one on, or -1. */
    long find(long high, long low, long from) {
        long size = size();
        long prefix = Digests.prefix(high);
        for (long entry = from >= size ? size : firstFrom(from, size, prefix);
                entry < size && prefix(entry) == prefix;
                entry++) {
            if (get(entry, HIGH) == high && get(entry, LOW) == low) {
                return entry;
            }
        }
        return -1;
    }

    @Override
    public void close() {
        releaseBelow(allocatedPages);
    }

    /**
     * The first entry in a range whose prefix is not below this one. Digests are spread evenly, so it first estimates
     * the place from the prefix, and then searches outward from there.
     */
    private long firstFrom(long from, long size, long prefix) {
        double entriesPerPrefix = size / (double) (1L << Digests.PREFIX_BITS);
        long guess = from;
        for (int round = 0; round < INTERPOLATIONS; round++) {
            guess = Math.max(from, Math.min(size - 1, guess + (long) ((prefix - prefix(guess)) * entriesPerPrefix)));
        }
        long below = guess;
        long notBelow = guess;
        for (long step = 1; below >= from && prefix(below) >= prefix; step *= 2) {
            notBelow = below;
            below = Math.max(from - 1, below - step);
        }
        for (long step = 1; notBelow < size && prefix(notBelow) < prefix; step *= 2) {
            below = notBelow;
            notBelow = Math.min(size, notBelow + step);
        }
        while (notBelow - below > 1) {
            long middle = (below + notBelow) >>> 1;
            if (prefix(middle) < prefix) {
                below = middle;
            } else {
                notBelow = middle;
            }
        }
        return notBelow;
    }

    private long prefix(long entry) {
        return Digests.prefix(get(entry, HIGH));
    }

    private void move(long entry, LongPredicate keep, KeyRun target) {
        if (keep.test(entry)) {
            for (int field = 0; field < width; field++) {
                target.add(get(entry, field));
            }
        }
        releaseBelow((int) ((entry * width) >>> ScratchFile.PAGE_SHIFT));
    }

    private void releaseBelow(int page) {
        while (releasedPages < page) {
            scratch.release(pages[releasedPages++]);
        }
    }
}
