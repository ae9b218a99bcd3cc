package dev.firn.table.deadletter;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.SideFileList;
import java.util.List;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;

/** A file of one commit's dead letters, as the main table's state lists it until they are known to be delivered. */
record PendingLetterFile(String path, long count) implements SideFileList.Entry {
    static final SideFileList<PendingLetterFile> LIST =
            new SideFileList<>("dead-letters", PendingLetterFile.class, "avro");

    /** The table's pending files, oldest first. */
    static List<PendingLetterFile> of(TableMetadata main) {
        return LIST.of(main);
    }

    NotFoundException missing(TableName table) {
        return new NotFoundException(
                "Cannot find %s, which holds %d dead letters of %s: restore the file, or give them up by removing its entry from the table property %s",
                path, count, table, LIST.property());
    }
}
