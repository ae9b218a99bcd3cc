package dev.firn.table.catalog;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.firn.model.table.TableName;
import java.io.EOFException;
import java.io.UncheckedIOException;
import java.util.Locale;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.ZipException;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.util.LocationUtil;

/** Names and reads metadata.json files as Iceberg's own catalogs do. */
final class MetadataFiles {
    private static final Pattern VERSIONED = Pattern.compile("/(\\d{1,18})-[^/]*$");

    private MetadataFiles() {}

    static String location(TableMetadata metadata, String fileName) {
        String directory =
                metadata.property(TableProperties.WRITE_METADATA_LOCATION, metadata.location() + "/metadata");
        return LocationUtil.stripTrailingSlash(directory) + "/" + fileName;
    }

    /** Where the version after {@code base} goes. */
    static String nextLocation(TableMetadata base, TableMetadata next) {
        String codec =
                next.property(TableProperties.METADATA_COMPRESSION, TableProperties.METADATA_COMPRESSION_DEFAULT);
        String extension = TableMetadataParser.getFileExtension(codec);
        return location(next, String.format(Locale.ROOT, "%05d-%s%s", version(base) + 1, UUID.randomUUID(), extension));
    }

    /** The number that starts the file's name, or -1. */
    static long version(TableMetadata metadata) {
        Matcher name = VERSIONED.matcher(metadata.metadataFileLocation());
        return name.find() ? Long.parseLong(name.group(1)) : -1;
    }

    /** Reads the file with no retry. Iceberg would try a damaged one 20 times, for over a minute. */
    static TableMetadata read(FileIO io, String location) {
        InputFile file = io.newInputFile(location);
        try {
            return TableMetadataParser.read(file);
        } catch (UncheckedIOException e) {
            Throwable cause = e.getCause();
            if (cause instanceof JsonProcessingException
                    || cause instanceof EOFException
                    || cause instanceof ZipException) {
                throw new IllegalStateException(
                        ("Cannot read table metadata %s: it is empty, cut off or corrupt. Restore the file, or register"
                                        + " the table again from an earlier one in its directory")
                                .formatted(location),
                        e);
            }
            throw e;
        }
    }

    /** Rejects metadata of another table, which took the name after a drop. */
    static TableMetadata requireSameTable(TableName name, TableMetadata known, TableMetadata found) {
        if (known.uuid() != null && found.uuid() != null && !known.uuid().equals(found.uuid())) {
            throw dropped(name);
        }
        return found;
    }

    static NoSuchTableException dropped(TableName name) {
        return new NoSuchTableException("Cannot find table %s: it was dropped or renamed", name);
    }
}
