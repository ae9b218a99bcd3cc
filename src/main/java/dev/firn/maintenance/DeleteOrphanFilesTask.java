package dev.firn.maintenance;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import dev.firn.commit.TableState;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Clock;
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
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.SupportsPrefixOperations;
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

    private final TableLocationIndex survey;
    private final long ageMillis;
    private final Clock clock;

    DeleteOrphanFilesTask(TableLocationIndex survey, MaintenanceSettings settings, Clock clock) {
        this.survey = survey;
        this.ageMillis = settings.orphanAge().toMillis();
        this.clock = clock;
    }

    TaskOutcome run(TaskContext job) {
        Optional<String> objection = objection(job);
        if (objection.isPresent()) {
            return job.skip("No orphans are swept, as " + objection.get());
        }
        long deletedBefore = job.tally().orphansDeleted;
        long cutoffMillis = clock.millis() - ageMillis;
        String root = root(job);
        DeletionCandidates old = new DeletionCandidates();
        for (FileInfo file : list(job)) {
            String location = file.location();
            // A store that does not know a file's age gives 0.
            if (file.createdAtMillis() > 0
                    && file.createdAtMillis() < cutoffMillis
                    && location.startsWith(root)
                    && TABLE_FILE.matcher(location.substring(root.length())).matches()) {
                old.add(location);
            }
            if (old.size() == FILES_IN_ONE_PASS) {
                deleteUnused(job, old);
                old = new DeletionCandidates();
            }
        }
        deleteUnused(job, old);
        return job.tally().orphansDeleted > deletedBefore ? TaskOutcome.DONE : TaskOutcome.IDLE;
    }

    private static void deleteUnused(TaskContext job, DeletionCandidates files) {
        // The check is long, and another engine may adopt an old file during it. So what it leaves is checked again.
        spare(job, files);
        spare(job, files);
        job.tally().orphansDeleted +=
                files.deleteWithin(TableLocations.of(job.metadata()), job.view().io());
    }

    private static void spare(TaskContext job, DeletionCandidates files) {
        if (files.size() == 0) {
            return;
        }
        TableMetadata now = job.table().refresh();
        Table table = job.table().view(now);
        if (!job.isSameTable(now)
                || MaintenancePolicy.objection(TaskType.ORPHANS, now).isPresent()
                || !PendingDeletes.of(now).stream().allMatch(list -> list.read(table.io(), files::spare))) {
            throw new ConcurrentChangeException(job.name());
        }
        files.spareUsedBy(table, job.throttle());
    }

    private Optional<String> objection(TaskContext job) {
        return survey.neighbours(job).stream()
                .findFirst()
                .map(name -> "table " + name + " shares the location")
                .or(() -> survey.unlocated().stream()
                        .findFirst()
                        .map(name -> "table " + name + " cannot be read, and may share the location"))
                .or(() -> foreignMetadata(job).map(file -> file + " belongs to another table"));
    }

    /** Finds a table that this catalog does not know: one of another catalog, or one that was dropped but not purged. */
    private static Optional<String> foreignMetadata(TaskContext job) {
        Set<String> own = job.metadata().previousFiles().stream()
                .map(previous -> TableLocations.fileName(previous.file()))
                .collect(Collectors.toSet());
        FileIO io = job.view().io();
        for (FileInfo file : list(job)) {
            job.throttle().pause();
            if (METADATA.matcher(file.location()).find()
                    && !own.contains(TableLocations.fileName(file.location()))
                    && isOfAnotherTable(io.newInputFile(file.location()), job.metadata())) {
                return Optional.of(file.location());
            }
        }
        return Optional.empty();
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

    private static Iterable<FileInfo> list(TaskContext job) {
        return ((SupportsPrefixOperations) job.view().io()).listPrefix(root(job));
    }

    private static String root(TaskContext job) {
        return LocationUtil.stripTrailingSlash(job.metadata().location()) + "/";
    }
}
