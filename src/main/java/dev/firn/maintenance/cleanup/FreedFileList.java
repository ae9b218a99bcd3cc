package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.TaskContext;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.SideFileList;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.avro.Schema;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;

/**
 * A side file that lists files which expiry has freed, as the table's state describes it. The file is an Avro container
 * of strings.
 *
 * @param oldestMillis when the first of its files was freed
 * @param newestMillis when the last was, and so when the reader grace began
 * @param throughSequence the highest sequence number of a snapshot that was expired for it
 */
public record FreedFileList(String path, long count, long oldestMillis, long newestMillis, long throughSequence)
        implements SideFileList.Entry {
    private static final SideFileList<FreedFileList> LISTS = new SideFileList<>("freed", FreedFileList.class, "avro");
    private static final String VERSION_KEY = "firn.freed.version";
    private static final String VERSION = "1";
    private static final Schema LOCATION = Schema.create(Schema.Type.STRING);

    /** Oldest first. */
    public static List<FreedFileList> of(TableMetadata table) {
        return LISTS.of(table);
    }

    /** Stages a change of the table's lists. The files of those that it drops are deleted after the commit. */
    static void stage(CommitAttempt attempt, Collection<FreedFileList> dropped, List<FreedFileList> added) {
        Set<String> paths = dropped.stream().map(FreedFileList::path).collect(Collectors.toSet());
        List<FreedFileList> lists = of(attempt.base());
        lists.removeIf(list -> paths.contains(list.path()));
        lists.addAll(added);
        LISTS.stage(attempt, lists);
    }

    static String newLocation(TaskContext context) {
        return context.newMetadataLocation(LISTS.newFileName());
    }

    static void write(OutputFile file, List<String> locations) {
        try (OutputStream out = file.create();
                DataFileWriter<String> writer = new DataFileWriter<>(new GenericDatumWriter<>(LOCATION))) {
            writer.setCodec(CodecFactory.deflateCodec(1))
                    .setMeta(VERSION_KEY, VERSION)
                    .create(LOCATION, out);
            for (String location : locations) {
                writer.append(location);
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write %s: %s".formatted(file.location(), e.getMessage()), e);
        }
    }

    /** Gives each location, or returns false if the file is gone. */
    public boolean read(FileIO io, Consumer<String> action) {
        try (InputStream in = io.newInputFile(path).newStream();
                DataFileStream<Object> locations = new DataFileStream<>(in, new GenericDatumReader<>())) {
            ValidationException.check(
                    VERSION.equals(locations.getMetaString(VERSION_KEY)), "Cannot read %s: upgrade this Firn", path);
            locations.forEach(location -> action.accept(location.toString()));
            return true;
        } catch (NotFoundException e) {
            return false;
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read %s: %s".formatted(path, e.getMessage()), e);
        }
    }

    /** The same list, with a grace that begins no earlier than this. */
    FreedFileList freedAt(long millis) {
        return new FreedFileList(
                path, count, Math.min(oldestMillis, millis), Math.max(newestMillis, millis), throughSequence);
    }
}
