package dev.firn.storage.parquet;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.parquet.reader.StoredChunk;
import dev.firn.storage.parquet.reader.StoredPage;
import dev.firn.storage.parquet.reader.StoredPageDecoder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.parquet.column.statistics.Statistics;
import org.jspecify.annotations.Nullable;

/**
 * Makes one column chunk of several stored ones. Each page keeps its rows and its levels.
 *
 * <p>A PLAIN page is copied as it is. The dictionaries are merged into one, so a page of ids gets new ids, unless its
 * dictionary is where the merged one begins. Values are decoded only for a page that lacks statistics or changes its encoding.
 * As in any chunk that Firn writes, the pages that use the dictionary come first.
 */
final class ChunkJoiner {
    // A larger PLAIN page may hold a large row, which must stay out of the dictionary.
    private static final int MAX_BYTES_FOR_DICTIONARY = 2 << 20;

    private final ChunkOutput output;
    private final WriteSettings settings;
    private final StoredPageDecoder decoder;
    private final ColumnMetrics totals;
    private final Leaf leaf;
    private final PageBuffers buffers;
    private final Dictionary dictionary;

    // The stored dictionary that was decoded last, and the chunk that it belongs to.
    private @Nullable StoredChunk decodedChunk;
    private @Nullable ColumnVector decodedDictionary;

    private record Source(StoredChunk chunk, StoredPage page) {
        long values() {
            Statistics<?> statistics = page.statistics();
            return page.entries() - (statistics == null ? 0 : statistics.getNumNulls());
        }
    }

    ChunkJoiner(ChunkOutput output, WriteSettings settings, StoredPageDecoder decoder, ColumnMetrics totals) {
        this.output = output;
        this.settings = settings;
        this.decoder = decoder;
        this.totals = totals;
        this.leaf = output.leaf();
        this.buffers = output.buffers();
        this.dictionary = buffers.dictionary;
    }

    void write(List<StoredChunk> chunks) throws IOException {
        List<Source> sources = chunks.stream()
                .flatMap(chunk -> chunk.pages().stream().map(page -> new Source(chunk, page)))
                .toList();
        List<DataPage> held = withDictionary(sources.subList(0, pagesForDictionary(sources)));
        output.begin(
                sources.stream().mapToLong(source -> source.page().entries()).sum(),
                held.isEmpty() ? null : dictionary,
                held);
        for (Source source : sources.subList(held.size(), sources.size())) {
            boolean isCopied = !source.page().usesDictionary() && source.page().statistics() != null;
            output.write(isCopied ? copy(source.page()) : recode(source, null));
        }
        output.end(null);
    }

    /** How many of the first pages may share a dictionary: none, unless most of their values are in dictionaries already. */
    private int pagesForDictionary(List<Source> sources) {
        int count = 0;
        long lead = 0;
        for (Source source : sources) {
            boolean hasIds = source.page().usesDictionary();
            if (!hasIds && source.page().rawBytes() > MAX_BYTES_FOR_DICTIONARY) {
                break;
            }
            lead += hasIds ? source.values() : -source.values();
            count++;
        }
        return lead > 0 ? count : 0;
    }

    /** Gives the pages ids in the merged dictionary, or only the first of them if it gets full. */
    @SuppressWarnings("ReferenceEquality") // Chunks are told apart by identity.
    private List<DataPage> withDictionary(List<Source> sources) throws IOException {
        dictionary.clear();
        List<DataPage> held = new ArrayList<>();
        StoredChunk merged = null;
        int[] newIds = {};
        boolean keepsIds = false;
        for (Source source : sources) {
            StoredPage page = source.page();
            if (!page.usesDictionary()) {
                if (!hasRoomFor(page)) {
                    break;
                }
                held.add(recode(source, dictionary).detached());
                continue;
            }
            if (source.chunk() != merged) {
                if (!hasRoomFor(Objects.requireNonNull(source.chunk().dictionary()))) {
                    break;
                }
                merged = source.chunk();
                newIds = merge(dictionaryOf(merged));
                keepsIds = isIdentity(newIds);
            }
            if (page.statistics() == null) {
                held.add(recode(source, dictionary).detached());
            } else {
                held.add(keepsIds ? copy(page) : remap(source, newIds).detached());
            }
        }
        return held;
    }

    /** How many of the page's values are new is not known, so the dictionary may reach twice its limit. */
    private boolean hasRoomFor(StoredPage page) {
        long bytes = dictionary.plain().size();
        return bytes == 0
                || (bytes < settings.dictionaryBytes() && bytes + page.rawBytes() <= 2 * settings.dictionaryBytes());
    }

    /** Returns the values' ids in the merged dictionary. */
    private int[] merge(ColumnVector values) {
        int[] ids = new int[values.size()];
        int width = leaf.bytesPerValue();
        for (int id = 0; id < ids.length; id++) {
            ids[id] = values instanceof BytesVector bytes
                    ? dictionary.idOf(bytes.data(), bytes.start(id), bytes.end(id), width > 0)
                    : dictionary.idOf(((LongVector) values).values(), id, width);
        }
        return ids;
    }

    private static boolean isIdentity(int[] ids) {
        return IntStream.range(0, ids.length).allMatch(id -> ids[id] == id);
    }

    private DataPage copy(StoredPage page) {
        return withStatisticsOf(page, page.rawBytes(), ByteBuilder.of(page.bytes()));
    }

    private DataPage remap(Source source, int[] newIds) throws IOException {
        StoredPageDecoder.OpenPage open = decoder.open(source.chunk(), source.page(), leaf.descriptor());
        int count = open.valueCount();
        int[] ids = buffers.ids(count);
        open.readIds(ids);
        for (int i = 0; i < count; i++) {
            ids[i] = newIds[ids[i]];
        }
        buffers.page.clear();
        open.writeLevels(buffers.page);
        buffers.writeIds(count);
        return withStatisticsOf(
                source.page(), buffers.page.size(), output.compression().compress(buffers.page, buffers.compressed));
    }

    private DataPage withStatisticsOf(StoredPage page, int rawBytes, ByteBuilder bytes) {
        Statistics<?> shown = totals.addPage(page.entries(), 0, Objects.requireNonNull(page.statistics()), false);
        return new DataPage(page.rows(), page.entries(), rawBytes, bytes, shown, page.usesDictionary());
    }

    private DataPage recode(Source source, @Nullable Dictionary target) throws IOException {
        StoredPage page = source.page();
        StoredPageDecoder.OpenPage open = decoder.open(source.chunk(), page, leaf.descriptor());
        ColumnVector values =
                page.usesDictionary() ? lookUp(open, dictionaryOf(source.chunk())) : open.values(leaf.storedType());
        ValuesEncoder encoder = ValuesEncoder.of(leaf, buffers, target);
        open.writeLevels(buffers.levels);
        encoder.add(values, 0, values.size());
        encoder.finish();
        return DataPage.of(encoder, page.rows(), page.entries(), output.compression(), totals);
    }

    private ColumnVector lookUp(StoredPageDecoder.OpenPage page, ColumnVector byId) {
        int[] ids = buffers.ids(page.valueCount());
        page.readIds(ids);
        ColumnVector values = ColumnVector.of(leaf.storedType(), MemoryBudget.unlimited());
        for (int i = 0; i < page.valueCount(); i++) {
            values.copySlots(byId, ids[i], ids[i] + 1, i);
        }
        return values;
    }

    @SuppressWarnings("ReferenceEquality") // Chunks are told apart by identity.
    private ColumnVector dictionaryOf(StoredChunk chunk) {
        if (chunk != decodedChunk || decodedDictionary == null) {
            decodedDictionary = decoder.dictionary(chunk, leaf.descriptor(), leaf.storedType());
            decodedChunk = chunk;
        }
        return decodedDictionary;
    }
}
