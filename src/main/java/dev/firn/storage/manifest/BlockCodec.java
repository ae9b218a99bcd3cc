package dev.firn.storage.manifest;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32;
import org.apache.avro.file.Codec;
import org.apache.avro.file.DataFileConstants;
import org.apache.avro.file.DeflateCodec;
import org.apache.avro.file.ZstandardCodec;
import org.xerial.snappy.Snappy;

/**
 * The codecs that Iceberg writes Avro with, at Iceberg's default levels. Only Avro's deflate and zstd codecs can be
 * used from outside Avro, so the others are implemented here.
 */
record BlockCodec(Transform compress, Transform decompress) {
    interface Transform {
        byte[] apply(byte[] bytes) throws IOException;
    }

    static BlockCodec named(String name) throws IOException {
        return switch (name) {
            case DataFileConstants.NULL_CODEC -> new BlockCodec(bytes -> bytes, bytes -> bytes);
            case DataFileConstants.DEFLATE_CODEC -> of(new DeflateCodec(9));
            case DataFileConstants.ZSTANDARD_CODEC -> of(new ZstandardCodec(1, false, false));
            case DataFileConstants.SNAPPY_CODEC -> new BlockCodec(BlockCodec::snappy, BlockCodec::unsnappy);
            default ->
                throw new IOException(
                        "Cannot write a manifest with the Avro codec %s: use gzip, zstd, snappy or uncompressed"
                                .formatted(name));
        };
    }

    private static BlockCodec of(Codec codec) {
        return new BlockCodec(
                bytes -> copy(codec.compress(ByteBuffer.wrap(bytes))),
                bytes -> copy(codec.decompress(ByteBuffer.wrap(bytes))));
    }

    private static byte[] copy(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(bytes);
        return bytes;
    }

    /** Avro follows a Snappy block with the CRC-32 of its uncompressed bytes. */
    private static byte[] snappy(byte[] bytes) throws IOException {
        byte[] compressed = Snappy.compress(bytes);
        CRC32 crc = new CRC32();
        crc.update(bytes);
        return ByteBuffer.allocate(compressed.length + Integer.BYTES)
                .put(compressed)
                .putInt((int) crc.getValue())
                .array();
    }

    private static byte[] unsnappy(byte[] bytes) throws IOException {
        return Snappy.uncompress(Arrays.copyOf(bytes, bytes.length - Integer.BYTES));
    }
}
