package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.Throttle;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.MetadataUpdate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.types.TypeUtil;

/** Finds and removes the schemas and partition specs that a table no longer needs. */
final class UnusedMetadata {

    private UnusedMetadata() {}

    /**
     * The schemas that can be removed. A schema stays if it is the first or the current one, or if a snapshot has it.
     * It also stays if no newer one records one of its fields' former names, or a dropped field that an equality delete
     * may compare. The former names and the first schema tell a repeated declaration which of its renames have been
     * made.
     */
    static Set<Integer> schemas(TableMetadata table) {
        Set<Integer> used = new HashSet<>();
        used.add(table.currentSchemaId());
        used.add(Collections.min(table.schemasById().keySet()));
        table.snapshots().forEach(snapshot -> used.add(snapshot.schemaId()));

        if (used.containsAll(table.schemasById().keySet())) {
            return Set.of();
        }

        boolean keepDropped = table.snapshots().stream().anyMatch(UnusedMetadata::mayHaveEqualityDeletes);
        Map<Integer, String> current = table.schema().idToName();
        Set<Map.Entry<Integer, String>> remembered = new HashSet<>(current.entrySet());
        Set<Integer> unused = new HashSet<>();
        for (Schema schema : table.schemas().stream()
                .sorted(Comparator.comparingInt(Schema::schemaId).reversed())
                .toList()) {
            if (!used.contains(schema.schemaId())) {
                // Schema.idToName() would cache its index in every old schema, and so keep all of them in memory.
                List<Map.Entry<Integer, String>> names = TypeUtil.indexNameById(schema.asStruct()).entrySet().stream()
                        .filter(name -> keepDropped || current.containsKey(name.getKey()))
                        .toList();
                if (!remembered.addAll(names)) {
                    unused.add(schema.schemaId());
                }
            }
        }
        return unused;
    }

    /**
     * The partition specs that no manifest uses, but for the default and the one with the highest id, which would be
     * reused.
     */
    static Set<Integer> specs(Table table, Throttle throttle) {
        Set<Integer> unused = new HashSet<>(table.specs().keySet());
        unused.remove(Collections.max(unused));
        unused.remove(table.spec().specId());
        return notUsedBy(table.snapshots(), unused, table.io(), throttle);
    }

    /** Reads manifest lists only for as long as any of the specs may be unused. */
    static Set<Integer> notUsedBy(Iterable<Snapshot> snapshots, Set<Integer> specs, FileIO io, Throttle throttle) {
        Set<Integer> unused = new HashSet<>(specs);
        for (Iterator<Snapshot> rest = snapshots.iterator(); rest.hasNext() && !unused.isEmpty(); ) {
            throttle.pause();
            SnapshotFiles.manifests(rest.next(), io).forEach(manifest -> unused.remove(manifest.partitionSpecId()));
        }
        return unused;
    }

    /**
     * Stages the removal of the unused schemas, and of those of the specs that are still unused. The commit must also
     * add a snapshot: only then does a REST catalog refuse it if a concurrent commit has begun to use one of them.
     *
     * @param specs what {@link #specs} found when the step began
     */
    static void stageRemoval(TaskContext context, Table staged, Set<Integer> specs) {
        TableOperations operations = TaskContext.operations(staged);
        TableMetadata table = operations.current();
        Set<Integer> candidates = new HashSet<>(specs);
        candidates.retainAll(table.specsById().keySet());
        candidates.remove(table.defaultSpecId());
        List<Snapshot> added = table.snapshots().stream()
                .filter(snapshot -> context.metadata().snapshot(snapshot.snapshotId()) == null)
                .toList();

        TableMetadata.Builder next = TableMetadata.buildFrom(table);
        new MetadataUpdate.RemoveSchemas(schemas(table)).applyTo(next);
        new MetadataUpdate.RemovePartitionSpecs(notUsedBy(added, candidates, staged.io(), context.throttle()))
                .applyTo(next);
        operations.commit(table, next.build());
    }

    private static boolean mayHaveEqualityDeletes(Snapshot snapshot) {
        return snapshot.summary() == null || !"0".equals(snapshot.summary().get(SnapshotSummary.TOTAL_EQ_DELETES_PROP));
    }
}
