package dev.firn.table.deadletter;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.table.commit.StateProperties;
import java.util.List;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;

/** A file of one commit's dead letters, as the main table's state lists it until they are known to be delivered. */
record PendingLetterFile(String path, int count) {
    static final String STATE = "dead-letters";

    /** The table's pending files, oldest first. */
    static List<PendingLetterFile> of(TableMetadata main) {
        return StateProperties.list(main, STATE, PendingLetterFile.class);
    }

    String name() {
        return path.substring(path.lastIndexOf('/') + 1);
    }

    NotFoundException missing(TableName table) {
        return new NotFoundException(
                "Cannot find %s, which holds %d dead letters of %s: restore the file, or give them up by removing its entry from the table property %s",
                path, count, table, FirnTableProperties.STATE_PREFIX + STATE);
    }
}
