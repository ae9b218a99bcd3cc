package dev.firn.storage.parquet.reader;

import dev.firn.model.vector.StructVector;
import java.util.Objects;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageHeader;
import org.jspecify.annotations.Nullable;

/**
 * Reads a range of rows of one column chunk. Nothing but a {@link Bookmark} lasts from one range to the next, so memory
 * does not grow with the number of columns.
 */
final class ColumnChunkReader {
    private static final double ROOM_TO_SPARE = 1.04;

    /** A data page that begins a row: where it is, and how many rows and entries come before it. */
    record Bookmark(long offset, long row, long entries) {}

    /** The working arrays, which serve one column after another. */
    static final class Scratch {
        final int[] repetitions = new int[ValueBuffer.CAPACITY];
        final int[] definitions = new int[ValueBuffer.CAPACITY];
        final int[] slots = new int[ValueBuffer.CAPACITY];
        final ValueBuffer values = new ValueBuffer();
    }

    private final PageLoader pages;
    private final ColumnMetaData chunk;
    private final ColumnPlan plan;
    private final Scratch scratch;
    private final SlotAssembler assembler;
    private final long fromRow;
    private final long toRow;
    private @Nullable DictionaryPage dictionary;

    // row counts the rows that have begun so far. done is set once the wanted range has been read to its end.
    private long row;
    private boolean done;
    private boolean sized;

    // The decoders and the state of the page that is being read.
    private @Nullable RleBitPackingDecoder repetitions;
    private @Nullable RleBitPackingDecoder definitions;
    private @Nullable PageBytes encoded;
    private Encoding encoding = Encoding.PLAIN;
    private @Nullable ValuesDecoder values;

    ColumnChunkReader(
            PageLoader pages, ColumnMetaData chunk, ColumnPlan plan, Scratch scratch, StructVector root, long fromRow) {
        this.pages = pages;
        this.chunk = chunk;
        this.plan = plan;
        this.scratch = scratch;
        this.assembler = new SlotAssembler(plan, root);
        this.fromRow = fromRow;
        this.toRow = fromRow + root.size();
    }

    static long firstPage(ColumnMetaData chunk) {
        return chunk.getDictionary_page_offset() > 0
                ? Math.min(chunk.getDictionary_page_offset(), chunk.getData_page_offset())
                : chunk.getData_page_offset();
    }

    /** The number of a data page's values and nulls, and 0 for any other page. */
    static int entriesOf(PageHeader header) {
        int count = header.isSetData_page_header()
                ? header.getData_page_header().getNum_values()
                : header.isSetData_page_header_v2()
                        ? header.getData_page_header_v2().getNum_values()
                        : 0;
        InvalidParquetException.check(count >= 0, "a page has fewer than no values");
        return count;
    }

    /** Fills the column's vectors, and returns where to begin for later rows. */
    Bookmark read(@Nullable Bookmark earlier) {
        long first = firstPage(chunk);
        Bookmark bookmark = earlier != null && earlier.row() <= fromRow ? earlier : new Bookmark(first, 0, 0);
        long offset = bookmark.offset();
        long entries = bookmark.entries();
        row = bookmark.row();
        while (!done && entries < chunk.getNum_values()) {
            PageHeader header = pages.header(offset);
            long end = pages.endOf(header);
            if (header.isSetData_page_header() || header.isSetData_page_header_v2()) {
                Bookmark here = new Bookmark(offset, row, entries);
                int count = entriesOf(header);
                bookmark = readPage(header, count, first) ? here : bookmark;
                entries += count;
                // Without lists, nothing of the last row can be in the next page.
                done |= plan.maxRepetition() == 0 && row >= toRow;
            }
            offset = end;
        }
        InvalidParquetException.check(row >= toRow, "a column has fewer rows than its row group");
        assembler.finish();
        return bookmark;
    }

    /** Returns whether the page begins a row. */
    private boolean readPage(PageHeader header, int count, long firstOffset) {
        if (plan.maxRepetition() == 0 && row + count <= fromRow) {
            row += count;
            return true;
        }
        open(header, count, firstOffset);
        boolean beginsRow = plan.maxRepetition() == 0;
        for (int at = 0; at < count && !done; at += ValueBuffer.CAPACITY) {
            int step = Math.min(ValueBuffer.CAPACITY, count - at);
            if (repetitions == null) {
                readFlat(step);
            } else {
                repetitions.read(scratch.repetitions, step);
                beginsRow |= at == 0 && scratch.repetitions[0] == 0;
                readRepeated(step);
            }
            if (!sized && row - fromRow >= ValueBuffer.CAPACITY) {
                // Size the vector once, from the rows read so far. Growing it step by step would leave twice its size
                // in garbage.
                sized = true;
                assembler.leaf().expect(row >= toRow ? 0 : ROOM_TO_SPARE * (toRow - fromRow) / (row - fromRow));
            }
        }
        return beginsRow;
    }

    private void readFlat(int step) {
        int from = (int) Math.max(0, Math.min(step, fromRow - row));
        int to = (int) Math.min(step, toRow - row);
        row += step;
        done = row >= toRow;
        if (definitions == null || definitions.skipIfAll(plan.maxDefinition(), step)) {
            skipValues(from);
            assembler.addPresent(to - from, scratch.slots);
            addValues(to - from);
        } else {
            definitions.read(scratch.definitions, step);
            take(from, to);
        }
    }

    private void readRepeated(int step) {
        Objects.requireNonNull(definitions).read(scratch.definitions, step);
        int from = 0;
        int to = 0;
        for (; to < step; to++) {
            if (scratch.repetitions[to] == 0 && ++row > toRow) {
                done = true;
                break;
            }
            from += row <= fromRow ? 1 : 0;
        }
        take(from, to);
    }

    /** Passes over the entries of this step before one index, and adds those from there up to another. */
    private void take(int from, int to) {
        int skipped = 0;
        for (int i = 0; i < from; i++) {
            skipped += scratch.definitions[i] == plan.maxDefinition() ? 1 : 0;
        }
        skipValues(skipped);
        addValues(assembler.add(scratch.repetitions, scratch.definitions, from, to, scratch.slots));
    }

    private void skipValues(int count) {
        for (int at = 0; at < count && plan.promotion() != null; ) {
            at += values().read(scratch.values, count - at);
        }
    }

    private void addValues(int count) {
        Promotion promotion = plan.promotion();
        for (int at = 0; at < count && promotion != null; ) {
            int read = values().read(scratch.values, count - at);
            promotion.add(scratch.values, read, assembler.leaf(), scratch.slots, at);
            at += read;
        }
    }

    /** The page's value decoder. It is created on first use, as a page of nulls may have no bytes for values at all. */
    private ValuesDecoder values() {
        if (values == null) {
            values = ValuesDecoder.of(encoding, plan.type(), Objects.requireNonNull(encoded), dictionary);
        }
        return values;
    }

    private void open(PageHeader header, int count, long firstOffset) {
        // Drop all references to the last page first, so that a large one can be collected before the next is
        // allocated.
        values = null;
        encoded = null;
        repetitions = null;
        definitions = null;
        scratch.values.array = ValueBuffer.NO_BYTES;
        PageBytes page = new PageBytes(pages.load(header, chunk.getCodec()), 0, header.getUncompressed_page_size());
        if (header.isSetData_page_header()) {
            DataPageHeader v1 = header.getData_page_header();
            repetitions = levels(page, plan.maxRepetition(), v1.getRepetition_level_encoding(), count);
            definitions = levels(page, plan.maxDefinition(), v1.getDefinition_level_encoding(), count);
            encoding = v1.getEncoding();
        } else {
            DataPageHeaderV2 v2 = header.getData_page_header_v2();
            repetitions = levels(page.section(v2.getRepetition_levels_byte_length()), plan.maxRepetition());
            definitions = levels(page.section(v2.getDefinition_levels_byte_length()), plan.maxDefinition());
            encoding = v2.getEncoding();
        }
        if (dictionary == null
                && plan.promotion() != null
                && (encoding == Encoding.PLAIN_DICTIONARY || encoding == Encoding.RLE_DICTIONARY)) {
            dictionary = readDictionary(firstOffset);
        }
        encoded = page;
    }

    private @Nullable DictionaryPage readDictionary(long offset) {
        PageHeader header = pages.header(offset);
        if (!header.isSetDictionary_page_header()) {
            return null;
        }
        int size = header.getDictionary_page_header().getNum_values();
        InvalidParquetException.check(size >= 0, "a dictionary has fewer than no values");
        pages.charge((long) DictionaryPage.BYTES_AN_ENTRY * size);
        PageBytes page = new PageBytes(pages.load(header, chunk.getCodec()), 0, header.getUncompressed_page_size());
        return new DictionaryPage(plan.type(), page, size, scratch.values);
    }

    private static @Nullable RleBitPackingDecoder levels(PageBytes page, int max, Encoding encoding, int count) {
        if (max > 0 && encoding == Encoding.BIT_PACKED) {
            return RleBitPackingDecoder.ofBitPacked(page, BytesUtils.getWidthFromMaxInt(max), count);
        }
        return max == 0 ? null : levels(page.section(page.readInt()), max);
    }

    private static @Nullable RleBitPackingDecoder levels(PageBytes section, int max) {
        return max == 0 ? null : new RleBitPackingDecoder(section, BytesUtils.getWidthFromMaxInt(max));
    }
}
