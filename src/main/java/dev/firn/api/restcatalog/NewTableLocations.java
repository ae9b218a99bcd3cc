package dev.firn.api.restcatalog;

import dev.firn.maintenance.TableFolder;
import dev.firn.maintenance.TableLocationIndex;
import dev.firn.maintenance.TableLocations;
import dev.firn.model.table.TableName;
import dev.firn.runtime.text.Excerpts;
import dev.firn.storage.durability.LocalFileIO;
import java.nio.file.Files;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.LocationUtil;
import org.jspecify.annotations.Nullable;

/**
 * Decides where an engine's new table may lie. Firn reads and deletes files inside a table's location, so that must be
 * a folder of the table's own. It must lie directly in its namespace's folder, have no other table in, above or below
 * it, and have a name that no later table would be given.
 */
final class NewTableLocations {
    private static final String RANDOM_SUFFIX = "(-[0-9a-f-]{8,36})?";
    // Captures a location's parent folder. It does not match a bare bucket, such as s3://bucket, which has none.
    private static final Pattern IN_A_FOLDER = Pattern.compile("(.*[^/])/[^/]+");

    private final TableLocationIndex others;

    NewTableLocations(TableLocationIndex others) {
        this.others = others;
    }

    /** The catalog's usual location, or one beside it if a renamed or dropped table has left its files there. */
    String choose(String usual, FileIO io) {
        String location = LocationUtil.stripTrailingSlash(usual);
        if (isFree(location, io) && !isLink(location)) {
            return location;
        }
        return requireFree(location + "-" + UUID.randomUUID().toString().substring(0, 8), io);
    }

    /**
     * Rejects a location that an engine may not choose.
     *
     * @param usual where the catalog would put the table
     * @param ofNamespace the namespace's property {@code location}, from which Trino derives a table's
     */
    String check(TableName name, String wanted, String usual, @Nullable String ofNamespace, FileIO io) {
        String location = LocationUtil.stripTrailingSlash(wanted);
        Matcher parent = IN_A_FOLDER.matcher(LocationUtil.stripTrailingSlash(usual));
        boolean allowed = location.equals(LocationUtil.stripTrailingSlash(usual))
                || (parent.matches() && isFolderOf(name, parent.group(1), location))
                || (ofNamespace != null && isFolderOf(name, ofNamespace, location));
        if (!allowed || isLink(location)) {
            throw new InvalidRequestException(
                    "Cannot create a table at %s: leave the location out, or use %s with or without a dash and 8 to 36 hex digits"
                            .formatted(Excerpts.of(wanted), usual));
        }
        return requireFree(location, io);
    }

    /** Rejects a UUID that another table has, as receipts, dead letters and caches identify a table by its UUID. */
    void requireUnused(String uuid) {
        if (others.hasUuid(uuid)) {
            throw new InvalidRequestException(
                    "Cannot create a table with the UUID of another: stage its creation first");
        }
    }

    private static boolean isFolderOf(TableName name, String parent, String location) {
        return location.matches(
                Pattern.quote(LocationUtil.stripTrailingSlash(parent) + "/" + name.table()) + RANDOM_SUFFIX);
    }

    private static boolean isLink(String location) {
        return LocalFileIO.isLocal(location) && Files.isSymbolicLink(LocalFileIO.path(location));
    }

    private String requireFree(String location, FileIO io) {
        if (!isFree(location, io)) {
            throw new InvalidRequestException(
                    "Cannot create a table at %s, as another has or had files in, above or below that folder: leave the location out"
                            .formatted(location));
        }
        return location;
    }

    private boolean isFree(String location, FileIO io) {
        return others.overlapping(TableLocations.of(Stream.of(location))).isEmpty()
                && !TableFolder.at(location, io).hasMetadata();
    }
}
