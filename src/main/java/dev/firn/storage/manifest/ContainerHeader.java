package dev.firn.storage.manifest;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.file.DataFileConstants;
import org.apache.avro.io.BinaryDecoder;

/**
 * What the header of a manifest or manifest list says about its blocks.
 *
 * @param kind {@code manifest} or {@code manifest_list}
 */
@SuppressWarnings("ArrayRecordComponent")
record ContainerHeader(String kind, Schema schema, BlockCodec codec, byte[] marker) {
    private static final Map<String, String> KINDS =
            Map.of("manifest_entry", "manifest", "manifest_file", "manifest_list");
    private static final int CACHED_SCHEMA_CHARS = 128 << 10;
    // Each commit writes two headers, and their schemas differ only with the format version and the partition spec.
    private static final LoadingCache<String, Schema> SCHEMAS = Caffeine.newBuilder()
            .maximumWeight(CACHED_SCHEMA_CHARS)
            .<String, Schema>weigher((text, schema) -> text.length())
            .executor(Runnable::run)
            .build(text -> new Schema.Parser(NameValidator.NO_VALIDATION).parse(text));

    /**
     * Empty if the file is anything else.
     *
     * @throws EOFException if the header is not all there yet
     */
    static Optional<ContainerHeader> read(BinaryDecoder in) throws IOException {
        byte[] magic = new byte[DataFileConstants.MAGIC.length];
        in.readFixed(magic);
        if (!Arrays.equals(magic, DataFileConstants.MAGIC)) {
            return Optional.empty();
        }
        Map<String, String> metadata = new HashMap<>();
        for (long count = in.readMapStart(); count > 0; count = in.mapNext()) {
            for (long i = 0; i < count; i++) {
                metadata.put(in.readString(), in.readString());
            }
        }
        byte[] marker = new byte[DataFileConstants.SYNC_SIZE];
        in.readFixed(marker);
        Schema schema = SCHEMAS.get(Objects.requireNonNull(metadata.get(DataFileConstants.SCHEMA)));
        String kind = KINDS.get(schema.getName());
        if (kind == null) {
            return Optional.empty();
        }
        String codec = metadata.getOrDefault(DataFileConstants.CODEC, DataFileConstants.NULL_CODEC);
        return Optional.of(new ContainerHeader(kind, schema, BlockCodec.named(codec), marker));
    }
}
