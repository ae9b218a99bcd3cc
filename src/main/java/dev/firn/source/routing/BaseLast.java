package dev.firn.source.routing;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.Place;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.table.dedup.Progress;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/**
 * The order for a log, which stores each record exactly once. The log is read from the base's position, and that moves, with
 * the base's own records, only once every other table has committed its part. So a table that gets no records holds nothing
 * back. The other tables have positions of their own, by which the {@link RoutedLog} leaves out what is read again.
 *
 * <p>Every part takes its place in its table at once, after that table's last part, and fills it when it can. Once a part
 * fails, the later ones for its table and for the base fail too. The reader must then go back to the base's position with a
 * new router.
 */
final class BaseLast implements CommitOrder {
    private final RoutedLog log;
    private final IngestService ingest;
    private final NewTables newTables;
    private final Executor threads;
    // For each table beside the base that has had a part: completes once its position is read.
    private final Map<TableName, CompletableFuture<?>> loads = new HashMap<>();
    // Each table's last place, unless that is stored.
    private final Map<TableName, Place> lastPlaces = new ConcurrentHashMap<>();

    BaseLast(RoutedLog log, IngestService ingest, NewTables newTables, Executor threads) {
        this.log = log;
        this.ingest = ingest;
        this.newTables = newTables;
        this.threads = threads;
    }

    @Override
    public boolean allowsOverlap() {
        return true;
    }

    @Override
    public Set<TableName> fedTables() {
        Set<TableName> tables = new HashSet<>(log.fedTables());
        tables.addAll(loads.keySet());
        return tables;
    }

    @Override
    public CompletableFuture<PartOutcomes> store(
            SourceBatch batch, SortedMap<TableName, SourceBatch> parts, RoutedBatch routed) {
        TableName base = batch.table();
        log.advance(batch.progress());
        // The base does not linger, as its records have waited for the other tables' commits already.
        SourceBatch own = Objects.requireNonNullElseGet(
                        parts.remove(base), () -> batch.select(base, new int[0], Map.of()))
                .with(batch.progress(), Pace.PROMPT);

        PartOutcomes outcomes = new PartOutcomes();
        loadUnseen(parts.keySet());
        CompletableFuture<?> others = CompletableFuture.allOf(parts.values().stream()
                .map(part -> storeBesideBase(part, batch.progress(), routed, outcomes))
                .toArray(CompletableFuture[]::new));
        if (batch.mayReleaseMessages()
                && batch.messages().changes().keys() == null
                && parts.values().stream().allMatch(part -> part.messages().isReleased())) {
            // The other parts are rows by now, so only the base's messages need to stay in memory while they linger.
            routed.memory().shrinkTo(BatchSplitter.PART_BYTES + own.messages().detach());
        }

        Place place = nextPlace(base);
        // On another thread, as the one that ends the last commit has other batches to answer.
        return others.thenComposeAsync(ended -> storeInBase(place, own, routed, outcomes), threads)
                .whenComplete((ended, thrown) -> {
                    if (thrown != null) {
                        place.giveUp(Outcome.of(thrown));
                    }
                })
                .thenCompose(ended -> listFedTables(outcomes));
    }

    private void loadUnseen(Collection<TableName> tables) {
        List<TableName> unseen =
                tables.stream().filter(table -> !loads.containsKey(table)).toList();
        if (unseen.isEmpty()) {
            return;
        }
        CompletableFuture<?> checked = newTables.requireCreatable(unseen);
        Map<TableName, CompletableFuture<?>> started = new HashMap<>();
        unseen.forEach(table -> started.put(table, checked.thenRunAsync(() -> log.load(table), threads)));
        // One reading of the base serves them all. A table that cannot be loaded fails only its own parts.
        CompletableFuture<?> base = CompletableFuture.allOf(started.values().toArray(CompletableFuture[]::new))
                .handle((loaded, failure) -> true)
                .thenRunAsync(log::loadBase, threads);
        started.forEach((table, load) -> loads.put(table, load.thenCompose(loaded -> base)));
    }

    private CompletableFuture<?> storeBesideBase(
            SourceBatch part, List<? extends Progress> read, RoutedBatch routed, PartOutcomes outcomes) {
        TableName table = part.table();
        Supplier<Optional<SourceBatch>> remainder = log.remainder(part, read);
        Place place = nextPlace(table);
        return Objects.requireNonNull(loads.get(table))
                .thenApply(loaded -> remainder.get())
                .thenCompose(lacking -> lacking.isPresent() ? feed(place, lacking.get(), routed) : pass(place))
                .exceptionally(thrown -> giveUp(place, Outcome.of(thrown)))
                .thenAccept(outcome -> outcomes.add(table, outcome));
    }

    private CompletableFuture<Outcome> feed(Place place, SourceBatch part, RoutedBatch routed) {
        // The callback must not refer to the part, or its messages would stay in the heap until the commit.
        TableName table = part.table();
        return routed.fill(place, part).thenApply(outcome -> {
            if (outcome instanceof Outcome.Stored) {
                log.fed(table);
            }
            return outcome;
        });
    }

    private CompletableFuture<?> storeInBase(Place place, SourceBatch own, RoutedBatch routed, PartOutcomes outcomes) {
        if (outcomes.overall() instanceof Outcome.Failure failure) {
            return CompletableFuture.completedFuture(giveUp(place, failure));
        }
        TableName base = own.table();
        return routed.fill(place, log.remainderOfBase(own)).thenAccept(outcome -> outcomes.add(base, outcome));
    }

    /** Costs the base another commit only if a table is new to it. */
    private CompletableFuture<PartOutcomes> listFedTables(PartOutcomes outcomes) {
        return outcomes.hasFailure() || !log.hasUnlistedTables()
                ? CompletableFuture.completedFuture(outcomes)
                : CompletableFuture.runAsync(log::listFedTables, threads).thenApply(listed -> outcomes);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // This only lets go of a result that may list many columns.
    private Place nextPlace(TableName table) {
        Place place = ingest.takePlace(table, lastPlaces.get(table));
        lastPlaces.put(table, place);
        place.outcome().thenAccept(outcome -> {
            if (outcome instanceof Outcome.Stored) {
                lastPlaces.remove(table, place);
            }
        });
        return place;
    }

    private static CompletableFuture<Outcome> pass(Place place) {
        place.pass();
        return place.outcome();
    }

    private static Outcome giveUp(Place place, Outcome.Failure failure) {
        place.giveUp(failure);
        return failure;
    }
}
