package dev.firn.ingest.mirror;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.declaration.ColumnConversions;
import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.schema.OnDuplicates;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.table.TableName;
import dev.firn.model.table.TableRows;
import dev.firn.record.debezium.SchemaChange;
import dev.firn.record.debezium.SourceColumn;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.debezium.SourceTable;
import dev.firn.record.debezium.SourceTable.Decision;
import dev.firn.record.debezium.SourceTable.Phase;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.runtime.memory.Limits;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.conversion.ConversionRules;
import dev.firn.table.conversion.FilledColumn;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.upsert.KeyDeclaration;
import dev.firn.table.upsert.Truncation;
import dev.firn.table.upsert.UpsertService;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.springframework.stereotype.Component;

/** Commits the changes by which a mirror follows the migrations of its source table, and its owner's decisions on them. */
@Component
public final class SourceMigrations {
    private static final String STATE =
            FirnTableProperties.SOURCE_TABLE.substring(FirnTableProperties.STATE_PREFIX.length());

    private final OpenTables tables;
    private final UpsertService upserts;
    private final ColumnConversions conversions;
    private final SingleValues values;
    private final Limits limits;

    public SourceMigrations(
            OpenTables tables,
            UpsertService upserts,
            ColumnConversions conversions,
            BatchDecoder decoder,
            Limits limits) {
        this.tables = tables;
        this.upserts = upserts;
        this.conversions = conversions;
        this.values = new SingleValues(decoder);
        this.limits = limits;
    }

    /** Keeps the owner's answer to a stop. It is applied when the event that caused the stop comes again. */
    public void decide(TableName name, Decision decision) {
        tables.get(name).commit(attempt -> {
            setSource(attempt, SourceTable.of(attempt.base().properties()).with(decision));
            return true;
        });
    }

    /** Removes all rows, so that a new snapshot replaces them. Events that precede the position are passed over from now on. */
    public void restart(TableName name, SourcePosition from) {
        tables.get(name).commit(attempt -> {
            SourceTable source = SourceTable.of(attempt.base().properties());
            Truncation.stage(attempt);
            if (source.phase() == Phase.REWRITING) {
                PendingConversion.cancel(attempt);
            }
            setSource(attempt, source.restartedAt(from));
            return true;
        });
    }

    /**
     * Commits a plan, and returns false if the table has changed since it was made.
     *
     * @throws BatchRejectedException if the table cannot make its changes
     */
    boolean apply(MirrorMetadata table, MigrationPlanner.Plan plan) {
        AtomicBoolean applied = new AtomicBoolean();
        try (KeyDeclaration keys = new KeyDeclaration(upserts, tables.get(table.name))) {
            keys.commit(attempt -> {
                applied.set(isUnchanged(table, attempt.base()));
                if (applied.get()) {
                    stage(table.name, attempt, plan);
                    keys.stage(attempt, OnDuplicates.REFUSE);
                }
            });
        } catch (IncompatibleDeclarationException | InvalidDeclarationException e) {
            throw plan.stop().ofFailure(String.valueOf(e.getMessage()));
        }
        return applied.get();
    }

    /**
     * Continues the rewrite of a table's files that a migration has begun.
     *
     * @throws BatchRejectedException if the rewrite is too long to wait for, and continues in the background
     */
    void finishRewrite(MirrorMetadata table) {
        if (PendingConversion.of(table.metadata).isPresent()) {
            if (!conversions.finishIfSmall(table.name)) {
                throw new BatchRejectedException(
                        BatchRejectedException.Cause.MIGRATING,
                        "Cannot take changes for %s until its files are rewritten for a change of its source: GET /v1/tables/%s shows the conversion"
                                .formatted(table.name, table.name));
            }
            return;
        }
        SourceTable source = table.mirror.source();
        boolean isDone = lackingColumns(table, source).isEmpty();
        apply(
                table,
                new MigrationPlanner.Plan(
                        isDone ? source.with(Phase.FOLLOWING) : source,
                        new MirrorEdits(),
                        0,
                        new MigrationStop(table.name, source.since())));
    }

    private static boolean isUnchanged(MirrorMetadata plannedFor, TableMetadata table) {
        return SchemaRequirement.of(plannedFor.metadata, false).holdsFor(table)
                && TableRows.areNone(plannedFor.metadata) == TableRows.areNone(table);
    }

    private void stage(TableName name, CommitAttempt attempt, MigrationPlanner.Plan plan) {
        plan.edits().declarations().forEach(declaration -> declaration.applyTo(attempt.table(), limits));
        // The edits were applied as declarations, but the owner did not make them, so these columns stay inferred.
        InferredColumns.of(attempt.base().properties()).commitTo(attempt.table());
        if (!plan.edits().isEmpty()) {
            ConversionRules.begin(attempt, plan.edits().conversions(), false);
        }
        // A table has one conversion at a time. If this commit begins one, filling new columns waits until that is
        // done.
        if (plan.source().phase() == Phase.REWRITING
                && plan.edits().conversions().isEmpty()) {
            ConversionRules.addFilled(
                    attempt, lackingColumns(new MirrorMetadata(name, attempt.staged()), plan.source()));
        }
        setSource(attempt, plan.source());
    }

    /** The columns in which the source's earlier rows have a value, and that the table has yet to get. */
    private List<FilledColumn> lackingColumns(MirrorMetadata table, SourceTable source) {
        Map<String, SourceColumn> columns = SchemaChange.byName(source.schema());
        List<FilledColumn> lacking = new ArrayList<>();
        source.history().values().forEach((name, json) -> {
            SourceColumn column = columns.get(name);
            if (column != null && table.column(name) == null && table.stores(name)) {
                Type type = column.icebergType();
                if (type == null) {
                    throw new IncompatibleDeclarationException(
                            "Cannot fill column %s, as it is nested or the events have no schema: accept the change without that"
                                    .formatted(column.name()));
                }
                boolean isHashed = table.rules.fateOf(name).isHashed();
                Type stored = isHashed ? Types.StringType.get() : type;
                lacking.add(FilledColumn.of(
                        table.rules.columnNameOf(column.name()),
                        stored,
                        values.read(table.name, column.name(), stored, json, isHashed)));
            }
        });
        return lacking;
    }

    private static void setSource(CommitAttempt attempt, SourceTable source) {
        attempt.setState(STATE, List.of(source));
    }
}
