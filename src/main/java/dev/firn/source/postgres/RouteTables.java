package dev.firn.source.postgres;

import dev.firn.model.table.TableName;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.RouteReport;
import dev.firn.source.RouteStatus;
import dev.firn.source.postgres.FedSource.Role;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.iceberg.TableMetadata;
import org.slf4j.LoggerFactory;

/** Which source table feeds which of a route's tables, and their statuses. It outlasts connections, and one thread uses it. */
final class RouteTables {
    private final PostgresContext context;
    private final RouteHealthIndicator health;
    private final Map<TableName, FedSource> fed = new TreeMap<>();
    private final Map<TableName, RouteStatus> statuses = new HashMap<>();
    // Of the source tables that would feed a table which another feeds already.
    private final Map<String, RouteStatus> clashes = new HashMap<>();

    RouteTables(PostgresContext context, RouteHealthIndicator health) {
        this.context = context;
        this.health = health;
    }

    /** Finds the tables that the route has fed, also if their sources are gone, and returns their states. */
    List<MirrorState> load() {
        Map<TableName, MirrorState> states = new HashMap<>();
        for (TableName name : context.tables().list()) {
            Optional<TableMetadata> table = context.route().mayFeed(name) ? read(name) : Optional.empty();
            table.flatMap(MirrorState::of)
                    .filter(state -> state.route().equals(context.route().id()))
                    .ifPresent(state -> {
                        TableLayout layout =
                                MirrorState.layoutOf(table.orElseThrow()).orElseThrow();
                        boolean isMirror = context.route()
                                .mirrorOf(layout.schema(), layout.name())
                                .equals(name);
                        fed.putIfAbsent(
                                name,
                                new FedSource(
                                        name,
                                        isMirror ? Role.MIRROR : Role.CHANGES,
                                        state.oid(),
                                        state.source(),
                                        null));
                        statusOf(Objects.requireNonNull(fed.get(name)));
                        states.put(name, state);
                    });
        }
        return List.copyOf(states.values());
    }

    /** All of the route's tables, now that the source has these. Of two that want one table, the one that has it keeps it. */
    List<FedSource> assign(List<CatalogTable> sources) {
        List<FedSource> wanted = new ArrayList<>();
        for (CatalogTable source : sources) {
            TableName mirror = context.route()
                    .mirrorOf(source.layout().schema(), source.layout().name());
            wanted.add(FedSource.of(mirror, Role.MIRROR, source));
            if (context.route().changes()) {
                wanted.add(FedSource.of(
                        new TableName(mirror.namespace(), mirror.table() + PostgresRoute.CHANGES_SUFFIX),
                        Role.CHANGES,
                        source));
            }
        }
        wanted.sort(Comparator.comparing(each -> !isFeeding(each)));
        Map<TableName, FedSource> winners = new HashMap<>();
        Set<String> losers = new HashSet<>();
        for (FedSource each : wanted) {
            FedSource winner = winners.putIfAbsent(each.table(), each);
            if (winner != null && losers.add(each.label())) {
                showClash(each, winner);
            }
        }
        Set.copyOf(clashes.keySet()).stream()
                .filter(label -> !losers.contains(label))
                .forEach(label -> Objects.requireNonNull(clashes.remove(label)).close());
        fed.replaceAll((name, before) -> before.withoutSource());
        fed.putAll(winners);
        return List.copyOf(fed.values());
    }

    RouteStatus statusOf(FedSource table) {
        return statuses.computeIfAbsent(
                table.table(), name -> health.open(PostgresRoute.SOURCE, table.label(), name.toString()));
    }

    Collection<RouteStatus> statuses() {
        return statuses.values();
    }

    void forget(FedSource table) {
        fed.remove(table.table());
        Optional.ofNullable(statuses.remove(table.table())).ifPresent(RouteStatus::close);
    }

    /** Shows the tables as the replica that reads the slot has last recorded them. */
    void showAsStandby(List<FedSource> tables, SlotLedger ledger) {
        for (FedSource table : tables) {
            Optional<RouteReport.State> state = ledger.stateOf(table.table());
            CatalogTable source = table.source();
            if (state.isEmpty() && source == null) {
                forget(table);
                continue;
            }
            RouteStatus status = statusOf(table);
            String elsewhere = "Another replica reads this route. Its log and its /v1/routes give the reason";
            switch (state.orElse(RouteReport.State.COPYING)) {
                case COPYING -> status.copying(elsewhere);
                case PAUSED -> status.paused(elsewhere);
                case STOPPED ->
                    status.stopped(
                            source == null
                                    ? table.goneReason()
                                    : Optional.ofNullable(source.obstacle())
                                            .map(CatalogTable.Obstacle::reason)
                                            .orElse(elsewhere));
                case STARTING -> {}
                case RUNNING -> status.running();
            }
            status.warn(source == null ? null : source.warning().orElse(null));
        }
    }

    /** A table that cannot be read must not hold up the others. If it has a source, its follower reports the cause. */
    private Optional<TableMetadata> read(TableName name) {
        try {
            return context.tables().refresh(name);
        } catch (RuntimeException e) {
            LoggerFactory.getLogger(RouteTables.class).debug("Cannot read {}", name, e);
            return Optional.empty();
        }
    }

    private boolean isFeeding(FedSource wanted) {
        FedSource known = fed.get(wanted.table());
        return known != null && known.oid() == wanted.oid() && known.role() == wanted.role();
    }

    private void showClash(FedSource loser, FedSource winner) {
        clashes.computeIfAbsent(
                        loser.label(),
                        label -> health.open(
                                PostgresRoute.SOURCE, label, loser.table().toString()))
                .stopped(
                        "Cannot mirror %s, as %s feeds %s already: put {schema} and {table} in the route's table, or leave one of them out"
                                .formatted(loser.label(), winner.label(), loser.table()));
    }
}
