package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Carries requests from any replica to a table's holder, and the replies back. A request is carried out at most once. */
public interface Forwards {
    /** For a replica that has no peers to reach. */
    Forwards NONE = new Forwards() {
        @Override
        public Optional<byte[]> send(TableName table, byte[] request) {
            return Optional.empty();
        }

        @Override
        public void serve(Handler handler) {}

        @Override
        public void stopServing(Duration timeout) {}
    };

    /** Carries out other replicas' requests. */
    interface Handler {
        /**
         * Must not block, and the result must not fail. A table's requests come in the order in which they were sent.
         *
         * @param isAwaited asks the database whether the sender still waits. Once that is false, it may have sent other requests
         */
        CompletableFuture<byte[]> handle(TableName table, byte[] request, BooleanSupplier isAwaited);
    }

    /**
     * Waits for the holder's reply. A replica may have one request for each table at a time.
     *
     * @return nothing if no holder has taken the request, or ever will
     * @throws CommitStateUnknownException if the holder may have carried it out
     */
    Optional<byte[]> send(TableName table, byte[] request);

    void serve(Handler handler);

    /** Takes no more requests, and waits until those that it has taken are answered. */
    void stopServing(Duration timeout);
}
