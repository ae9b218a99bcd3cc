package dev.firn.table.commit;

import dev.firn.model.table.FirnTableProperties;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.OutputFile;

/**
 * State that is too large for a table property. It lies in immutable files, which one property lists, oldest first. A
 * commit changes the list in the same swap as the rows, and a file is deleted once the list no longer names it.
 *
 * @param key the property's name after {@code firn.state.}, which is also a part of each file's name
 * @param type the record that describes one file in the property
 * @param extension the end of each file's name, without a dot
 */
public record SideFileList<F extends SideFileList.Entry>(String key, Class<F> type, String extension) {
    /** Describes one file. It is stored as a JSON object, which may have further fields. */
    public interface Entry {
        String path();

        /** How many records the file holds. */
        long count();

        default String name() {
            return path().substring(path().lastIndexOf('/') + 1);
        }
    }

    /**
     * Merges the newest files into the one that a commit is about to write, for as long as the next has at most twice
     * the records of that one. A list thus stays short, and each record is rewritten only a few times.
     *
     * @param files oldest first. Those that are merged are removed from it
     * @param records tells how many records the new file has so far
     * @param maxRecords no merge makes the new file larger than this
     * @param merge adds a file's records to the new file, or returns false to end the merging before that file
     * @return the merged files, oldest first
     */
    public static <F extends Entry> List<F> mergeNewest(
            List<F> files, LongSupplier records, long maxRecords, Predicate<F> merge) {
        List<F> merged = new ArrayList<>();
        while (!files.isEmpty()) {
            F newest = files.get(files.size() - 1);
            long count = records.getAsLong();
            if (newest.count() > 2 * count || newest.count() + count > maxRecords || !merge.test(newest)) {
                break;
            }
            merged.add(0, files.remove(files.size() - 1));
        }
        return merged;
    }

    /** The table's files, oldest first, in a list that the caller may change and then {@linkplain #stage stage}. */
    public List<F> of(TableMetadata table) {
        return new ArrayList<>(StateProperties.list(table, key, type));
    }

    /**
     * Stages these as the table's files, once in an attempt.
     *
     * @return the files of the attempt's base that are not among them, which are deleted after the commit
     */
    public List<F> stage(CommitAttempt attempt, List<F> files) {
        Set<String> kept = files.stream().map(Entry::path).collect(Collectors.toSet());
        List<F> dropped = of(attempt.base());
        dropped.removeIf(file -> kept.contains(file.path()));
        dropped.forEach(file -> attempt.deleteAfterCommit(file.path()));
        attempt.setState(key, files);
        return dropped;
    }

    /** A new file for this list, which is synced before the attempt's swap and deleted if the attempt loses. */
    public OutputFile newFile(CommitAttempt attempt) {
        return attempt.newSideFile(newFileName());
    }

    /** A name for a new file. One that is written before its commit begins must be synced by its writer. */
    public String newFileName() {
        return StateProperties.SIDE_FILE_PREFIX + key + "-" + UUID.randomUUID() + "." + extension;
    }

    /** Whether the file at this location is named as those of this list are. */
    public boolean isKindOf(String path) {
        return path.startsWith(StateProperties.SIDE_FILE_PREFIX + key, path.lastIndexOf('/') + 1);
    }

    /** The full name of the table property. */
    public String property() {
        return FirnTableProperties.STATE_PREFIX + key;
    }
}
