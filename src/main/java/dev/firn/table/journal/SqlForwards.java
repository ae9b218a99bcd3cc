package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.catalog.SqlDatabase;
import dev.firn.table.journal.ForwardStore.Listed;
import dev.firn.table.journal.ForwardStore.RequestId;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** {@link Forwards} through the journal's database. One query finds both the requests for this replica and its replies. */
public final class SqlForwards implements Forwards, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(SqlForwards.class);
    private static final Duration BUSY_POLL = Duration.ofMillis(20);
    private static final Duration IDLE_POLL = Duration.ofMillis(200);
    private static final Duration BUSY_FOR = Duration.ofSeconds(2);
    private static final Duration CLEAN_UP = Duration.ofMinutes(1);
    // Longer than a lease, so that a dead holder has a successor by then.
    private static final Duration MAX_UNTAKEN = Duration.ofSeconds(15);

    /** Blocks until a future is done. Tests that have only one thread do the other replicas' work meanwhile. */
    public interface Waiter {
        void await(CompletableFuture<?> done) throws InterruptedException, ExecutionException;
    }

    /** A request of this replica. {@code isOver} completes once waiting longer is of no use. */
    private record Sent(String holder, long sentNanos, CompletableFuture<Boolean> isOver) {}

    private final ForwardStore store;
    private final TableHolders holders;
    private final Ticker ticker;
    private final Waiter waiter;
    private final ScheduledExecutorService timer = ThreadPools.journalTimer();
    // This replica's requests from before their inserts, and those of them whose rows are known to exist.
    private final Set<RequestId> sending = ConcurrentHashMap.newKeySet();
    private final Map<RequestId, Sent> sent = new ConcurrentHashMap<>();
    // The requests that this replica has taken, until their replies are in the database.
    private final Map<RequestId, CompletableFuture<byte[]>> taken = new ConcurrentHashMap<>();
    private volatile @Nullable Handler handler;
    // This object's lock guards these.
    private long polledNanos;
    private long busyNanos;
    private long cleanedNanos;

    SqlForwards(SqlDatabase database, TableHolders holders, Ticker ticker, Waiter waiter) {
        this.store = new ForwardStore(database);
        this.holders = holders;
        this.ticker = ticker;
        this.waiter = waiter;
        this.cleanedNanos = ticker.nanos();
        this.polledNanos = cleanedNanos;
        this.busyNanos = cleanedNanos;
    }

    /** From now on this replica polls while it has peers, and more often while requests come or go. */
    @SuppressWarnings("FutureReturnValueIgnored") // Closing ends the timer.
    public SqlForwards start() {
        timer.scheduleWithFixedDelay(this::pollIfDue, 0, BUSY_POLL.toNanos(), TimeUnit.NANOSECONDS);
        return this;
    }

    @Override
    public Optional<byte[]> send(TableName table, byte[] request) {
        String holder = holders.holderOf(table).orElse(null);
        if (holder == null || holder.equals(holders.replica())) {
            return Optional.empty();
        }
        RequestId id = new RequestId(holders.replica(), table, UUID.randomUUID().toString());
        sending.add(id);
        try {
            store.insert(id, holder, request);
            return awaitReply(id, holder);
        } finally {
            sending.remove(id);
        }
    }

    @Override
    public void serve(Handler requests) {
        handler = requests;
    }

    @Override
    public void stopServing(Duration timeout) {
        synchronized (this) {
            handler = null;
        }
        CompletableFuture.allOf(taken.values().toArray(CompletableFuture[]::new))
                .completeOnTimeout(null, timeout.toNanos(), TimeUnit.NANOSECONDS)
                .join();
        poll();
    }

    /** One poll, which never throws. Only an object that was not started needs this call. */
    public synchronized void poll() {
        polledNanos = ticker.nanos();
        try {
            sendReplies();
            Map<RequestId, Sent> awaited = Map.copyOf(sent);
            Map<RequestId, Listed> listed = new LinkedHashMap<>();
            store.list(holders.replica()).forEach(row -> listed.put(row.id(), row));
            awaited.forEach((id, request) -> endIfOver(request, listed.get(id)));
            for (RequestId id : listed.keySet()) {
                if (!id.sender().equals(holders.replica())) {
                    take(id);
                } else if (!sending.contains(id)) {
                    // Its sender has given up without being able to delete it.
                    store.withdraw(id);
                }
            }
            if (ticker.hasElapsed(cleanedNanos, CLEAN_UP)) {
                cleanedNanos = ticker.nanos();
                store.deleteThoseOfDeadSenders(CLEAN_UP);
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.debug("Cannot poll for other replicas' requests. The journal's own poll reports the cause", e);
        }
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }

    private Optional<byte[]> awaitReply(RequestId id, String holder) {
        Optional<ForwardStore.Withdrawn> end;
        try {
            Sent waiting = new Sent(holder, ticker.nanos(), new CompletableFuture<>());
            sent.put(id, waiting);
            waiter.await(waiting.isOver());
            end = store.withdraw(id);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CommitStateUnknownException(e);
        } catch (RuntimeException | ExecutionException e) {
            throw new CommitStateUnknownException(e);
        } finally {
            sent.remove(id);
        }
        if (end.isEmpty() || (end.get().isTaken() && end.get().reply() == null)) {
            throw new CommitStateUnknownException(new IOException(
                    "Cannot confirm a commit to %s, as its holder has stopped answering".formatted(id.table())));
        }
        return Optional.ofNullable(end.get().reply());
    }

    private synchronized void pollIfDue() {
        if (!sent.isEmpty() || !taken.isEmpty()) {
            busyNanos = ticker.nanos();
        }
        if (!ticker.hasElapsed(busyNanos, BUSY_FOR)
                || ticker.hasElapsed(polledNanos, holders.hasPeers() ? IDLE_POLL : CLEAN_UP)) {
            poll();
        }
    }

    private void endIfOver(Sent request, @Nullable Listed row) {
        if (row == null
                || row.hasReply()
                || !holders.isAlive(request.holder())
                || (!row.isTaken() && ticker.hasElapsed(request.sentNanos(), MAX_UNTAKEN))) {
            request.isOver().complete(true);
        }
    }

    private void take(RequestId id) {
        Handler serving = handler;
        if (serving != null && !taken.containsKey(id)) {
            store.take(id)
                    .ifPresent(request -> taken.put(id, serving.handle(id.table(), request, () -> store.exists(id))));
        }
    }

    private void sendReplies() {
        taken.forEach((id, reply) -> {
            if (reply.isDone()) {
                store.reply(id, reply.join());
                taken.remove(id);
            }
        });
    }
}
