package dev.firn.parquet;

import com.github.luben.zstd.Zstd;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Locale;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.xerial.snappy.Snappy;

/** A page codec that needs no Hadoop. */
public record PageCodec(CompressionCodecName codec, int level) {

    /** Each file names its own codec, so zstd can stand in for those that only Hadoop provides. */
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

    /** The result is valid until either buffer changes. */
    ByteBuilder compress(ByteBuilder page, ByteBuilder scratch) throws IOException {
        scratch.clear();
        switch (codec) {
            case ZSTD -> ZstdCompressor.compress(page, scratch, level);
            case SNAPPY -> {
                scratch.reserve(Snappy.maxCompressedLength(page.size()));
                scratch.advance(Snappy.compress(page.array(), 0, page.size(), scratch.array(), 0));
            }
            case GZIP -> {
                try (OutputStream gzip = new LevelledGzip(scratch, level)) {
                    gzip.write(page.array(), 0, page.size());
                }
            }
            default -> {
                return page;
            }
        }
        return scratch;
    }

    private static final class LevelledGzip extends GZIPOutputStream {
        LevelledGzip(OutputStream target, int level) throws IOException {
            super(target);
            def.setLevel(level);
        }
    }
}
