package dev.firn.parquet;

import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iceberg.TableProperties;

/** The table properties that shape data files. */
record WriteSettings(
        long fileBytes,
        long rowGroupBytes,
        long pageBytes,
        int pageRows,
        long dictionaryBytes,
        PageCodec compression,
        Map<String, String> metricsProperties) {

    private static final String METRICS_PREFIX = "write.metadata.metrics.";
    // Pages and dictionaries are held in arrays.
    private static final long MAX_PAGE_BYTES = 1 << 28;

    static WriteSettings of(Map<String, String> properties) {
        return new WriteSettings(
                size(
                        properties,
                        TableProperties.WRITE_TARGET_FILE_SIZE_BYTES,
                        TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT,
                        Long.MAX_VALUE),
                size(
                        properties,
                        TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES,
                        TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES_DEFAULT,
                        Integer.MAX_VALUE),
                size(
                        properties,
                        TableProperties.PARQUET_PAGE_SIZE_BYTES,
                        TableProperties.PARQUET_PAGE_SIZE_BYTES_DEFAULT,
                        MAX_PAGE_BYTES),
                (int) size(
                        properties,
                        TableProperties.PARQUET_PAGE_ROW_LIMIT,
                        TableProperties.PARQUET_PAGE_ROW_LIMIT_DEFAULT,
                        Integer.MAX_VALUE),
                size(
                        properties,
                        TableProperties.PARQUET_DICT_SIZE_BYTES,
                        TableProperties.PARQUET_DICT_SIZE_BYTES_DEFAULT,
                        MAX_PAGE_BYTES),
                PageCodec.of(
                        properties.getOrDefault(TableProperties.PARQUET_COMPRESSION, "zstd"),
                        Math.toIntExact(number(properties, TableProperties.PARQUET_COMPRESSION_LEVEL, 1))),
                properties.entrySet().stream()
                        .filter(property -> property.getKey().startsWith(METRICS_PREFIX))
                        .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    private static long size(Map<String, String> properties, String name, long fallback, long most) {
        long value = number(properties, name, fallback);
        if (value <= 0) {
            throw new IllegalArgumentException(
                    "Invalid table property %s %d: use a number above 0".formatted(name, value));
        }
        return Math.min(value, most);
    }

    private static long number(Map<String, String> properties, String name, long fallback) {
        String text = properties.get(name);
        try {
            return text == null ? fallback : Long.parseLong(text.strip());
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(
                    "Invalid table property %s %s: use a whole number".formatted(name, text), e);
        }
    }
}
