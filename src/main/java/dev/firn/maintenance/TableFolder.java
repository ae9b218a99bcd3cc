package dev.firn.maintenance;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import dev.firn.storage.io.Listings;
import dev.firn.table.commit.StateProperties;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.util.LocationUtil;

/**
 * What lies under a table's location, whether or not the table refers to it.
 *
 * @param root ends in a slash
 */
public record TableFolder(String root, FileIO io) {
    private static final JsonFactory JSON = new JsonFactory();
    private static final Pattern METADATA = Pattern.compile("\\.metadata\\.json(\\.gz)?$");
    private static final Pattern TABLE_FILE = Pattern.compile(
            "(data|metadata)/([^._/][^/]*/)*+[^._/][^/]*\\.(parquet|avro|orc|puffin|stats|metadata\\.json(\\.gz)?)"
                    + "|metadata/" + StateProperties.SIDE_FILE_PREFIX + "[^/]*");

    public static TableFolder at(String location, FileIO io) {
        return new TableFolder(LocationUtil.stripTrailingSlash(location) + "/", io);
    }

    /** Whether any table has metadata here, also one that was dropped but not purged. */
    public boolean hasMetadata() {
        return Listings.find(io, root, TableFolder::isMetadata).isPresent();
    }

    /** Whether this file is of a kind that Iceberg or Firn writes, and in the data or the metadata folder. */
    public boolean isTableFile(String location) {
        return location.startsWith(root)
                && TABLE_FILE.matcher(location.substring(root.length())).matches();
    }

    /** Finds a second table, also one of another catalog or one that was dropped but not purged. */
    public Optional<String> foreignMetadata(TableMetadata table, Throttle throttle) {
        Set<String> own = table.previousFiles().stream()
                .map(previous -> TableLocations.fileName(previous.file()))
                .collect(Collectors.toSet());
        return Listings.find(io, root, file -> {
                    throttle.pause();
                    return isMetadata(file)
                            && !own.contains(TableLocations.fileName(file.location()))
                            && isOfAnotherTable(io.newInputFile(file.location()), table);
                })
                .map(FileInfo::location);
    }

    private static boolean isMetadata(FileInfo file) {
        return METADATA.matcher(file.location()).find();
    }

    /** Reads only as far as the table's UUID, since there may be thousands of these files. */
    private static boolean isOfAnotherTable(InputFile file, TableMetadata table) {
        boolean zipped = TableMetadataParser.Codec.fromFileName(file.location()) == TableMetadataParser.Codec.GZIP;
        try (InputStream in = file.newStream();
                JsonParser json = JSON.createParser(zipped ? new GZIPInputStream(in) : in)) {
            if (json.nextToken() == null) {
                return false;
            }
            for (String field = json.nextFieldName(); field != null; field = json.nextFieldName()) {
                json.nextToken();
                if (field.equals("table-uuid")) {
                    return !json.getText().equals(table.uuid());
                }
                json.skipChildren();
            }
            return true;
        } catch (NotFoundException | JsonProcessingException | EOFException | ZipException e) {
            // Deleted since the listing, or cut off by a crash.
            return false;
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read %s: %s".formatted(file.location(), e.getMessage()), e);
        }
    }
}
