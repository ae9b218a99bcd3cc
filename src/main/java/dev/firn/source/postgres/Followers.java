package dev.firn.source.postgres;

import dev.firn.model.table.TableName;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Hands the stream's changes to the followers of a route's tables, and bounds what they gather. */
final class Followers {
    private static final Duration MAX_BLOCKING = Duration.ofSeconds(30);

    final PostgresContext context;
    final FeedPlanner planner;
    final Copier copier;
    final GatheredChanges.Totals totals = new GatheredChanges.Totals();

    private final RouteTables tables;
    private final Map<TableName, Follower> byName = new LinkedHashMap<>();
    // Those that have had a change in the transaction which is being read.
    private final Set<Follower> touched = new HashSet<>();
    private Map<Long, List<Follower>> byOid = Map.of();
    private long readLsn;
    private long notFullNanos;

    Followers(PostgresContext context, FeedPlanner planner, Copier copier, RouteTables tables, long readLsn) {
        this.context = context;
        this.planner = planner;
        this.copier = copier;
        this.tables = tables;
        this.readLsn = readLsn;
        this.notFullNanos = context.ticker().nanos();
    }

    Collection<Follower> all() {
        return byName.values();
    }

    long readLsn() {
        return readLsn;
    }

    /** What the last look at the catalog has found for this source table, if it feeds a table. */
    Optional<CatalogTable> sourceWith(long oid) {
        return byOid.getOrDefault(oid, List.of()).stream()
                .flatMap(follower -> Stream.ofNullable(follower.fed().source()))
                .findFirst();
    }

    /** Takes in what the catalog says now. A table without a follower gets one, which begins with {@code coverage}. */
    void saw(List<FedSource> now, long endOfLog, Function<TableName, Coverage> coverage) {
        for (FedSource fed : now) {
            Follower known = byName.get(fed.table());
            if (known == null) {
                byName.put(
                        fed.table(),
                        new Follower(this, fed, coverage.apply(fed.table()), tables.statusOf(fed), endOfLog));
            } else {
                known.saw(fed, endOfLog);
            }
        }
        byOid = all().stream()
                .collect(Collectors.groupingBy(follower -> follower.fed().oid()));
    }

    void changed(SentChange change) throws SQLException {
        for (Follower follower : byOid.getOrDefault(change.relation().oid(), List.of())) {
            touched.add(follower);
            follower.take(change);
        }
        if (totals.openBytes >= context.gatheredBytes()) {
            all().forEach(follower -> follower.gathered.cut());
        }
    }

    void committed(long commitLsn, long endLsn) {
        touched.forEach(follower -> follower.gathered.committed(commitLsn, endLsn));
        touched.clear();
    }

    /** Whether the stream must wait until batches have been submitted. */
    boolean isFull() {
        return totals.bytes >= context.gatheredBytes();
    }

    void streamBeganAt(long lsn) {
        readLsn = lsn;
        all().forEach(follower -> follower.streamBeganAt(lsn));
    }

    /** Lets each follower do what it can without waiting. */
    void step(long streamLsn) {
        readLsn = streamLsn;
        for (Follower follower : List.copyOf(all())) {
            follower.streamReached(streamLsn);
            follower.driver.step();
            if (follower.hasLeft()) {
                byName.remove(follower.fed().table());
                tables.forget(follower.fed());
            }
        }
        if (!isFull()) {
            notFullNanos = context.ticker().nanos();
        } else if (context.ticker().hasElapsed(notFullNanos, MAX_BLOCKING)) {
            // A table whose commits hang must not hold up the others. It reads its changes again later.
            Collections.max(all(), Comparator.comparingLong(follower -> follower.gathered.bytes()))
                    .driver
                    .interrupt();
        }
    }

    /** The server may discard all that was committed before this. */
    long coveredLsn() {
        return all().stream()
                .mapToLong(follower -> follower.coverage.upTo().lsn())
                .reduce(readLsn, Math::min);
    }

    /** Where the stream must begin again, if a table waits for changes that it has passed. */
    OptionalLong rewindLsn() {
        return all().stream()
                .filter(Follower::isBehind)
                .mapToLong(follower -> follower.coverage.upTo().lsn())
                .min();
    }

    Map<String, SlotLedger.Entry> ledgerEntries() {
        return all().stream()
                .collect(Collectors.toMap(
                        follower -> SlotLedger.keyOf(follower.fed().table()),
                        follower -> new SlotLedger.Entry(
                                follower.coverage.floor().lsn(),
                                follower.coverage.floor().change(),
                                follower.state())));
    }

    /** Submits nothing more, and waits for the commits of what is in flight. */
    void drain() throws InterruptedException {
        all().forEach(follower -> follower.driver.interrupt());
        long startNanos = context.ticker().nanos();
        while (all().stream()
                                .filter(follower -> !follower.driver.collectOutcomes())
                                .toList()
                                .size()
                        > 0
                && !context.ticker().hasElapsed(startNanos, context.limits().drainTimeout())) {
            context.ticker().sleep(TimeUnit.MILLISECONDS.toNanos(10));
        }
    }
}
