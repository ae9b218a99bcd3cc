package dev.firn.storage.parquet;

import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.util.PropertyUtil;

/**
 * The table properties that shape data files, as ingest and compaction both read them. A size is a target: one that
 * could not be met in bounded memory is moved to the nearest that can.
 *
 * @param rowGroupBytes before encoding and compression
 * @param bloomFilters the false positive probability of each column that has a filter, by the column's full name
 */
public record WriteSettings(
        long fileBytes,
        long rowGroupBytes,
        long pageBytes,
        int pageRows,
        long dictionaryBytes,
        PageCodec compression,
        Map<String, Double> bloomFilters,
        int bloomFilterBytes,
        Map<String, String> metricsProperties) {
    /** The key under which a file's footer has its {@link #pageFormat}. */
    static final String PAGES_KEY = "firn.pages";

    private static final int PAGES_VERSION = 1;
    private static final String METRICS_PREFIX = "write.metadata.metrics.";
    // A page, a dictionary or a bloom filter is held in one array, outside the memory budget.
    private static final long MAX_BUFFER_BYTES = 8 << 20;
    // The most heap that an open file may hold for its footer, followed by generous estimates of what one column chunk
    // and one page add to it.
    private static final long MAX_FOOTER_BYTES = 24 << 20;
    private static final int FOOTER_BYTES_A_COLUMN = 1300;
    private static final int FOOTER_BYTES_A_PAGE = 200;
    static final int MAX_PAGES_A_WRITE = 2000;
    private static final int MAX_FILES_A_WRITE = 1000;
    private static final int MIN_ROW_GROUPS_A_FILE = 4;

    /**
     * Reads a table's properties.
     *
     * @throws IllegalArgumentException if one has a value that cannot be used
     */
    public static WriteSettings of(Map<String, String> properties) {
        long level = number(properties, TableProperties.PARQUET_COMPRESSION_LEVEL, 1);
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
                        MAX_BUFFER_BYTES),
                (int) size(
                        properties,
                        TableProperties.PARQUET_PAGE_ROW_LIMIT,
                        TableProperties.PARQUET_PAGE_ROW_LIMIT_DEFAULT,
                        Integer.MAX_VALUE),
                size(
                        properties,
                        TableProperties.PARQUET_DICT_SIZE_BYTES,
                        TableProperties.PARQUET_DICT_SIZE_BYTES_DEFAULT,
                        MAX_BUFFER_BYTES),
                PageCodec.of(properties.getOrDefault(TableProperties.PARQUET_COMPRESSION, "zstd"), level),
                bloomFilters(properties),
                (int) size(
                        properties,
                        TableProperties.PARQUET_BLOOM_FILTER_MAX_BYTES,
                        TableProperties.PARQUET_BLOOM_FILTER_MAX_BYTES_DEFAULT,
                        MAX_BUFFER_BYTES),
                properties.entrySet().stream()
                        .filter(property -> property.getKey().startsWith(METRICS_PREFIX))
                        .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    /** After this many row groups a file is closed, whatever its size, as its footer is held in memory until then. */
    public int maxRowGroups(Schema schema) {
        long bytesEach = (long) FOOTER_BYTES_A_COLUMN * schema.idToName().size()
                + (long) FOOTER_BYTES_A_PAGE * MAX_PAGES_A_WRITE
                + (long) bloomFilterBytes * bloomFilters.size();
        return (int) Math.max(MIN_ROW_GROUPS_A_FILE, MAX_FOOTER_BYTES / bytesEach);
    }

    /** Names the encoder's version and the settings that shape its pages. Pages are copied only between files that agree in it. */
    String pageFormat() {
        return Stream.of(PAGES_VERSION, compression.codec(), compression.level(), pageBytes, pageRows, dictionaryBytes)
                .map(String::valueOf)
                .collect(Collectors.joining(","));
    }

    /** The settings for one write, in which tiny sizes must not make millions of pages or files. */
    WriteSettings forWriting(long bytes, long rows, int columns) {
        return new WriteSettings(
                Math.max(fileBytes, bytes / MAX_FILES_A_WRITE),
                Math.max(Math.min(rowGroupBytes, fileBytes), bytes / MAX_FILES_A_WRITE),
                Math.max(pageBytes, bytes / MAX_PAGES_A_WRITE),
                (int) Math.min(Integer.MAX_VALUE, Math.max(pageRows, rows * columns / MAX_PAGES_A_WRITE)),
                dictionaryBytes,
                compression,
                bloomFilters,
                bloomFilterBytes,
                metricsProperties);
    }

    private static Map<String, Double> bloomFilters(Map<String, String> properties) {
        Map<String, Double> filters = new HashMap<>();
        PropertyUtil.propertiesWithPrefix(properties, TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX)
                .forEach((column, enabled) -> {
                    if (Boolean.parseBoolean(enabled.strip())) {
                        filters.put(
                                column,
                                probability(
                                        properties, TableProperties.PARQUET_BLOOM_FILTER_COLUMN_FPP_PREFIX + column));
                    }
                });
        return filters;
    }

    private static double probability(Map<String, String> properties, String name) {
        String text = properties.get(name);
        try {
            double value =
                    text == null ? TableProperties.PARQUET_BLOOM_FILTER_COLUMN_FPP_DEFAULT : Double.parseDouble(text);
            if (value > 0 && value < 1) {
                return value;
            }
            throw new NumberFormatException();
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(
                    "Invalid table property %s %s: use a number between 0 and 1".formatted(name, text), e);
        }
    }

    private static long size(Map<String, String> properties, String name, long fallback, long max) {
        long value = number(properties, name, fallback);
        if (value <= 0) {
            throw new IllegalArgumentException(
                    "Invalid table property %s %d: use a number above 0".formatted(name, value));
        }
        return Math.min(value, max);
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
