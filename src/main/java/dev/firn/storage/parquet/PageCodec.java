package dev.firn.storage.parquet;

import com.github.luben.zstd.Zstd;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Locale;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.io.output.CountingOutputStream;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;

/** A page codec that needs no Hadoop. */
public record PageCodec(CompressionCodecName codec, int level) {
    /**
     * The largest page that is compressed into the shared scratch buffer. Only a page with a very large row exceeds it.
     */
    static final int MAX_SCRATCH_BYTES = 12 << 20;

    /**
     * The codec with this name. Any that needs Hadoop is replaced by zstd, which is safe as each file records its
     * codec.
     */
    static PageCodec of(String name, long wantedLevel) {
        int level = (int) Math.max(Zstd.minCompressionLevel(), Math.min(wantedLevel, Zstd.maxCompressionLevel()));
        return switch (name.strip().toLowerCase(Locale.ROOT)) {
            case "uncompressed", "none" -> new PageCodec(CompressionCodecName.UNCOMPRESSED, level);
            case "snappy" -> new PageCodec(CompressionCodecName.SNAPPY, level);
            case "gzip" ->
                new PageCodec(
                        CompressionCodecName.GZIP,
                        Math.max(Deflater.DEFAULT_COMPRESSION, Math.min(level, Deflater.BEST_COMPRESSION)));
            default -> new PageCodec(CompressionCodecName.ZSTD, level);
        };
    }

    /** The result is valid until the scratch buffer changes, or for good if the page is over {@link #MAX_SCRATCH_BYTES}. */
    ByteBuilder compress(PageContent page, ByteBuilder scratch) throws IOException {
        scratch.clear();
        ByteBuilder target = scratch;
        if (page.size() > MAX_SCRATCH_BYTES) {
            // Compress this page twice: first to learn the size, then into a buffer of that size. A buffer that grows
            // by doubling would take up to three times as much memory.
            CountingOutputStream counter = new CountingOutputStream(OutputStream.nullOutputStream());
            write(page, counter);
            target = new ByteBuilder();
            target.reserve(Math.toIntExact(counter.getByteCount()));
        }
        write(page, target);
        return target;
    }

    private void write(PageContent page, OutputStream target) throws IOException {
        switch (codec) {
            case ZSTD -> ZstdCompressor.compress(page, target, level);
            case SNAPPY -> SnappyCompressor.compress(page, target);
            case GZIP -> {
                try (OutputStream gzip = new LevelledGzip(target, level)) {
                    page.writeTo(gzip);
                }
            }
            default -> page.writeTo(target);
        }
    }

    private static final class LevelledGzip extends GZIPOutputStream {
        LevelledGzip(OutputStream target, int level) throws IOException {
            super(target);
            def.setLevel(level);
        }
    }
}
