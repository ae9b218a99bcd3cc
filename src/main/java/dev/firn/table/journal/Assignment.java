package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Which replica holds which table. A table stays where it is unless it must move, as its new holder has to build the key index.
 *
 * @param version changes with each change of the holders in the database
 * @param replicas those whose leases have not ended
 * @param holders may name replicas that are no longer alive
 */
record Assignment(String version, Set<String> replicas, Map<TableName, String> holders) {
    static final Assignment EMPTY = new Assignment("", Set.of(), Map.of());

    Optional<String> holderOf(TableName table) {
        return Optional.ofNullable(holders.get(table.parent())).filter(replicas::contains);
    }

    /**
     * The holders once all these tables and the new ones are with live replicas, whose counts differ by at most one. Of replicas
     * with equal counts, {@code preferred} gets a table first.
     */
    Map<TableName, String> balanced(Collection<TableName> newTables, String preferred) {
        if (replicas.isEmpty()) {
            return holders;
        }
        Map<String, Deque<TableName>> tablesOf = new TreeMap<>();
        replicas.forEach(replica -> tablesOf.put(replica, new ArrayDeque<>()));
        Deque<TableName> unheld = new ArrayDeque<>();
        Stream.concat(holders.keySet().stream(), newTables.stream().map(TableName::parent))
                .distinct()
                .forEach(table ->
                        holderOf(table).map(tablesOf::get).orElse(unheld).add(table));

        Comparator<Map.Entry<String, Deque<TableName>>> byLoad = Comparator.comparingInt(
                replica -> 2 * replica.getValue().size() - (replica.getKey().equals(preferred) ? 1 : 0));
        while (true) {
            Deque<TableName> fewest =
                    Collections.min(tablesOf.entrySet(), byLoad).getValue();
            Deque<TableName> most = Collections.max(tablesOf.entrySet(), byLoad).getValue();
            if (unheld.isEmpty() && most.size() - fewest.size() <= 1) {
                break;
            }
            fewest.add((unheld.isEmpty() ? most : unheld).remove());
        }
        Map<TableName, String> balanced = new HashMap<>();
        tablesOf.forEach((replica, tables) -> tables.forEach(table -> balanced.put(table, replica)));
        return balanced;
    }
}
