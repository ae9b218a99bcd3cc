package dev.firn.storage.parquet;

import java.io.IOException;
import java.util.List;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.jspecify.annotations.Nullable;

/** Puts the pages of one column chunk into its file. */
record ChunkOutput(ParquetFileWriter file, Leaf leaf, PageCodec compression, PageBuffers buffers) {
    // The name that version 1 files give to run-length encoded ids, which every reader knows.
    @SuppressWarnings("deprecation")
    private static final Encoding DICTIONARY = Encoding.PLAIN_DICTIONARY;

    /** Begins the chunk with its dictionary, and the pages that had to wait for it. */
    void begin(long entries, @Nullable Dictionary dictionary, List<DataPage> held) throws IOException {
        file.startColumn(leaf.descriptor(), entries, compression.codec());
        if (dictionary != null) {
            BytesInput bytes =
                    compression.compress(dictionary.plain(), buffers.compressed).asInput();
            file.writeDictionaryPage(
                    new DictionaryPage(bytes, dictionary.plain().size(), dictionary.size(), DICTIONARY));
        }
        for (DataPage page : held) {
            write(page);
        }
    }

    void write(DataPage page) throws IOException {
        file.writeDataPage(
                page.entries(),
                page.rawBytes(),
                page.bytes().asInput(),
                page.statistics(),
                page.rows(),
                Encoding.RLE,
                Encoding.RLE,
                page.usesDictionary() ? DICTIONARY : Encoding.PLAIN);
    }

    void end(@Nullable BloomFilter filter) throws IOException {
        if (filter != null) {
            file.addBloomFilter(String.join(".", leaf.descriptor().getPath()), filter);
        }
        file.endColumn();
    }
}
