package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import java.util.Collection;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;

/**
 * Says which replica commits and maintains each table. A table's dead letters have the same holder. This only saves work: two
 * replicas may both believe that they hold a table, and the swap in the catalog then decides. Thread-safe.
 */
public interface TableHolders {
    /** This replica's name. Each start has a new one. */
    String replica();

    /** Whether other replicas were alive at the last poll. It does no I/O. */
    boolean hasPeers();

    /** Whether this replica's lease had not ended at the last poll. It does no I/O. */
    boolean isAlive(String replica);

    /** The replicas that were alive at the last poll. It does no I/O. */
    Collection<String> replicas();

    /** The table's holder at the last poll, if it had a live one. It does no I/O. */
    Optional<String> holderOf(TableName table);

    default boolean holds(TableName table) {
        return holderOf(table).filter(replica()::equals).isPresent();
    }

    /** Whether a live replica other than this one holds the table. */
    default boolean isHeldElsewhere(TableName table) {
        return holderOf(table).filter(holder -> !holder.equals(replica())).isPresent();
    }

    /** Gives a holder to each of these tables that has none. It does no I/O if all have one. A name that cannot be stored gets none. */
    void assign(Collection<TableName> tables);

    /** Takes tables that no longer exist out of the count by which tables are spread. */
    void forgetAllBut(Collection<TableName> existing);

    /** Tells the listener of each table that this replica no longer holds. It must not block. */
    void onRelease(Consumer<TableName> listener);

    /** Renews this replica's lease, learns of other replicas' changes, and moves tables if a replica has come or gone. */
    void poll();

    /** Gives this replica's tables to the others, for good. */
    void leave();

    /** Where the replicas hand each other work, if they have such a place. */
    default Optional<JobStore> jobs() {
        return Optional.empty();
    }

    /** Where the replicas tell each other which of their tables are failing, if they have such a place. */
    default Optional<FailureStore> failures() {
        return Optional.empty();
    }

    /** In Kubernetes it begins with the pod's name. */
    static String newReplicaName() {
        return Objects.requireNonNullElse(System.getenv("HOSTNAME"), "firn") + "-"
                + UUID.randomUUID().toString().substring(0, 8);
    }
}
