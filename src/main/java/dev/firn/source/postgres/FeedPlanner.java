package dev.firn.source.postgres;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.TableName;
import dev.firn.model.table.TableRows;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.source.postgres.CatalogTable.Obstacle;
import dev.firn.table.deadletter.DeadLetterReader;
import dev.firn.table.status.IngestPause;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;

/** Reads one of a route's tables, and decides its {@link Plan}. It waits for I/O, and any thread may call it. */
record FeedPlanner(PostgresContext context, String epoch, SourceConnection control) {
    /**
     * What the route knows of a table.
     *
     * @param floor the table has missed changes if it stands before this
     * @param coveredUpTo if it does not, it lacks no change before this
     * @param outdated by the generation of the table's state, why the stream cannot bring it up to date
     * @param isDrained whether the table has all changes of a source table that is gone
     */
    record Situation(
            FedSource fed,
            LogPosition floor,
            LogPosition coveredUpTo,
            Map<String, String> outdated,
            boolean isDrained) {}

    /** Whether a copy that was planned for this generation may replace the table's rows. */
    static boolean mayReplace(TableMetadata table, String generation) {
        return MirrorState.of(table)
                .map(state -> state.generation().equals(generation))
                .orElseGet(() -> generation.isEmpty() && TableRows.areNone(table));
    }

    Plan plan(Situation situation) {
        FedSource fed = situation.fed();
        Optional<TableMetadata> table = context.tables().refresh(fed.table());
        Optional<MirrorState> state = table.flatMap(MirrorState::of);
        boolean isOurs = state.filter(
                        known -> known.route().equals(context.route().id()))
                .isPresent();
        CatalogTable source = fed.source();
        if (source == null) {
            return isOurs ? planWithoutSource(situation, table.orElseThrow()) : new Plan.Leave();
        }
        Optional<Obstacle> obstacle = Optional.ofNullable(source.obstacle())
                .or(() -> isOurs ? Optional.empty() : whyNotTake(fed.table(), table))
                .or(() -> whyUnmasked(source.layout()));
        if (obstacle.isPresent()) {
            return new Plan.Stop(obstacle.get());
        } else if (table.filter(known -> IngestPause.isSet(known.properties())).isPresent()) {
            return new Plan.Pause();
        }
        Optional<String> gap =
                state.isEmpty() ? Optional.of("This is the first copy") : gap(situation, table.orElseThrow());
        return switch (fed.role()) {
            case MIRROR ->
                gap.isPresent()
                        ? new Plan.Copy(
                                gap.get(), state.map(MirrorState::generation).orElse(""))
                        : planMirror(fed.table(), table.orElseThrow(), source);
            case CHANGES ->
                new ChangeLog(context, epoch, fed.table(), source.layout())
                        .adjustment(table, gap.isPresent(), situation.coveredUpTo())
                        .<Plan>map(Plan.Adjust::new)
                        .orElseGet(() -> follow(fed, table.orElseThrow(), source.layout()));
        };
    }

    private Plan planWithoutSource(Situation situation, TableMetadata table) {
        FedSource fed = situation.fed();
        if (!situation.isDrained() && gap(situation, table).isEmpty()) {
            return follow(fed, table, MirrorState.layoutOf(table).orElseThrow());
        }
        return fed.role() == FedSource.Role.MIRROR
                ? new Plan.Stop(new Obstacle(fed.goneReason(), false))
                : new Plan.Leave();
    }

    private Plan planMirror(TableName name, TableMetadata table, CatalogTable source) {
        MirrorState state = MirrorState.of(table).orElseThrow();
        TableLayout stored = MirrorState.layoutOf(table).orElseThrow();
        TableLayout layout = source.layout();
        Optional<String> ofMirror = MirrorSchema.whyCopy(table);
        if (ofMirror.isEmpty() && stored.equals(layout)) {
            return follow(FedSource.of(name, FedSource.Role.MIRROR, source), table, layout);
        }
        Optional<String> whyCopy =
                ofMirror.or(() -> stored.whyCopy(source)).or(() -> whyCopyForNames(table, stored, layout));
        if (whyCopy.isPresent()) {
            return new Plan.Copy(whyCopy.get(), state.generation());
        }
        return ifEmpty(stored.partitionsAddedIn(layout))
                .<Plan>map(empty -> new Plan.Adjust(() -> alter(name, state, layout, empty)))
                .orElseGet(() -> new Plan.Copy("A partition was added that has rows", state.generation()));
    }

    private Plan follow(FedSource fed, TableMetadata table, TableLayout layout) {
        MirrorState state = MirrorState.of(table).orElseThrow();
        DeadLetterReader letters = DeadLetterReader.of(context.tables(), context.deadLetters(), fed.table(), table);
        return fed.role() == FedSource.Role.MIRROR
                ? new Plan.Follow(
                        state,
                        new MirrorEncoder(layout, MirrorState.emptyPartitionsOf(table)),
                        Math.max(letters.lastId() - MirrorState.lastLetterBeforeCopy(table), 0))
                : new Plan.Follow(state, new ChangeLogEncoder(control, state, layout), letters.waiting());
    }

    /** A masked column that the source has renamed would be stored unmasked, in the mirror and in its table of changes. */
    private Optional<Obstacle> whyUnmasked(TableLayout layout) {
        TableName name = context.route().mirrorOf(layout.schema(), layout.name());
        Optional<TableMetadata> mirror = context.tables()
                .refresh(name)
                .filter(table -> MirrorState.of(table)
                        .filter(state -> !state.route().isEmpty())
                        .isPresent());
        FieldRules rules = new FieldRules(mirror.map(TableMetadata::properties).orElse(Map.of()));
        return mirror.flatMap(MirrorState::layoutOf).stream()
                .flatMap(stored -> stored.renamesIn(layout).entrySet().stream())
                .filter(rename -> rules.masks(rename.getKey()) && !rules.masks(rename.getValue()))
                .findFirst()
                .map(rename -> new Obstacle(
                        "Cannot go on with %s, as its masked column %s is now called %s: mask that name too, or store its values with POST /v1/tables/%s/resync"
                                .formatted(layout.label(), rename.getKey(), rename.getValue(), name),
                        false));
    }

    /** Why the changes that the table lacks are not all to be had from the stream. */
    private Optional<String> gap(Situation situation, TableMetadata table) {
        MirrorState state = MirrorState.of(table).orElseThrow();
        if (state.route().isEmpty()) {
            return Optional.of("A resync was requested");
        } else if (!state.epoch().equals(epoch)) {
            return Optional.of("The slot was lost or moved, or the server was restored or replaced");
        } else if (state.isRolledBack(table)) {
            return Optional.of("The mirror was rolled back");
        } else if (state.position().isBefore(situation.floor())) {
            return Optional.of("The mirror may have missed changes, as it was stopped or set back");
        }
        return Optional.ofNullable(situation.outdated().get(state.generation()));
    }

    private Optional<Obstacle> whyNotTake(TableName name, Optional<TableMetadata> table) {
        if (table.isEmpty()) {
            try {
                context.ddl().requireAutoCreatable(List.of(name));
                return Optional.empty();
            } catch (TableName.InvalidException | NoSuchTableException | BatchRejectedException e) {
                return Optional.of(new Obstacle(Futures.describe(e), false));
            }
        }
        boolean isFree = MirrorState.of(table.get())
                .map(state -> state.route().isEmpty())
                .orElseGet(() -> TableRows.areNone(table.get()));
        return isFree
                ? Optional.empty()
                : Optional.of(new Obstacle(
                        "Cannot feed %s, which has rows from elsewhere: give the route another table, or let it replace them with POST /v1/tables/%1$s/resync"
                                .formatted(name),
                        false));
    }

    /** Properties that go by names, such as ignored fields, may treat a column otherwise once it has another. */
    private static Optional<String> whyCopyForNames(TableMetadata table, TableLayout stored, TableLayout layout) {
        boolean isRenamed =
                !layout.mirrorNames().subList(0, stored.columns().size()).equals(stored.mirrorNames());
        return isRenamed && !FieldRules.propertiesIn(table.properties()).isEmpty()
                ? Optional.of("A column was renamed, and the mirror treats some by their names")
                : Optional.empty();
    }

    /** The stream does not send the rows that a table had when it became a partition. */
    private Optional<List<MirrorState.EmptyPartition>> ifEmpty(List<Long> added) {
        if (added.isEmpty()) {
            return Optional.of(List.of());
        }
        try (SourceConnection source = SourceConnection.open(context.route())) {
            boolean areEmpty = SourceCatalog.areEmpty(source, added);
            // Read after the check, so that every row that was gone by then has an earlier position.
            long lsn = source.endOfLog();
            return areEmpty
                    ? Optional.of(added.stream()
                            .map(oid -> new MirrorState.EmptyPartition(oid, lsn))
                            .toList())
                    : Optional.empty();
        } catch (SQLException e) {
            throw new IllegalStateException("Cannot look at a new partition: " + SourceConnection.describe(e), e);
        }
    }

    private void alter(
            TableName name, MirrorState planned, TableLayout layout, List<MirrorState.EmptyPartition> empty) {
        context.tables().get(name).commit(attempt -> {
            TableMetadata base = attempt.base();
            MirrorState.of(base)
                    .filter(state -> state.generation().equals(planned.generation()) && !state.isRolledBack(base))
                    .ifPresent(state -> {
                        attempt.follow(base, MirrorSchema.inPlace(base, layout));
                        MirrorState.begin(state.route(), epoch, layout, state.position(), false)
                                .stage(attempt);
                        MirrorState.stageLayout(attempt, layout);
                        state.stageEmptyPartitions(attempt, empty);
                    });
            return true;
        });
    }
}
