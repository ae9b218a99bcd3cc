package dev.firn.maintenance.schedule;

import dev.firn.model.table.TableName;
import dev.firn.table.journal.FailureStore;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatus;
import dev.firn.table.status.TableStatuses;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.stream.Collectors;

/** Shows in this replica's statuses why other replicas' tables are failing, and tells them about its own. For one thread. */
final class FailureRelay {
    private final TableHolders holders;
    private final TableStatuses statuses;
    private final Map<FailureStore.Failure, TableStatuses.Watch> shown = new HashMap<>();

    FailureRelay(TableHolders holders, TableStatuses statuses) {
        this.holders = holders;
        this.statuses = statuses;
    }

    void exchange() {
        // First, so that a replica does not report as its own what the table's last holder has said.
        showOnly(List.copyOf(shown.keySet()));
        if (holders.hasPeers()) {
            SortedMap<TableName, TableStatus> failing = statuses.troubled();
            failing.entrySet()
                    .removeIf(table ->
                            !holders.holds(table.getKey()) || table.getValue().state() != TableStatus.State.FAILING);
            holders.failures().ifPresent(store -> showOnly(store.exchange(failing)));
        }
    }

    private void showOnly(List<FailureStore.Failure> failures) {
        Set<FailureStore.Failure> current = failures.stream()
                .filter(failure -> holders.holderOf(failure.table()).equals(Optional.of(failure.replica())))
                .collect(Collectors.toSet());
        current.forEach(failure -> shown.computeIfAbsent(failure, this::show));
        shown.forEach((failure, watch) -> {
            if (!current.contains(failure)) {
                watch.close();
            }
        });
        shown.keySet().retainAll(current);
    }

    private TableStatuses.Watch show(FailureStore.Failure failure) {
        return statuses.blocked(
                failure.table(),
                new Activity("On replica " + failure.replica()),
                failure.reason(),
                Instant.ofEpochMilli(failure.sinceMillis()));
    }
}
