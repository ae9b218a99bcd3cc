package dev.firn.storage.parquet.reader;

import java.util.List;
import org.apache.parquet.format.CompressionCodec;
import org.jspecify.annotations.Nullable;

/** One column of one row group, as it is stored. */
public record StoredChunk(CompressionCodec codec, @Nullable StoredPage dictionary, List<StoredPage> pages) {}
