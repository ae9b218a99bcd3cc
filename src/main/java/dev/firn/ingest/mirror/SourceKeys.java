package dev.firn.ingest.mirror;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.TableRows;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.Reservation;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/** Makes sure that a table has the key that a batch needs. Change events from Kafka give it their message keys' fields. */
public final class SourceKeys {

    private final SourceBatch source;
    private final MessageChanges changes;

    public SourceKeys(SourceBatch source) {
        this.source = source;
        this.changes = source.messages().changes();
    }

    private boolean suits(TableMetadata table) {
        return UpsertKey.isUpsertMode(table.properties()) ? !lacksMessageKeys() : !needsKey();
    }

    /** Whether the table's key, if it has one, comes from the messages. */
    public boolean comeWithMessages() {
        return changes.sourceMode().envelope() != ChangeMode.Envelope.NONE && changes.keys() != null;
    }

    /** Rejects a batch whose table must be declared first. */
    public void requireCreatable() {
        if (needsKey() && !comeWithMessages()) {
            throw keyMissing();
        }
    }

    /**
     * The change that the table needs before it takes the batch. The events of a source table without a key need none.
     *
     * @throws BatchRejectedException if it cannot take the batch
     */
    public Optional<TableDefinition> changeFor(TableMetadata table, BatchDecoder decoder, Reservation memory) {
        if (suits(table)) {
            return Optional.empty();
        }
        if (UpsertKey.isUpsertMode(table.properties())) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.MESSAGES_NEEDED,
                    "Cannot delete by tombstones that were read before %s had a key".formatted(source.table()));
        }
        requireCreatable();
        BitSet skipped = new BitSet();
        source.messages().rejections().keySet().forEach(skipped::set);
        return decoder.keyColumns(TargetTable.of(source.table().toString(), table), source, skipped, memory)
                .map(key -> withKey(table, key));
    }

    private TableDefinition withKey(TableMetadata table, List<ColumnDefinition> key) {
        // Giving existing rows a key may merge some of them, and only the table's owner may decide that.
        if (key.isEmpty() || !TableRows.areNone(table)) {
            throw keyMissing();
        }
        return new TableDefinition(
                key.stream()
                        .filter(column -> table.schema().caseInsensitiveFindField(column.name()) == null)
                        .toList(),
                null,
                null,
                key.stream().map(ColumnDefinition::name).toList(),
                null);
    }

    /** An empty batch needs no key. The base table of a routed topic gets many, which only move its offsets. */
    private boolean needsKey() {
        return source.size() > 0 && !changes.sourceMode().equals(ChangeMode.DEFAULT);
    }

    private boolean lacksMessageKeys() {
        return changes.keys() == null && source.messages().tombstones() > 0;
    }

    private BatchRejectedException keyMissing() {
        return new BatchRejectedException(
                BatchRejectedException.Cause.NO_KEY,
                "Cannot use %s on %s, which is not an upsert table: declare its \"key\" with PUT /v1/tables/%s"
                        .formatted(changes.sourceMode().label(), source.table(), source.table()));
    }
}
