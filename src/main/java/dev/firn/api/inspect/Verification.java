package dev.firn.api.inspect;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a check of a table found.
 *
 * @param snapshotId the snapshot that was checked, if the table has one and its metadata can be read
 * @param problems the first hundred of {@code damagedFiles}
 * @param recovery set if a later metadata file than the catalog's is intact, or if the rows cannot be read and an earlier one is
 */
public record Verification(
        String table,
        boolean intact,
        @Nullable String snapshotId,
        long checkedFiles,
        long damagedFiles,
        List<Problem> problems,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Recovery recovery) {

    Verification withRecovery(@Nullable Recovery found) {
        return new Verification(table, intact, snapshotId, checkedFiles, damagedFiles, problems, found);
    }

    /** A file that is missing or not whole. */
    public record Problem(String path, String reason) {}

    /**
     * The way back to a table that can be read.
     *
     * @param metadataLocation the newest metadata file whose current snapshot is intact
     */
    public record Recovery(String metadataLocation, String remedy) {}
}
