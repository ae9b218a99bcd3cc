package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.TaskContext;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/**
 * What a rewrite of data files must remember of the table as it was planned, to tell later whether its result still
 * fits.
 *
 * @param uuid null in some old v1 tables
 * @param fieldIds those of the schema, which the rewrite reads and writes
 * @param lastColumnId the highest field id that the table had ever given out
 * @param sequenceNumber that of the current snapshot
 * @param deleteManifests the locations of the current snapshot's manifests of delete files
 * @param erasures how often rewrites had been voided, as each erasure does
 * @param upserts whether it is an upsert table, where deletes that come during the rewrite are carried over to its
 *     files
 */
public record RewriteBase(
        @Nullable String uuid,
        int formatVersion,
        int schemaId,
        Set<Integer> fieldIds,
        int lastColumnId,
        long sequenceNumber,
        Set<String> deleteManifests,
        long erasures,
        boolean upserts) {
    private static final String ERASURES = "erasures";

    public RewriteBase {
        fieldIds = Set.copyOf(fieldIds);
        deleteManifests = Set.copyOf(deleteManifests);
    }

    static RewriteBase of(Table view) {
        TableMetadata table = TaskContext.operations(view).current();
        Snapshot current = table.currentSnapshot();
        return new RewriteBase(
                table.uuid(),
                table.formatVersion(),
                table.currentSchemaId(),
                table.schema().idToName().keySet(),
                table.lastColumnId(),
                current == null ? 0 : current.sequenceNumber(),
                deleteManifestsOf(view),
                StateProperties.number(table, ERASURES),
                MaintenancePolicy.hasUpserts(table));
    }

    /** Stages that no rewrite which has begun may be committed, as its files are to go, or may hold what is to be erased. */
    public static void voidEarlierRewrites(CommitAttempt attempt) {
        attempt.setState(ERASURES, StateProperties.number(attempt.base(), ERASURES) + 1);
    }

    /** Whether the plan can be run on the table as it is here, which must still have the planned schema. */
    boolean allowsRunOn(TableMetadata table) {
        return isSameTable(table) && table.currentSchemaId() == schemaId;
    }

    /** False if an erasure has begun since the plan, or the table has got a column back that the new files lack. */
    boolean allowsCommitTo(TableMetadata table) {
        // A rollback restores the field id that a converted column had, and the rewrite has not read that field.
        boolean regainedColumn = table.schema().idToName().keySet().stream()
                .anyMatch(id -> id <= lastColumnId && !fieldIds.contains(id));
        return isSameTable(table) && !regainedColumn && StateProperties.number(table, ERASURES) == erasures;
    }

    boolean hasSameDeletesAs(Table table) {
        return deleteManifests.equals(deleteManifestsOf(table));
    }

    private boolean isSameTable(TableMetadata table) {
        return (uuid == null || uuid.equals(table.uuid())) && formatVersion == table.formatVersion();
    }

    private static Set<String> deleteManifestsOf(Table table) {
        return SnapshotFiles.currentManifests(table).stream()
                .filter(manifest -> manifest.content() == ManifestContent.DELETES)
                .map(ManifestFile::path)
                .collect(Collectors.toSet());
    }
}
