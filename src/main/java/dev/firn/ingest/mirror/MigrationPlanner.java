package dev.firn.ingest.mirror;

import dev.firn.ingest.mirror.ColumnMigration.Direction;
import dev.firn.record.debezium.SchemaChange;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.debezium.SourceColumn;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.debezium.SourceSchema;
import dev.firn.record.debezium.SourceTable;
import dev.firn.record.debezium.SourceTable.Decision;
import dev.firn.record.debezium.SourceTable.History;
import dev.firn.record.debezium.SourceTable.Phase;
import dev.firn.runtime.text.Excerpts;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Compares a batch's schemas and keys, in the order sent, with what a mirror knows of its source. It does no I/O. A run is a
 * series of events with one schema. Partitions are read at different speeds, so an event that is older than the table's
 * present schema is a late one, and never counts as a new change of the source.
 */
final class MigrationPlanner {
    /**
     * What to commit before the batch, or the rest of it, is planned again.
     *
     * @param runsDone how many of the batch's runs need nothing more after that
     */
    record Plan(SourceTable source, MirrorEdits edits, int runsDone, MigrationStop stop) {}

    private final MirrorMetadata table;
    private SourceTable source;
    private MirrorEdits edits = new MirrorEdits();
    private MigrationStop stop;

    MigrationPlanner(MirrorMetadata table) {
        this.table = table;
        this.source = table.mirror.source();
        this.stop = new MigrationStop(table.name, source.since());
    }

    /**
     * Plans as far as the first change of the table's columns or key.
     *
     * @throws BatchRejectedException if the table's owner must decide first
     */
    Plan plan(List<SchemaRun> runs, int runsDone) {
        int next = Math.max(runsDone, runsFollowedBefore(runs));
        while (next < runs.size() && source.phase() != Phase.REWRITING && follow(runs.get(next))) {
            next++;
        }
        return new Plan(source, edits, next, stop);
    }

    /** Where to continue in a batch whose events have no positions, when it is sent again after a stop or a rewrite. */
    private int runsFollowedBefore(List<SchemaRun> runs) {
        return source.phase() == Phase.RESTARTING || !source.since().namesContent()
                ? 0
                : IntStream.range(0, runs.size())
                        .filter(run -> runs.get(run).first().equals(source.since())
                                && runs.get(run)
                                        .schema()
                                        .fingerprint()
                                        .equals(source.schema().fingerprint()))
                        .findFirst()
                        .orElse(0);
    }

    /** Returns false if the table must be edited before the run is looked at again. */
    private boolean follow(SchemaRun run) {
        stop = new MigrationStop(table.name, run.first().precedes(source.since()) ? source.since() : run.first());
        if (source.phase() == Phase.RESTARTING) {
            if (run.schema().columns().isEmpty() && !source.schema().columns().isEmpty()) {
                // Events without columns are deletes. The table is empty, so wait for an event that shows the new
                // schema.
                return true;
            }
            restart(run);
        }
        if (table.mirror.checksColumns() && !run.schema().columns().isEmpty()) {
            // A run may begin with late events and go on with new ones.
            for (SourcePosition position : List.of(run.first(), run.last())) {
                if (edits.isEmpty()) {
                    followColumns(run.schema(), position);
                }
            }
        }
        if (edits.isEmpty() && source.phase() != Phase.REWRITING) {
            followKey(run);
        }
        return edits.isEmpty() && source.phase() != Phase.REWRITING;
    }

    private void followColumns(SourceSchema sent, SourcePosition position) {
        SourceSchema newest = source.schema();
        boolean isFormer = source.history().formerSchemas().contains(sent.fingerprint());
        if (sent.fingerprint().equals(newest.fingerprint()) || (isFormer && position.tiesWith(source.since()))) {
            return;
        }
        if (newest.columns().isEmpty() && !table.hasRows()) {
            source = source.with(sent, position, History.startingAt(position, List.of()));
        } else if (!position.precedes(source.since())) {
            SourceSchema earlier = newest.columns().isEmpty() ? table.impliedSchema(sent) : newest;
            History history = migrate(earlier, sent, Direction.FORWARD, position);
            source = source.with(sent, position, history);
        } else {
            if (!isFormer) {
                History history = migrate(sent, newest, Direction.LATE, position);
                source = source.with(newest, source.since(), history);
            }
            requireNoGap(sent, position);
        }
    }

    /** Stops if a late event shows that a column was dropped and added again. The table then mixes two columns' values. */
    private void requireNoGap(SourceSchema late, SourcePosition position) {
        History history = source.history();
        List<String> back = SchemaChange.between(late, source.schema(), history.renamesOf(late)).added().stream()
                .map(SourceColumn::foldedName)
                .filter(name -> table.stores(name) && history.hadBefore(name, position))
                .toList();
        if (!back.isEmpty()) {
            throw stop.ofGap(back);
        }
    }

    private History migrate(SourceSchema earlier, SourceSchema later, Direction direction, SourcePosition position) {
        String id = SourceSchema.fingerprintOf(earlier.fingerprint() + ">" + later.fingerprint());
        Decision decision = take(id);
        ColumnMigration migration = new ColumnMigration(table, earlier, later, position, source, direction, decision);
        String unknown = migration.unknownName();
        if (unknown != null || (decision == null && !migration.doubts.isEmpty())) {
            ColumnMigration undecided = new ColumnMigration(table, earlier, later, position, source, direction, null);
            if (unknown != null) {
                undecided.doubts.add(
                        0, "the request for it names %s, which has no part in it".formatted(Excerpts.of(unknown)));
            }
            throw stop.ofColumns(id, undecided);
        }
        edits = migration.edits;
        History history = migration.history();
        if (!edits.conversions().isEmpty()
                || !history.values().equals(source.history().values())) {
            source = source.with(Phase.REWRITING);
        }
        return history;
    }

    private void followKey(SchemaRun run) {
        Set<String> key = table.mirror.key();
        if (!table.takesKeyFrom(run)) {
            List<String> lost = lostKeyColumns(run);
            if (!lost.isEmpty()) {
                throw stop.ofLostKey(lost);
            }
            return;
        }
        if (run.key().equals(key)) {
            requireOrder(run);
            return;
        }
        boolean isLate = run.first().precedes(source.since());
        if (isLate || (table.hasRows() && run.key().stream().anyMatch(name -> table.column(name) == null))) {
            throw stop.ofUnusableKey(key, run.key());
        }
        String id = SourceSchema.fingerprintOf(new TreeSet<>(key) + ">" + new TreeSet<>(run.key()));
        if (take(id) == null) {
            throw stop.ofKey(id, key, run.key());
        }
        source = source.with(source.schema(), run.first(), source.history());
        // Without rows, the table may lack the key's columns, which the messages then give their types.
        edits.setKey(
                table.hasRows()
                        ? run.key().stream().map(table.rules::columnNameOf).toList()
                        : List.of());
        key.stream()
                .filter(name -> !run.key().contains(name))
                .map(table.rules::columnNameOf)
                .forEach(edits::makeOptional);
    }

    /** Stops at a late event whose key has since changed type. That moved the key to another partition, so order is lost. */
    private void requireOrder(SchemaRun run) {
        if (run.first().partition() != source.since().partition() && run.first().precedes(source.since())) {
            List<String> retyped = SchemaChange.between(run.schema(), source.schema(), Map.of()).retyped().stream()
                    .map(column -> column.after().foldedName())
                    .filter(run.key()::contains)
                    .toList();
            if (!retyped.isEmpty()) {
                throw stop.ofLostOrder(retyped);
            }
        }
    }

    /** The columns of the table's key that the source has dropped, and that the message key does not give either. */
    private List<String> lostKeyColumns(SchemaRun run) {
        return table.mirror.key().stream()
                .filter(name ->
                        source.history().gone().contains(name) && !run.key().contains(name))
                .toList();
    }

    private void restart(SchemaRun run) {
        if (!table.hasRows()) {
            edits = new RestartEdits(table, source, run).plan();
            List<String> lostKey = SchemaChange.between(source.schema(), run.schema(), Map.of()).removed().stream()
                    .map(SourceColumn::foldedName)
                    .filter(name -> table.mirror.key().contains(name) && !table.takesKeyFrom(run))
                    .toList();
            source = source.with(run.schema(), run.first(), History.startingAt(run.first(), lostKey));
        }
        source = source.with(Phase.FOLLOWING);
    }

    /** Returns the owner's decision on a change, and removes it from the open ones. */
    private @Nullable Decision take(String id) {
        Decision decision = source.decisions().stream()
                .filter(open -> open.id().equals(id))
                .findFirst()
                .orElse(null);
        source = source.without(id);
        return decision;
    }
}
