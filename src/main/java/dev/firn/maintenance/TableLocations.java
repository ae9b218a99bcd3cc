package dev.firn.maintenance;

import dev.firn.storage.durability.LocalFileIO;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.util.LocationUtil;

/** The folders in which a table keeps files, each in one spelling and ending in a slash. */
public record TableLocations(List<String> folders) {
    public static TableLocations of(TableMetadata table) {
        String root = LocationUtil.stripTrailingSlash(table.location());
        // The data and metadata folders are listed even if they are inside the root, as either may link to another
        // volume.
        return of(Stream.of(
                root,
                table.property(TableProperties.WRITE_DATA_LOCATION, root + "/data"),
                table.property(TableProperties.WRITE_METADATA_LOCATION, root + "/metadata")));
    }

    public static TableLocations of(Stream<String> folders) {
        return new TableLocations(folders.map(TableLocations::canonical).toList());
    }

    public static String fileName(String location) {
        return location.substring(location.lastIndexOf('/') + 1);
    }

    public boolean contain(String file) {
        return folders.stream().anyMatch(canonical(file)::startsWith);
    }

    boolean overlap(TableLocations other) {
        return folders.stream()
                .anyMatch(mine -> other.folders.stream().anyMatch(its -> its.startsWith(mine) || mine.startsWith(its)));
    }

    private static String canonical(String location) {
        String spelled = LocalFileIO.isLocal(location)
                ? real(LocalFileIO.path(location)).toString().replace(File.separatorChar, '/')
                : location.replaceFirst("^s3[an]://", "s3://");
        return spelled.replaceFirst("/*$", "/");
    }

    /** Follows links as far as the path exists. */
    private static Path real(Path path) {
        try {
            return path.toRealPath();
        } catch (IOException e) {
            Path parent = path.getParent();
            return parent == null
                    ? path
                    : real(parent).resolve(path.getFileName()).normalize();
        }
    }
}
