package dev.firn.ingest.writer;

import dev.firn.ingest.batch.TableFaults;
import dev.firn.ingest.writer.ForwardReply.Kind;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.StoredPositions;
import dev.firn.table.dedup.ValidationResult;
import dev.firn.table.journal.Forwards;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hands the groups that other replicas forward to this one's writers, and answers with what their commits decide. */
final class ForwardReceiver implements Forwards.Handler {
    private static final Logger LOG = LoggerFactory.getLogger(ForwardReceiver.class);
    private static final Duration MEMORY_PAUSE = Duration.ofMillis(200);
    private static final int MIN_MEMORY_TRIES = 10;
    private static final int MAX_MEMORY_TRIES = 30;

    /**
     * Keeps a holder that has stalled from committing a group whose sender has given up. The sender deletes its request before it
     * sends anything else, so either this check fails, or the swap comes first.
     */
    private static final class Awaited implements Progress {
        private final BooleanSupplier isAwaited;
        private @Nullable StoredPositions askedFor;
        private boolean answer;

        Awaited(BooleanSupplier isAwaited) {
            this.isAwaited = isAwaited;
        }

        @Override
        public boolean isFromStart() {
            return false;
        }

        @Override
        public Optional<String> mismatch(StoredPositions positions) {
            if (!positions.equals(askedFor)) {
                answer = isAwaited.getAsBoolean();
                askedFor = positions;
            }
            return answer ? Optional.empty() : Optional.of("Cannot commit records whose sender no longer waits");
        }

        @Override
        public void advance(StoredPositions positions) {}
    }

    private final WriterService service;
    private final OpenTables tables;
    // A table's groups are read one after another. A dead sender's messages then come before their redelivery.
    private final Map<TableName, CompletableFuture<?>> lastReads = new ConcurrentHashMap<>();

    ForwardReceiver(WriterService service, OpenTables tables) {
        this.service = service;
        this.tables = tables;
    }

    @Override
    public CompletableFuture<byte[]> handle(TableName name, byte[] bytes, BooleanSupplier isAwaited) {
        CompletableFuture<ForwardReply> reply;
        try {
            ForwardRequest request = ForwardRequest.parse(bytes);
            reply = request.isFlush()
                    ? CompletableFuture.supplyAsync(() -> flush(name), service.executor())
                    : inOrder(name, () -> submit(name, request, new Awaited(isAwaited)));
        } catch (IOException | RuntimeException e) {
            reply = CompletableFuture.failedFuture(e);
        }
        return reply.exceptionally(failure -> ForwardReply.of(kindOf(name, failure)))
                .thenApply(ForwardReply::toBytes)
                .exceptionally(failure -> ForwardReply.of(Kind.UNKNOWN).toBytes());
    }

    private ForwardReply flush(TableName name) {
        OpenTable table = tables.get(name);
        table.refresh();
        return ForwardReply.of(service.writerOf(table).commitAcknowledgedForPeer() ? Kind.VALIDATED : Kind.MOVING);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // It only forgets a read that has ended.
    private CompletableFuture<ForwardReply> inOrder(TableName name, Supplier<CompletableFuture<ForwardReply>> read) {
        CompletableFuture<?> before = lastReads.getOrDefault(name, CompletableFuture.completedFuture(true));
        CompletableFuture<CompletableFuture<ForwardReply>> submitted =
                before.handleAsync((earlier, failure) -> read.get(), service.executor());
        lastReads.put(name, submitted);
        submitted.whenComplete((reply, failure) -> lastReads.remove(name, submitted));
        return submitted.thenCompose(reply -> reply);
    }

    /** The groups of many replicas may not fit in memory together. Later ones then wait for the commit of the earlier. */
    private CompletableFuture<ForwardReply> submit(TableName name, ForwardRequest request, Awaited awaited) {
        OpenTable table = tables.get(name);
        // Two replicas may each need the memory that the other's request holds. One must give up first, which frees the
        // other.
        int maxTries = ThreadLocalRandom.current().nextInt(MIN_MEMORY_TRIES, MAX_MEMORY_TRIES);
        for (int tries = 1; ; tries++) {
            Reservation memory = service.budget.reserve();
            try {
                return submit(table, read(table, request, awaited, memory), request.terms())
                        .whenComplete((reply, failure) -> memory.close());
            } catch (RuntimeException | Error e) {
                memory.close();
                if (!(e instanceof BudgetFullException) || tries == maxTries) {
                    throw e;
                }
            }
            service.flush(name);
            try {
                service.ticker.sleep(MEMORY_PAUSE.toNanos());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new RejectedExecutionException(e);
            }
        }
    }

    private CompletableFuture<ForwardReply> submit(
            OpenTable table, List<PendingWrite> writes, ForwardRequest.Terms terms) {
        writes.forEach(write -> service.requireAdmitted(table, write));
        TableWriter writer = service.writerOf(table);
        if (!writer.submitForPeer(writes, Duration.ofMillis(terms.graceMillis()))) {
            return CompletableFuture.completedFuture(ForwardReply.of(Kind.MOVING));
        }
        return PendingWrite.allEnded(writes).thenApply(ended -> {
            List<ValidationResult> results =
                    writes.stream().map(write -> write.result().join()).toList();
            if (results.stream().anyMatch(ValidationResult.Accepted.class::isInstance)) {
                TableFaults.batchStored(tables.statuses(), table.name());
            }
            return new ForwardReply(Kind.VALIDATED, results, writer.quietCommits());
        });
    }

    private static List<PendingWrite> read(
            OpenTable table, ForwardRequest request, Awaited awaited, Reservation memory) {
        String file = request.file();
        boolean mayLinger = request.terms().isPaid() || request.terms().graceMillis() > 0;
        try (DataInputStream in = file == null
                ? new DataInputStream(new ByteArrayInputStream(request.writes()))
                : StagedStreams.open(table.view(table.refresh()).io(), file)) {
            List<PendingWrite> writes = ForwardedWrites.read(in, table, awaited, mayLinger, memory);
            StagedStreams.requireEnd(in, String.valueOf(file));
            return writes;
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read another replica's records for " + table.name(), e);
        }
    }

    private static Kind kindOf(TableName name, Throwable thrown) {
        Throwable failure = Futures.unwrap(thrown);
        if (failure instanceof CommitStateUnknownException || failure instanceof Error) {
            return Kind.UNKNOWN;
        }
        if (failure instanceof BudgetFullException) {
            return Kind.NO_MEMORY;
        }
        LOG.info("Cannot commit to {} for another replica, which tries it itself: {}", name, Futures.describe(failure));
        return Kind.DECLINED;
    }
}
