package dev.firn.storage.parquet;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.types.Type;
import org.apache.parquet.bytes.BytesUtils;
import org.jspecify.annotations.Nullable;

/**
 * Writes one column of one row group.
 *
 * <p>A dictionary is tried on the first page. If it is plainly useless after a few thousand values, or saves nothing on
 * the whole page, the chunk starts again without one. If it later outgrows its limit, the remaining pages are PLAIN.
 */
final class ColumnChunkWriter {
    private static final int MIN_ROWS_FOR_DICTIONARY = 64;
    // A row with more bytes than this in one column stays out of the dictionary, which a reader holds beside every
    // page. Nor is it copied into the page buffer, which the memory budget does not cover.
    private static final int MAX_COPIED_ROW_BYTES = 1 << 20;
    private static final int STEP_ROWS = 1024;
    private static final int SAMPLE_VALUES = 1000;
    private static final int MAX_SAMPLE_VALUES = 8192;
    // The dictionary is given up if the sample's repeats point to more distinct values than this.
    private static final int MAX_DISTINCT_VALUES = 32_000;

    private final ChunkOutput output;
    private final WriteSettings settings;
    private final PageBuffers buffers;
    private final Leaf leaf;
    private final LeafColumns columns;
    private final RowRanges rows;
    private final List<DataPage> held = new ArrayList<>();
    private int run;
    private int row;
    private boolean outgrown;
    private long plainBytes;

    ColumnChunkWriter(ChunkOutput output, WriteSettings settings, RowRanges rows) {
        this.output = output;
        this.settings = settings;
        this.buffers = output.buffers();
        this.leaf = output.leaf();
        this.columns = new LeafColumns(leaf);
        this.rows = rows;
    }

    /** Returns the size of the values before encoding. */
    long write(ColumnMetrics totals) throws IOException {
        Dictionary dictionary = holdDictionaryPages(totals);
        // A chunk begins with its number of entries. Inside a list or map that is known only once all pages are
        // encoded, so they are held until then.
        while (leaf.repeated() && hasRows()) {
            held.add(finish(nextPage(null), totals).detached());
        }
        long entries =
                leaf.repeated() ? held.stream().mapToLong(DataPage::entries).sum() : rows.count();
        output.begin(entries, dictionary, held);
        while (hasRows()) {
            output.write(finish(nextPage(null), totals));
        }
        output.end(BloomFilters.of(leaf, rows, settings));
        return plainBytes;
    }

    /**
     * Encodes pages with a dictionary for as long as that saves space, and returns the dictionary, or null if none is
     * used. The pages are kept in {@code held}, because the dictionary must come before them in the file.
     */
    private @Nullable Dictionary holdDictionaryPages(ColumnMetrics totals) throws IOException {
        rewind();
        Type.TypeID type = leaf.type().typeId();
        // Spark cannot read a dictionary of UUIDs before Iceberg 1.10.
        if (rows.count() < MIN_ROWS_FOR_DICTIONARY || type == Type.TypeID.BOOLEAN || type == Type.TypeID.UUID) {
            return null;
        }
        Dictionary dictionary = buffers.dictionary;
        dictionary.clear();
        DataPageBuilder first = nextPage(dictionary);
        long idBytes = (long) first.valueCount() * BytesUtils.getWidthFromMaxInt(dictionary.size()) / Byte.SIZE;
        if (seldomRepeats(first, dictionary) || dictionary.plain().size() + idBytes >= first.valueBytes()) {
            rewind();
            return null;
        }
        held.add(finish(first, totals).detached());
        while (hasRows() && !outgrown && dictionary.plain().size() < settings.dictionaryBytes()) {
            DataPageBuilder page = nextPage(dictionary);
            if (page.rows() > 0) {
                held.add(finish(page, totals).detached());
            }
        }
        return dictionary;
    }

    private DataPageBuilder nextPage(@Nullable Dictionary dictionary) {
        DataPageBuilder page = new DataPageBuilder(leaf, columns, buffers, dictionary);
        while (hasRows() && page.rows() < settings.pageRows() && page.plainBytes() < settings.pageBytes()) {
            columns.moveTo(rows.root(run));
            int step = Math.min(STEP_ROWS, Math.min(rows.to(run) - row, settings.pageRows() - page.rows()));
            while (step > 1 && page.plainBytes() + columns.plainBytes(row, row + step) > settings.pageBytes()) {
                step /= 2;
            }
            if (step == 1 && columns.plainBytes(row, row + 1) > MAX_COPIED_ROW_BYTES) {
                if (dictionary == null) {
                    page.addLarge(row);
                    advance(1);
                } else {
                    outgrown = true;
                }
                break;
            }
            page.add(row, row + step);
            advance(step);
            if (dictionary != null && held.isEmpty() && seldomRepeats(page, dictionary)) {
                break;
            }
        }
        return page;
    }

    private DataPage finish(DataPageBuilder page, ColumnMetrics totals) throws IOException {
        plainBytes += page.valueBytes();
        return page.finish(settings.compression(), totals);
    }

    private static boolean seldomRepeats(DataPageBuilder first, Dictionary dictionary) {
        long sample = Math.min(first.valueCount(), MAX_SAMPLE_VALUES);
        // Among n values that are drawn from many more, each pair is a repeat with a chance of one in their number.
        return sample >= SAMPLE_VALUES
                && first.valueCount() - dictionary.size() < sample * sample / 2 / MAX_DISTINCT_VALUES;
    }

    private void advance(int count) {
        row += count;
        if (row == rows.to(run) && ++run < rows.runs()) {
            row = rows.from(run);
        }
    }

    private void rewind() {
        run = 0;
        row = rows.from(0);
    }

    private boolean hasRows() {
        return run < rows.runs();
    }
}
