package dev.firn.maintenance;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import dev.firn.commit.TableState;
import dev.firn.concurrent.ClockJumps;
import dev.firn.concurrent.Ticker;
import dev.firn.io.Listings;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.util.LocationUtil;

/**
 * Deletes what crashes leave behind: old files of Iceberg's or Firn's kinds, in the table's own data and metadata
 * folders, that nothing refers to. Any sign of a second table in the location stops it.
 */
final class DeleteOrphanFilesTask {
    private static final int FILES_IN_ONE_PASS = 200_000;
    private static final JsonFactory JSON = new JsonFactory();
    private static final Pattern METADATA = Pattern.compile("\\.metadata\\.json(\\.gz)?$");
    private static final Pattern TABLE_FILE = Pattern.compile(
            "(data|metadata)/([^._/][^/]*/)*+[^._/][^/]*\\.(parquet|avro|orc|puffin|stats|metadata\\.json(\\.gz)?)"
                    + "|metadata/" + TableState.SIDE_FILE_PREFIX + "[^/]*");

    private final TableLocationIndex locationIndex;
    private final Duration age;
    // A local volume's clock is this machine's, and jumps with it.
    private final ClockJumps jumps;

    DeleteOrphanFilesTask(TableLocationIndex locationIndex, MaintenanceSettings settings, Ticker ticker) {
        this.locationIndex = locationIndex;
        this.age = settings.orphanAge();
        this.jumps = new ClockJumps(ticker);
    }

    TaskOutcome run(TaskContext context) {
        Optional<String> skipReason = skipReason(context);
        if (skipReason.isPresent()) {
            return context.skip("No orphans are swept, as " + skipReason.get());
        }
        long deletedBefore = context.report().orphansDeleted;
        long cutoffMillis = new StoreClock(context).nowMillis() - jumps.apparentMillis(age);
        String root = root(context);
        DeletionCandidates old = new DeletionCandidates();
        try (CloseableIterable<FileInfo> files = Listings.open(context.view().io(), root)) {
            for (FileInfo file : files) {
                String location = file.location();
                // A store that does not know a file's age gives 0.
                if (file.createdAtMillis() > 0
                        && file.createdAtMillis() < cutoffMillis
                        && location.startsWith(root)
                        && TABLE_FILE.matcher(location.substring(root.length())).matches()) {
                    old.add(location);
                }
                if (old.size() == FILES_IN_ONE_PASS) {
                    deleteUnused(context, old);
                    old = new DeletionCandidates();
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot list " + root, e);
        }
        deleteUnused(context, old);
        return context.report().orphansDeleted > deletedBefore ? TaskOutcome.DONE : TaskOutcome.IDLE;
    }

    private static void deleteUnused(TaskContext context, DeletionCandidates files) {
        // The check is long, and another engine may adopt an old file during it. So what it leaves is checked again.
        keep(context, files);
        keep(context, files);
        context.report().orphansDeleted += files.deleteWithin(
                TableLocations.of(context.metadata()), context.view().io());
    }

    private static void keep(TaskContext context, DeletionCandidates files) {
        if (files.size() == 0) {
            return;
        }
        TableMetadata now = context.table().refresh();
        Table table = context.table().view(now);
        if (!context.isSameTable(now)
                || MaintenancePolicy.skipReason(TaskType.ORPHANS, now).isPresent()
                || !PendingDeletes.of(now).stream().allMatch(list -> list.read(table.io(), files::keep))) {
            throw new ConcurrentChangeException(context.name());
        }
        files.keepUsedBy(table, context.throttle());
    }

    private Optional<String> skipReason(TaskContext context) {
        return locationIndex.neighbours(context).stream()
                .findFirst()
                .map(name -> "table " + name + " shares the location")
                .or(() -> locationIndex.unlocated().stream()
                        .findFirst()
                        .map(name -> "table " + name + " cannot be read, and may share the location"))
                .or(() -> foreignMetadata(context).map(file -> file + " belongs to another table"));
    }

    /** Finds a table that this catalog does not know: one of another catalog, or one that was dropped but not purged. */
    private static Optional<String> foreignMetadata(TaskContext context) {
        Set<String> own = context.metadata().previousFiles().stream()
                .map(previous -> TableLocations.fileName(previous.file()))
                .collect(Collectors.toSet());
        FileIO io = context.view().io();
        return Listings.find(io, root(context), file -> {
                    context.throttle().pause();
                    return METADATA.matcher(file.location()).find()
                            && !own.contains(TableLocations.fileName(file.location()))
                            && isOfAnotherTable(io.newInputFile(file.location()), context.metadata());
                })
                .map(FileInfo::location);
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

    private static String root(TaskContext context) {
        return LocationUtil.stripTrailingSlash(context.metadata().location()) + "/";
    }
}
