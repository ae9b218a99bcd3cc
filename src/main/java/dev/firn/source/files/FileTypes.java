package dev.firn.source.files;

import dev.firn.record.format.ContentType;
import dev.firn.runtime.text.Excerpts;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a file's name says about it. */
final class FileTypes {
    private static final Map<String, String> MEDIA_TYPES = Map.of(
            "json", "application/json",
            "ndjson", "application/x-ndjson",
            "jsonl", "application/x-ndjson",
            "csv", "text/csv",
            "tsv", "text/tab-separated-values",
            "avro", "application/avro",
            "parquet", "application/vnd.apache.parquet");
    private static final Map<String, ContentType> BY_EXTENSION = MEDIA_TYPES.entrySet().stream()
            .collect(Collectors.toMap(Map.Entry::getKey, each -> ContentType.parse(each.getValue())));
    private static final Set<String> COMPRESSED = Set.of("gz", "gzip", "zst", "zstd");
    private static final Set<String> UNFINISHED =
            Set.of("tmp", "part", "partial", "filepart", "crdownload", "_copying_");

    private FileTypes() {}

    /** Reads the name of a format, with any parameters that its Content-Type takes: {@code csv; charset=windows-1252}. */
    static ContentType parse(String format) {
        String[] parts = format.split(";", 2);
        String type = MEDIA_TYPES.get(parts[0].strip().toLowerCase(Locale.ROOT));
        if (type == null) {
            throw new IllegalArgumentException("Invalid format '%s': use json, ndjson, csv, tsv, avro or parquet"
                    .formatted(Excerpts.of(parts[0])));
        }
        return ContentType.parse(parts.length == 1 ? type : type + ";" + parts[1]);
    }

    static Optional<ContentType> ofName(String name) {
        String plain = isCompressed(name) ? name.substring(0, name.lastIndexOf('.')) : name;
        return Optional.ofNullable(BY_EXTENSION.get(extension(plain)));
    }

    static boolean isCompressed(String name) {
        return COMPRESSED.contains(extension(name));
    }

    /** Whether a path is one that writers use for their own notes and unfinished work, such as {@code _SUCCESS}. */
    static boolean isHidden(String path) {
        int name = path.lastIndexOf('/') + 1;
        return (name > 0 && Stream.of(path.substring(0, name - 1).split("/")).anyMatch(FileTypes::isHiddenFolder))
                || path.startsWith(".", name)
                || (path.startsWith("_", name) && ofName(path).isEmpty())
                || UNFINISHED.contains(extension(path));
    }

    /** A folder such as {@code _day=2026-01-01} is a partition. */
    static boolean isHiddenFolder(String name) {
        return name.startsWith(".") || (name.startsWith("_") && !name.contains("="));
    }

    private static String extension(String name) {
        int dot = name.lastIndexOf('.');
        return dot < 0 ? "" : name.substring(dot + 1).toLowerCase(Locale.ROOT);
    }
}
