package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** For a replica that has no PostgreSQL journal in which to meet others. It acts as the holder of every table. */
public record SoleHolder(String replica) implements TableHolders {
    public SoleHolder() {
        this(TableHolders.newReplicaName());
    }

    @Override
    public boolean hasPeers() {
        return false;
    }

    @Override
    public Collection<String> replicas() {
        return List.of(replica);
    }

    @Override
    public boolean isAlive(String other) {
        return replica.equals(other);
    }

    @Override
    public Optional<String> holderOf(TableName table) {
        return Optional.of(replica);
    }

    @Override
    public void assign(Collection<TableName> tables) {}

    @Override
    public void forgetAllBut(Collection<TableName> existing) {}

    @Override
    public void onRelease(Consumer<TableName> listener) {}

    @Override
    public void poll() {}

    @Override
    public void leave() {}
}
