package dev.firn.storage.parquet.reader;

import dev.firn.model.vector.ColumnVector;
import dev.firn.runtime.memory.MemoryBudget;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Objects;
import org.apache.iceberg.types.Type;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.column.ColumnDescriptor;

/**
 * Takes stored pages apart into their levels, which stay encoded, and their values. What it returns is valid until it is given
 * the next page of that kind. It holds one page and one dictionary, outside the memory budget as the writer's buffers are.
 */
public final class StoredPageDecoder {
    private final PageDecompressor decompressor =
            new PageDecompressor(new PageDecompressor.Buffers(), MemoryBudget.unlimited(), Long.MAX_VALUE);
    private final ValueBuffer buffer = new ValueBuffer();

    /** The values of a chunk's dictionary, by id. */
    public ColumnVector dictionary(StoredChunk chunk, ColumnDescriptor column, Type type) {
        StoredPage page = Objects.requireNonNull(chunk.dictionary());
        return decode(
                new PlainDecoder(column.getPrimitiveType(), load(chunk, page)),
                column,
                type,
                page.header().getDictionary_page_header().getNum_values());
    }

    /** Checks that the chunk's dictionary, if it has one, holds as many values as its header says. */
    void checkDictionary(StoredChunk chunk, ColumnDescriptor column) {
        StoredPage page = chunk.dictionary();
        if (page != null) {
            PageBytes content = load(chunk, page);
            PlainDecoder values = new PlainDecoder(column.getPrimitiveType(), content);
            for (int left = page.header().getDictionary_page_header().getNum_values();
                    left > 0;
                    left -= ValueBuffer.CAPACITY) {
                values.read(buffer, Math.min(ValueBuffer.CAPACITY, left));
            }
            InvalidParquetException.check(
                    content.remaining() == 0, "a dictionary has more values than its header says");
        }
    }

    public OpenPage open(StoredChunk chunk, StoredPage page, ColumnDescriptor column) {
        return new OpenPage(load(chunk, page), page, column);
    }

    /** A data page after decompression. */
    public final class OpenPage {
        private final PageBytes content;
        private final ColumnDescriptor column;
        private final int levelBytes;
        private final int valueCount;

        private OpenPage(PageBytes content, StoredPage page, ColumnDescriptor column) {
            this.content = content;
            this.column = column;
            if (column.getMaxRepetitionLevel() > 0) {
                content.take(content.readInt());
            }
            int present = column.getMaxDefinitionLevel();
            this.valueCount =
                    present == 0 ? page.entries() : count(content.section(content.readInt()), present, page.entries());
            this.levelBytes = content.take(0);
        }

        /** The number of its entries that are not null. */
        public int valueCount() {
            return valueCount;
        }

        /** Writes all that comes before the values. */
        public void writeLevels(OutputStream target) throws IOException {
            target.write(content.array, 0, levelBytes);
        }

        /** For a page that uses its dictionary. */
        public void readIds(int[] ids) {
            PageBytes values = content.copy();
            if (valueCount > 0) {
                new RleBitPackingDecoder(values, values.readByte()).read(ids, valueCount);
            }
        }

        /** For a PLAIN page. */
        public ColumnVector values(Type type) {
            return decode(new PlainDecoder(column.getPrimitiveType(), content.copy()), column, type, valueCount);
        }
    }

    private PageBytes load(StoredChunk chunk, StoredPage page) {
        return new PageBytes(
                decompressor.load(page.header(), chunk.codec(), new ByteArrayInputStream(page.bytes())),
                0,
                page.rawBytes());
    }

    private int count(PageBytes levels, int wanted, int entries) {
        RleBitPackingDecoder decoder = new RleBitPackingDecoder(levels, BytesUtils.getWidthFromMaxInt(wanted));
        int count = 0;
        for (int at = 0; at < entries; at += ValueBuffer.CAPACITY) {
            int step = Math.min(ValueBuffer.CAPACITY, entries - at);
            if (decoder.skipIfAll(wanted, step)) {
                count += step;
                continue;
            }
            decoder.read(buffer.ids, step);
            for (int i = 0; i < step; i++) {
                count += buffer.ids[i] == wanted ? 1 : 0;
            }
        }
        return count;
    }

    private ColumnVector decode(PlainDecoder values, ColumnDescriptor column, Type type, int count) {
        ColumnVector vector = ColumnVector.of(type, MemoryBudget.unlimited());
        Promotion promotion = Promotion.of(column.getPrimitiveType(), type);
        for (int at = 0; at < count; at += ValueBuffer.CAPACITY) {
            int step = values.read(buffer, Math.min(ValueBuffer.CAPACITY, count - at));
            for (int i = 0; i < step; i++) {
                buffer.ids[i] = at + i;
            }
            promotion.add(buffer, step, vector, buffer.ids, 0);
        }
        return vector;
    }
}
