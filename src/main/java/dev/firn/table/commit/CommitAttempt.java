package dev.firn.table.commit;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.MemoryPlan;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.table.catalog.TablePointer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.types.Types;

/**
 * One attempt at a commit. All that is staged here becomes true in one swap, or not at all; the files written through
 * it are synced before the swap, and deleted if the attempt loses.
 */
public final class CommitAttempt {

    // Releases 0.1.0 and 0.2.0 kept a claim of priority and a maintenance lease here. Nothing reads them.
    private static final List<String> OBSOLETE_STATE = List.of("priority", "upkeep");

    private final TablePointer handle;
    private final TableMetadata base;
    private final StagedTableOperations staged;
    private final Table table;
    private final Map<String, String> updated = new HashMap<>();
    private final Set<String> removed = new HashSet<>();
    private final List<String> replacedFiles = new ArrayList<>();
    private final Map<Integer, Integer> replacedIds = new HashMap<>();
    private boolean appended;

    CommitAttempt(String name, TablePointer handle, TableMetadata base, UncommittedFiles files) {
        StateProperties.requireKnownVersion(base);
        ValidationException.check(
                !base.properties().containsKey(TableProperties.ENCRYPTION_TABLE_KEY),
                "Cannot write to %s, which is encrypted: Firn writes plain files, so use another table",
                name);
        this.handle = handle;
        this.base = base;
        this.staged = new StagedTableOperations(handle, base, files.io());
        this.table = staged.asTable(name);
    }

    /** The table as the catalog had it when this attempt began. */
    public TableMetadata base() {
        return base;
    }

    /** Asks the catalog whether the base is still the table's metadata. If not, this attempt is lost. */
    public boolean isCurrent() {
        return handle.refresh().metadataFileLocation().equals(base.metadataFileLocation());
    }

    /** The table with what is staged so far. Committing an operation on it only stages that operation. */
    public Table table() {
        return table;
    }

    /** The table without what is staged, for reading. */
    public Table baseTable() {
        return new StagedTableOperations(handle, base, io()).asTable(table.name());
    }

    /** The metadata with what is staged so far, apart from Firn's own state. */
    public TableMetadata staged() {
        return staged.current();
    }

    public FileIO io() {
        return staged.io();
    }

    /** Counts the commits that have appended to this table or changed its state, this one included. */
    public long commitNumber() {
        return StateProperties.number(base, StateProperties.COMMIT) + 1;
    }

    /** The id that the next staged snapshot gets. */
    public long nextSnapshotId() {
        return staged.nextSnapshotId();
    }

    /** Stages a snapshot that adds these files, which the caller syncs. */
    public void append(List<DataFile> files) {
        AppendFiles append = table.newAppend();
        files.forEach(append::appendFile);
        stage(append);
    }

    /** Stages the snapshot of an operation on {@link #table}, as this commit's own. */
    public void stage(SnapshotUpdate<?> update) {
        update.scanManifestsWith(ThreadPools.SAME_THREAD);
        update.writeManifestsWith(ThreadPools.SAME_THREAD, 1);
        update.set(StateProperties.COMMIT_IN_SUMMARY, Long.toString(commitNumber()));
        update.commit();
        appended = true;
    }

    /** Stages a schema, keeping its field ids. */
    public void setSchema(Schema schema) {
        staged.commit(staged.current(), staged.current().updateSchema(schema));
    }

    /** Stages a schema in which these fields stand for others, by the ids of those, and so take their mapped names. */
    public void setSchema(Schema schema, Map<Integer, Types.NestedField> replacements) {
        setSchema(schema);
        replacements.forEach((oldId, field) -> replacedIds.put(oldId, field.fieldId()));
    }

    /** Stages the schema of {@code after}, and whatever its properties have that is not as in {@code before}. */
    public void follow(TableMetadata before, TableMetadata after) {
        if (!after.schema().sameSchema(staged().schema())) {
            setSchema(after.schema());
        }
        if (!after.properties().equals(before.properties())) {
            UpdateProperties update = table.updateProperties();
            before.properties().keySet().stream()
                    .filter(key -> !after.properties().containsKey(key))
                    .forEach(update::remove);
            after.properties().forEach((key, value) -> {
                if (!value.equals(before.properties().get(key))) {
                    update.set(key, value);
                }
            });
            update.commit();
        }
    }

    /** Stages a schema without making it current, so that no other column can get one of its field ids. */
    public void reserveFieldIds(Schema schema) {
        staged.commit(
                staged.current(),
                TableMetadata.buildFrom(staged.current()).addSchema(schema).build());
    }

    /** Stages a value for {@link StateProperties#number}. */
    public void setState(String key, long number) {
        put(key, Long.toString(number));
    }

    /** Stages a value for {@link StateProperties#list}. */
    public void setState(String key, List<?> values) {
        if (values.isEmpty()) {
            remove(key);
        } else {
            put(key, StateProperties.toJson(values));
        }
    }

    /** A new file in the metadata folder, for state to point to. */
    OutputFile newSideFile(String name) {
        return io().newOutputFile(staged.metadataFileLocation(name));
    }

    /** Deletes a side file once this attempt is committed. */
    void deleteAfterCommit(String sideFile) {
        // The property that named this location may have been copied from another table, whose files must not be
        // deleted.
        String name = sideFile.substring(sideFile.lastIndexOf('/') + 1);
        if (name.startsWith(StateProperties.SIDE_FILE_PREFIX) && sideFile.equals(staged.metadataFileLocation(name))) {
            replacedFiles.add(sideFile);
        }
    }

    List<String> replacedFiles() {
        return replacedFiles;
    }

    boolean isEmpty() {
        return !staged.hasChanges() && updated.isEmpty() && removed.isEmpty();
    }

    /** The metadata to swap in. Every change of schema passes here, however it was staged. */
    TableMetadata finish(CommitMarker marker) {
        if (staged.current().schemas().size() > base.schemas().size()) {
            MetadataSize.requireRoomForSchemas(table.name(), staged.current(), MemoryPlan.heapBytes());
        }
        // A REST catalog detects a conflict only by the branch's head, never by a property. So each change of state
        // adds a snapshot, even an empty one.
        if (!appended && !(updated.isEmpty() && removed.isEmpty())) {
            append(List.of());
        }
        if (appended) {
            setState(StateProperties.COMMIT, commitNumber());
            setState(StateProperties.VERSION, StateProperties.NEWEST_VERSION);
            marker.pruneOthers(this);
            OBSOLETE_STATE.forEach(this::remove);
        }
        put(marker.key(), marker.value());
        NameMappings.updated(base, staged.current(), replacedIds)
                .ifPresent(mapping -> updated.put(TableProperties.DEFAULT_NAME_MAPPING, mapping));
        return staged.staged().setProperties(updated).removeProperties(removed).build();
    }

    void put(String key, String value) {
        removed.remove(FirnTableProperties.STATE_PREFIX + key);
        if (value.equals(base.properties().get(FirnTableProperties.STATE_PREFIX + key))) {
            updated.remove(FirnTableProperties.STATE_PREFIX + key);
        } else {
            updated.put(FirnTableProperties.STATE_PREFIX + key, value);
        }
    }

    void remove(String key) {
        updated.remove(FirnTableProperties.STATE_PREFIX + key);
        if (base.properties().containsKey(FirnTableProperties.STATE_PREFIX + key)) {
            removed.add(FirnTableProperties.STATE_PREFIX + key);
        }
    }
}
