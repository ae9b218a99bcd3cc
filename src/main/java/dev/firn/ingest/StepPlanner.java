package dev.firn.ingest;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.batch.TablePausedException;
import dev.firn.ingest.declaration.ColumnWidener;
import dev.firn.ingest.declaration.DatabaseMirrors;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.ingest.mirror.SourceKeys;
import dev.firn.ingest.writer.PendingWrite.Purpose;
import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.schema.MismatchMode;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.record.column.TargetTable;
import dev.firn.table.dedup.Progress;
import dev.firn.table.status.IngestPause;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;

/**
 * Decides a batch's next {@link Step} from the batch and its table's metadata. It decodes the batch, but does no I/O and
 * changes no table, so it may be asked about metadata that is out of date. A body that cannot be decoded throws.
 */
final class StepPlanner {
    private final TableDdl ddl;
    private final Optional<ColumnWidener> widener;

    StepPlanner(TableDdl ddl, Optional<ColumnWidener> widener) {
        this.ddl = ddl;
        this.widener = widener;
    }

    Step plan(PendingBatch batch, TableMetadata table) {
        SourceBatch source = batch.source();
        if (IngestPause.isSet(table.properties()) && !source.origin().isReplay()) {
            return new Step.Reject(new TablePausedException(source.table()));
        }
        Optional<BatchRejectedException> refusal = source.origin().feedsMirror()
                ? Optional.empty()
                : DatabaseMirrors.refusalOfRecords(source.table(), table);
        if (refusal.isPresent()) {
            return new Step.Reject(refusal.get());
        }
        try {
            source.origin().messageKeyColumn().ifPresent(column -> requireMasked(column, source.table(), table));
            Optional<TableDefinition> declared = batch.missingKey(table).or(() -> missingColumns(source, table));
            if (declared.isPresent()) {
                return new Step.Alter(declared.get());
            }
        } catch (BatchRejectedException e) {
            return new Step.Reject(e);
        }
        return planForRecords(batch, table);
    }

    /** @throws RuntimeException if records may not create the table */
    Step planForMissingTable(PendingBatch batch) {
        SourceBatch source = batch.source();
        TableName name = source.table();
        if (!source.progress().stream().allMatch(Progress::isFromStart)) {
            return new Step.Reject(new BatchRejectedException(
                    BatchRejectedException.Cause.TABLE_GONE,
                    "Cannot append to %s, which was dropped or renamed".formatted(name)));
        }
        SourceKeys keys = new SourceKeys(source);
        if (!ddl.hasKeyedTemplate(name)) {
            keys.requireCreatable();
        }
        ddl.requireAutoCreatable(name);
        if (!source.origin().columns().isEmpty() || keys.comeWithMessages()) {
            // The source's columns come first, and must have their types before any record is decoded.
            return new Step.Create(null);
        }
        DecodedBatch rows = batch.decode(Purpose.STORE, ddl.newTarget(name));
        if (rows.isRejected()) {
            return new Step.Reject(rows.rejection());
        }
        return rows.hasNoRecords() && source.progress().isEmpty() ? new Step.Skip() : new Step.Create(rows);
    }

    private Step planForRecords(PendingBatch batch, TableMetadata table) {
        String name = batch.source().table().toString();
        DecodedBatch rows = batch.decode(Purpose.STORE, TargetTable.of(name, table));
        if (!batch.migrations().areFollowedBy(table, rows.sourceSchemas())) {
            return new Step.Migrate(rows.sourceSchemas());
        }
        if (rows.isRejected()) {
            return new Step.RejectRecords(rows.rejection());
        }
        Map<Integer, Type> wider = batch.findings().mayWiden() ? worthWidening(rows, table) : Map.of();
        if (wider.isEmpty() && rows.rows().schema().sameSchema(table.schema())) {
            return new Step.Ready(rows);
        }
        if (rows.isForUpsertTable() && !batch.findings().passedTrial() && (rows.mayBeRefused() || !wider.isEmpty())) {
            // A record that waits for a wider column is tried out as a good one, which it is on a table that adapts.
            return new Step.TryOut(TargetTable.of(name, wider.isEmpty() ? table : adapting(table)));
        }
        // Widening comes first, as the batch may then need no column for rescued values.
        return wider.isEmpty() ? new Step.Evolve(rows) : new Step.Widen(wider);
    }

    /** A message's key is that of its row. */
    private static void requireMasked(String column, TableName name, TableMetadata table) {
        if (!table.properties().containsKey(FirnTableProperties.HASH)) {
            return;
        }
        FieldRules rules = new FieldRules(table.properties());
        if (!rules.masks(column)
                && table.schema().identifierFieldNames().stream().anyMatch(rules::hashesPath)) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.UNMASKED,
                    "Cannot store %s in %s, as it would show the key that the table hashes: add it to %s"
                            .formatted(column, name, FirnTableProperties.IGNORE_FIELDS));
        }
    }

    private static Optional<TableDefinition> missingColumns(SourceBatch source, TableMetadata table) {
        if (source.origin().columns().isEmpty()) {
            return Optional.empty();
        }
        FieldRules rules = new FieldRules(table.properties());
        List<ColumnDefinition> missing = source.origin().columns().stream()
                .flatMap(column -> transformed(column, rules).stream())
                .filter(column -> table.schema().caseInsensitiveFindField(column.name()) == null)
                .toList();
        return missing.isEmpty() ? Optional.empty() : Optional.of(TableDefinition.of(missing));
    }

    private static Optional<ColumnDefinition> transformed(ColumnDefinition column, FieldRules rules) {
        String name = Objects.requireNonNull(column.name());
        FieldRules.Fate fate = rules.fateOf(name);
        return fate.isIgnored()
                ? Optional.empty()
                : Optional.of(new ColumnDefinition(
                        rules.columnNameOf(name),
                        fate.isHashed() ? "string" : column.type(),
                        null,
                        null,
                        null,
                        null,
                        null));
    }

    private Map<Integer, Type> worthWidening(DecodedBatch rows, TableMetadata table) {
        if (rows.wantedTypes().isEmpty() || widener.isEmpty()) {
            return Map.of();
        }
        Map<Integer, Type> types = new HashMap<>(rows.wantedTypes());
        types.keySet().removeIf(id -> !widener.get().mayWiden(table, id));
        return types;
    }

    private static TableMetadata adapting(TableMetadata table) {
        return TableMetadata.buildFrom(table)
                .setProperties(Map.of(FirnTableProperties.ON_MISMATCH, MismatchMode.ADAPT.name()))
                .build();
    }
}
