package dev.firn.table.commit;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.firn.model.table.FirnTableProperties;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * What Firn keeps in a table's properties, under {@code firn.state.}. Properties survive snapshot expiry, which
 * snapshot summaries do not. Keys here are given without that prefix.
 */
public final class StateProperties {

    /**
     * The start of the name of every file that state points to. Spark's removal of orphan files skips names that begin
     * with an underscore, but Trino's does not.
     */
    public static final String SIDE_FILE_PREFIX = "_firn-";

    public static final String VERSION = "version";
    // Each version only adds keys and fields to the one before, so all are read alike.
    static final long NEWEST_VERSION = 3;
    public static final String COMMIT = "commit";
    static final String COMMIT_IN_SUMMARY = "firn.commit";

    private static final ObjectMapper JSON = new ObjectMapper();
    // In a v1 table every sequence number is 0.
    private static final Comparator<Snapshot> AGE =
            Comparator.comparingLong(Snapshot::sequenceNumber).thenComparingLong(Snapshot::timestampMillis);

    /** What the entries of all lists of side files have in common. */
    public record SideFile(String path, long count) implements SideFileList.Entry {}

    private StateProperties() {}

    /** A number, or 0 if it is not set. */
    public static long number(TableMetadata table, String key) {
        return table.propertyAsLong(FirnTableProperties.STATE_PREFIX + key, 0);
    }

    /** Whether Firn has ever appended to the table or changed its state. */
    public static boolean hasCommitted(TableMetadata table) {
        return number(table, COMMIT) > 0;
    }

    /** A list of records, empty if it is not set. */
    public static <T> List<T> list(TableMetadata table, String key, Class<T> type) {
        String text = table.properties().get(FirnTableProperties.STATE_PREFIX + key);
        try {
            return text == null
                    ? List.of()
                    : JSON.readValue(text, JSON.getTypeFactory().constructCollectionType(List.class, type));
        } catch (JsonProcessingException e) {
            throw new ValidationException(
                    "Invalid table property %s%s: restore it from an earlier metadata file (%s)",
                    FirnTableProperties.STATE_PREFIX, key, e.getOriginalMessage());
        }
    }

    /** Whether any state points to the side file of this name. */
    public static boolean mentions(TableMetadata table, String fileName) {
        return under(table, "").values().stream().anyMatch(value -> value.contains(fileName));
    }

    /** All files that state points to: in any of its lists, each entry that has a {@code path}. */
    public static List<SideFile> sideFiles(TableMetadata table) {
        return under(table, "").entrySet().stream()
                .filter(state -> state.getValue().contains(SIDE_FILE_PREFIX))
                .flatMap(state -> list(table, state.getKey(), JsonNode.class).stream())
                .filter(entry -> entry.has("path"))
                .map(entry -> new SideFile(
                        entry.get("path").asText(), entry.path("count").asLong()))
                .toList();
    }

    /** The values whose keys start with this, by their keys. */
    public static Map<String, String> under(TableMetadata table, String keyPrefix) {
        String start = FirnTableProperties.STATE_PREFIX + keyPrefix;
        Map<String, String> found = new TreeMap<>();
        table.properties().forEach((key, value) -> {
            if (key.startsWith(start)) {
                found.put(key.substring(FirnTableProperties.STATE_PREFIX.length()), value);
            }
        });
        return found;
    }

    static String toJson(List<?> values) {
        try {
            return JSON.writeValueAsString(values);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void requireKnownVersion(TableMetadata table) {
        long version = number(table, VERSION);
        // Not a permanent error: during an upgrade, another replica takes the request.
        if (version > NEWEST_VERSION) {
            throw new ServiceUnavailableException(
                    "Cannot write to a table whose state has version %s: upgrade this Firn", version);
        }
    }

    /**
     * The number of Firn's newest commit whose rows are still in the main branch. After a rollback it is below the
     * table's commit counter, and after CREATE OR REPLACE it is 0. If the snapshots that would show a rollback have
     * expired, all commits are assumed to be in the branch.
     */
    public static long standingCommit(TableMetadata table) {
        long counter = number(table, COMMIT);
        Snapshot oldest = standingSnapshot(table).orElse(null);
        if (oldest != null && commitOf(oldest) > 0) {
            return Math.min(counter, commitOf(oldest));
        }
        if (oldest == null || beginsBranch(oldest, table)) {
            return 0;
        }
        long standing = counter;
        for (Snapshot outside : table.snapshots()) {
            if (commitOf(outside) > 0 && AGE.compare(outside, oldest) > 0) {
                standing = Math.min(standing, commitOf(outside) - 1);
            }
        }
        return standing;
    }

    /**
     * Whether the branch began empty with this snapshot, as it does after CREATE OR REPLACE. Having no parent does not
     * show that: PyIceberg's expiry clears the parent's id, and Nessie lists only the current snapshot.
     */
    private static boolean beginsBranch(Snapshot snapshot, TableMetadata table) {
        return snapshot.parentId() == null
                && (snapshot.sequenceNumber() == 1
                        || (inheritsNoFile(snapshot)
                                && table.snapshots().stream()
                                        .anyMatch(other -> commitOf(other) > 0 && AGE.compare(other, snapshot) < 0)));
    }

    private static boolean inheritsNoFile(Snapshot snapshot) {
        Map<String, String> summary = Objects.requireNonNullElse(snapshot.summary(), Map.of());
        return PropertyUtil.propertyAsLong(summary, SnapshotSummary.DELETED_FILES_PROP, 0) == 0
                && PropertyUtil.propertyAsLong(summary, SnapshotSummary.TOTAL_DATA_FILES_PROP, -1)
                        == PropertyUtil.propertyAsLong(summary, SnapshotSummary.ADDED_FILES_PROP, 0);
    }

    private static @Nullable Snapshot parentOf(Snapshot snapshot, TableMetadata table) {
        return snapshot.parentId() == null ? null : table.snapshot(snapshot.parentId());
    }

    /** Whether the snapshot is one of the commits that Firn counts: all of its own but those of maintenance. */
    public static boolean isCounted(Snapshot snapshot) {
        return commitOf(snapshot) > 0;
    }

    /** The number of the commit that made this snapshot, or 0 if it is not one that Firn counts. */
    public static long commitOf(Snapshot snapshot) {
        return snapshot.summary() == null ? 0 : PropertyUtil.propertyAsLong(snapshot.summary(), COMMIT_IN_SUMMARY, 0);
    }

    /** Firn's last snapshot among the current one and its ancestors, or else the oldest of them. */
    public static Optional<Snapshot> standingSnapshot(TableMetadata table) {
        Snapshot standing = null;
        for (Snapshot at = table.currentSnapshot();
                at != null && (standing == null || commitOf(standing) <= 0);
                at = parentOf(at, table)) {
            standing = at;
        }
        return Optional.ofNullable(standing);
    }
}
