package dev.firn.source.files;

import dev.firn.model.table.TableName;
import dev.firn.record.format.ContentType;
import dev.firn.storage.durability.LocalFileIO;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.AntPathMatcher;

/**
 * Files that are loaded into one table.
 *
 * @param location a local folder or file, or {@code s3://bucket/prefix}
 * @param pattern a file must match one of these, if there are any. One without a slash is for the file's name in any folder
 * @param format as {@link FileTypes#parse} reads it. If it is unset, each file's name gives its format
 * @param interval how often the location is listed
 * @param quietTime how long a local file must stay unchanged to count as whole
 * @param properties for the bucket's client, in place of the catalog's
 */
public record FileRoute(
        String location,
        String table,
        @DefaultValue List<String> pattern,
        @Nullable String format,
        @DefaultValue("1m") Duration interval,
        @DefaultValue("10s") Duration quietTime,
        @DefaultValue("false") boolean metadataColumns,
        @DefaultValue Map<String, String> properties) {
    static final String SOURCE = "files";

    private static final AntPathMatcher PATTERNS = new AntPathMatcher();

    public FileRoute {
        if (location == null || location.isBlank() || !(LocalFileIO.isLocal(location) || S3Prefix.isValid(location))) {
            throw invalid("location", "give a local folder or file, or s3://bucket/prefix");
        }
        if (table == null) {
            throw invalid("table", "give its name, such as shop.orders");
        }
        TableName.parse(table).requireWritable();
        if (pattern.stream().anyMatch(each -> each.contains("{") || each.startsWith("/"))) {
            throw invalid("pattern", "give paths within the location, with *, ** and ?, and separate them by commas");
        }
        if (format != null) {
            FileTypes.parse(format);
        }
        if (interval.toMillis() < 100 || quietTime.isNegative()) {
            throw invalid("interval or quiet-time", "use an interval of 100ms or more, and no negative time");
        }
    }

    public TableName tableName() {
        return TableName.parse(table);
    }

    /** Whether the route takes the file with this path within its location. */
    boolean takes(String path) {
        String name = path.substring(path.lastIndexOf('/') + 1);
        return !FileTypes.isHidden(path)
                && (pattern.isEmpty()
                        || pattern.stream().anyMatch(each -> PATTERNS.match(each, each.contains("/") ? path : name)));
    }

    Optional<ContentType> typeOf(FoundFile file) {
        return format != null ? Optional.of(FileTypes.parse(format)) : FileTypes.ofName(file.location());
    }

    /** Leaves out the properties, among which are keys. */
    @Override
    public String toString() {
        return location + " to " + table;
    }

    private static IllegalArgumentException invalid(String setting, String remedy) {
        return new IllegalArgumentException("Invalid %s for a load of files: %s".formatted(setting, remedy));
    }
}
