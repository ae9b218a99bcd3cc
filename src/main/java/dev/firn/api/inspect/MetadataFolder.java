package dev.firn.api.inspect;

import dev.firn.storage.io.Listings;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.SupportsPrefixOperations;

/**
 * The numbered metadata files beside the one that the catalog names.
 *
 * @param path ends in a slash
 */
record MetadataFolder(String path, FileIO io) {
    private static final Pattern VERSIONED =
            Pattern.compile("v?(\\d{1,18})[-.][^/\\\\\\p{Cntrl}]{0,200}metadata\\.json(\\.gz)?");
    private static final int MAX_LISTED = 100;
    // Of two with one number, the one written first is the likelier to have won.
    private static final Comparator<Version> BEST_FIRST =
            Comparator.comparingLong(Version::number).reversed().thenComparingLong(Version::writtenMillis);

    record Version(String location, long number, long writtenMillis) {}

    static MetadataFolder of(String metadataLocation, FileIO io) {
        return new MetadataFolder(metadataLocation.substring(0, metadataLocation.lastIndexOf('/') + 1), io);
    }

    /** The number of a metadata file that lies directly in this folder. It is empty for any other location. */
    Optional<Long> number(String location) {
        Matcher name = VERSIONED.matcher(location.startsWith(path) ? location.substring(path.length()) : "");
        return name.matches() ? Optional.of(Long.parseLong(name.group(1))) : Optional.empty();
    }

    /** The hundred files with the highest of the wanted numbers, highest first. */
    List<Version> newest(LongPredicate wanted) {
        List<Version> versions = new ArrayList<>();
        if (io instanceof SupportsPrefixOperations) {
            Listings.forEach(
                    io,
                    path,
                    file -> number(file.location()).filter(wanted::test).ifPresent(number -> {
                        versions.add(new Version(file.location(), number, file.createdAtMillis()));
                        versions.sort(BEST_FIRST);
                        if (versions.size() > MAX_LISTED) {
                            versions.remove(MAX_LISTED);
                        }
                    }));
        }
        return versions;
    }

    /** Empty if the file is missing or damaged. It throws if the store fails. */
    Optional<TableMetadata> read(String location) {
        CheckedFileIO checked = new CheckedFileIO(io);
        try {
            return Optional.of(TableMetadataParser.read(checked, location));
        } catch (RuntimeException e) {
            checked.requireNoReadError();
            return Optional.empty();
        }
    }

    /**
     * The UUID of a table whose own metadata cannot be read. It is empty if the folder's files are of several tables, as
     * after one was dropped without a purge and another made in its place.
     */
    Optional<String> soleUuid() {
        Set<String> uuids = newest(number -> true).stream()
                .flatMap(version -> read(version.location()).stream())
                .map(table -> String.valueOf(table.uuid()))
                .collect(Collectors.toSet());
        return uuids.size() == 1 ? uuids.stream().findFirst() : Optional.empty();
    }
}
