package dev.firn.table.deadletter;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.SideFileList;
import java.util.List;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.OutputFile;

/** A file of one commit's dead letters. The main table's state lists it until they are known to be delivered. */
record PendingLetterFile(String path, long count) implements SideFileList.Entry {
    static final SideFileList<PendingLetterFile> LIST =
            new SideFileList<>("dead-letters", PendingLetterFile.class, "avro");

    /** The table's pending files, oldest first. */
    static List<PendingLetterFile> of(TableMetadata main) {
        return LIST.of(main);
    }

    /** Writes a file of letters that the attempt stores. */
    static PendingLetterFile write(CommitAttempt attempt, List<DeadLetter> letters) {
        OutputFile file = LIST.newFile(attempt);
        long commit = attempt.commitNumber();
        StagedDeadLetterFile.write(
                file,
                letters.stream()
                        .map(letter -> new StagedDeadLetterFile.Entry(commit, letter))
                        .toList());
        return new PendingLetterFile(file.location(), letters.size());
    }

    NotFoundException missing(TableName table) {
        return new NotFoundException(
                "Cannot find %s, which holds %d dead letters of %s: restore the file, or give them up by removing its entry from the table property %s",
                path, count, table, LIST.property());
    }
}
