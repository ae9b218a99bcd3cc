package dev.firn.queue.kafka;

import dev.firn.concurrent.Backoff;
import dev.firn.concurrent.Futures;
import dev.firn.dedup.OffsetRange;
import dev.firn.dedup.SourceId;
import dev.firn.ingest.BatchRejectedException;
import dev.firn.memory.BudgetFullException;
import dev.firn.queue.RouteStatus;
import dev.firn.table.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * This replica's partitions of one topic, on their way to their table. The table alone says where to read. Whatever
 * goes wrong is mended one way: end the flow, let the deliveries in flight settle, survey the table, and seek there.
 * Only the polling thread calls a feed, and no call waits.
 */
final class TopicReader implements AutoCloseable {
    private final RouteContext context;
    private final TopicAdmin cluster;
    private final TopicAssignment partitions;
    private final Map<String, SourceId> sourcesRead;
    private final TableName table;
    private final RouteStatus status;
    private final InFlightBatches outbox;
    private final Backoff backoff = new Backoff();
    private final Map<Integer, Long> refusedOffsets = new HashMap<>();
    private @Nullable BatchAccumulator flow;
    private @Nullable CompletableFuture<TopicAdmin.Log> looking;
    private @Nullable CompletableFuture<OffsetCheck> surveying;
    private TopicAdmin.@Nullable Log log;
    private long lookedNanos = System.nanoTime();
    private boolean stopped;
    private boolean failing;

    /** {@code sourcesRead} holds the topics that the consumer has fetched from, by name. */
    TopicReader(
            RouteContext context, TopicAdmin cluster, TopicAssignment partitions, Map<String, SourceId> sourcesRead) {
        this.context = context;
        this.cluster = cluster;
        this.partitions = partitions;
        this.sourcesRead = sourcesRead;
        this.table = context.route().tableOf(partitions.topic());
        this.status = context.health().open(RouteContext.SOURCE, partitions.topic(), table.toString());
        this.outbox = new InFlightBatches(context, partitions.topic(), table);
    }

    TopicAssignment partitions() {
        return partitions;
    }

    void add(int partition, List<ConsumerRecord<byte[], byte[]>> records, long end) {
        if (flow != null) {
            flow.add(partition, records, end);
        }
    }

    /** The broker has no such offset. The next survey tells why. */
    void outOfRange(int partition, long offset) {
        refusedOffsets.put(partition, offset);
        backoff.failed();
        interrupt();
    }

    /** Drops the records that were not submitted. They are read again if the table still lacks them. */
    void interrupt() {
        flow = null;
        surveying = null;
    }

    long heldBytes() {
        return flow == null ? 0 : flow.heldBytes();
    }

    /** Whether something will soon be ready, other than records. */
    boolean isBusy() {
        return heldBytes() > 0 || (flow == null && !stopped);
    }

    /**
     * Does all that can be done without waiting.
     *
     * @param mayRead whether the route has room for more records
     * @throws TopicReplacedException if the topic is not the one that the consumer has read
     */
    void step(boolean mayRead) {
        settle();
        try {
            if (flow != null && !flow.step()) {
                interrupt();
            }
        } catch (CompletionException e) {
            fail(Futures.unwrap(e));
        }
        watch();
        partitions.fetch(mayRead && flow != null && flow.hasRoom());
    }

    /** Takes the outcomes that deliveries have, and returns whether all have one. */
    boolean settle() {
        boolean moved = false;
        while (outbox.canSettle()) {
            Throwable failure = outbox.settle();
            surveying = null;
            if (failure == null) {
                moved = true;
                failing = false;
                backoff.reset();
                status.running();
            } else if (flow != null) {
                fail(failure);
            }
        }
        if (moved) {
            publish();
        }
        if (flow == null && !outbox.isEmpty()) {
            outbox.flush();
        }
        return outbox.isEmpty();
    }

    Map<Integer, Long> committed() {
        return outbox.committed();
    }

    @Override
    public void close() {
        status.close();
    }

    private void fail(Throwable failure) {
        if (failure instanceof TopicReplacedException replaced) {
            throw replaced;
        }
        boolean routine = failure instanceof BudgetFullException
                || (failure instanceof BatchRejectedException refused
                        && refused.why() == BatchRejectedException.Cause.OFFSET_MISMATCH);
        if (!routine) {
            failing = true;
            status.failed(failure);
        }
        backoff.failed();
        interrupt();
    }

    /** Looks at the log for its lag, and at the table too unless deliveries in flight will meet its fence anyway. */
    private void watch() {
        if (looking != null && looking.isDone()) {
            log = looking.isCompletedExceptionally() ? log : looking.join();
            looking = null;
            publish();
        }
        if (!outbox.isEmpty()) {
            surveying = null;
        } else if (surveying != null && surveying.isDone()) {
            CompletableFuture<OffsetCheck> done = surveying;
            surveying = null;
            conclude(done);
        }
        boolean maySurvey = surveying == null && outbox.isEmpty();
        boolean mustSurvey = maySurvey && flow == null && !stopped && backoff.isOver();
        if (mustSurvey || (looking == null && context.intervalHasPassed(lookedNanos))) {
            lookedNanos = System.nanoTime();
            looking = cluster.log(partitions.topic(), partitions.all());
            if (maySurvey) {
                surveying = context.surveyor().survey(table, looking);
            } else if (surveying != null && !stopped) {
                status.paused("Cannot read the table's positions, as the catalog does not answer");
            }
        }
    }

    private void conclude(CompletableFuture<OffsetCheck> done) {
        Throwable failure = Futures.of(done);
        if (failure != null) {
            backoff.failed();
            if (!stopped) {
                status.failed(failure);
            }
            return;
        }
        OffsetCheck survey = done.join();
        log = survey.log();
        if (!sourcesRead
                .computeIfAbsent(partitions.topic(), name -> survey.log().source())
                .equals(log.source())) {
            throw new TopicReplacedException(partitions.topic());
        }
        Map<Integer, Long> offsets = survey.offsets(partitions.numbers());
        Optional<String> reasonToStop = survey.reasonToStop(table, partitions.numbers(), refusedOffsets);
        stopped = reasonToStop.isPresent();
        if (stopped || flow == null || !offsets.equals(outbox.committed())) {
            interrupt();
            outbox.restartAt(offsets);
            publish();
        }
        if (stopped) {
            status.stopped(reasonToStop.orElseThrow());
        } else if ((flow != null || begin(survey, offsets)) && (!failing || lag() == 0)) {
            status.running();
        }
    }

    private boolean begin(OffsetCheck survey, Map<Integer, Long> offsets) {
        Map<Integer, Long> starts = new HashMap<>();
        for (Map.Entry<Integer, Long> at : offsets.entrySet()) {
            Long start =
                    at.getValue() == OffsetRange.START ? survey.log().starts().get(at.getKey()) : at.getValue();
            if (start == null) {
                backoff.failed();
                status.paused(
                        "Cannot find where partition %d begins, as its leader does not answer".formatted(at.getKey()));
                return false;
            }
            starts.put(at.getKey(), start);
        }
        refusedOffsets.clear();
        partitions.seek(starts);
        flow = new BatchAccumulator(context, cluster, survey, starts, outbox);
        return true;
    }

    private void publish() {
        status.lag(lag());
        partitions.commitSoon(outbox.committed());
    }

    private long lag() {
        long lag = 0;
        if (log != null) {
            for (Map.Entry<Integer, Long> at : outbox.committed().entrySet()) {
                long from = Math.max(at.getValue(), log.starts().getOrDefault(at.getKey(), 0L));
                lag += Math.max(0, log.ends().getOrDefault(at.getKey(), from) - from);
            }
        }
        return lag;
    }
}
