package dev.firn.source.kafka;

import dev.firn.ingest.batch.Outcome;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.source.driver.Destination;
import dev.firn.source.driver.Source;
import dev.firn.source.driver.TableDestination;
import dev.firn.table.dedup.SourceId;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.jspecify.annotations.Nullable;

/**
 * This replica's partitions of one topic, as a source. The table alone says where to read: to resume, the consumer seeks to
 * the table's offsets, and whatever it had polled before is dropped and read again.
 */
final class TopicSource implements Source<OffsetCheck> {
    /** What lasts from one seek until the source is suspended. */
    private record Reading(BatchAccumulator accumulator, Destination destination) {}

    private final RouteContext context;
    private final TopicAdmin admin;
    private final TopicAssignment assignment;
    private final Map<String, SourceId> sourcesRead;
    private final TableName table;
    private final MemoryBudget budget;
    private final TopicBatches batches;
    private final OffsetLoader offsets;
    private final KnownGaps gaps = new KnownGaps();
    // The tables beside the route's own that route-by has fed. The router adds to them from other threads.
    private final Set<TableName> fedTables = ConcurrentHashMap.newKeySet();

    private @Nullable Reading reading;
    private @Nullable Integer unansweredPartition;
    // Set once a routed topic has had a tombstone. From then on message keys are kept, as any table may need them.
    private boolean routesTombstones;

    /**
     * @param sourcesRead the topics that the consumer has fetched from, by name
     * @param budget this source's view of the budget, which its router shares
     */
    TopicSource(
            RouteContext context,
            TopicAdmin admin,
            TopicAssignment assignment,
            Map<String, SourceId> sourcesRead,
            OffsetLoader offsets,
            MemoryBudget budget) {
        this.context = context;
        this.admin = admin;
        this.assignment = assignment;
        this.sourcesRead = sourcesRead;
        this.offsets = offsets;
        this.budget = budget;
        this.table = context.route().tableOf(assignment.topic());
        this.batches = new TopicBatches(context, assignment.topic(), table);
    }

    @Override
    public CompletableFuture<OffsetCheck> locate() {
        return offsets.loadTable();
    }

    @Override
    public Optional<String> explainDelay() {
        return offsets.isLoadingLog()
                ? Optional.empty()
                : Optional.of("Cannot read the table's offsets, as the catalog does not answer");
    }

    /** Throws {@link TopicReplacedException} if the topic is not the one that the consumer has read. */
    @Override
    public Resumed resume(OffsetCheck loaded) {
        offsets.saw(committed());
        OffsetCheck check = offsets.accept(loaded);
        SourceId source = check.log().source();
        if (!sourcesRead.computeIfAbsent(assignment.topic(), name -> source).equals(source)) {
            throw new TopicReplacedException(assignment.topic());
        }
        unansweredPartition = check.unanswered().orElse(null);
        Optional<String> reasonToStop = check.reasonToStop(gaps, context.route().routeBy());
        boolean mayRead = reasonToStop.isEmpty() && !check.isTablePaused();
        if (mayRead && reading != null && check.offsets().equals(committed())) {
            return new Resumed.Unmoved();
        }
        offsets.expect(Map.of());
        batches.restartAt(check.offsets());
        fedTables.addAll(check.routedTables());
        if (reasonToStop.isPresent()) {
            return new Resumed.Blocked(reasonToStop.get());
        }
        return mayRead ? seek(check) : new Resumed.Paused(table);
    }

    /** Throws {@link TopicReplacedException} if the records may come from another topic of the same name. */
    @Override
    public Polled poll(int maxMessages) {
        if (reading == null || reading.accumulator().hasEndedAtGap()) {
            return Polled.None.UNTIL_RESUMED;
        }
        SealedRecords records = reading.accumulator().sealIfDue();
        if (records == null || !records.checked().isDone()) {
            return Polled.None.YET;
        }
        Throwable failure = Futures.failureOf(records.checked());
        if (failure instanceof TopicReplacedException replaced) {
            throw replaced;
        }
        return failure == null
                ? new Polled.Ready(batches.next(records, maxMessages, reading.destination()))
                : new Polled.Failed(Outcome.of(failure));
    }

    @Override
    public void suspend() {
        reading = null;
    }

    @Override
    public boolean isCaughtUp() {
        return offsets.lag(committed()).equals(OptionalLong.of(0));
    }

    @Override
    public Optional<String> warning() {
        return Optional.ofNullable(unansweredPartition)
                .map("Cannot find where partition %d ends, as its leader does not answer"::formatted);
    }

    /**
     * Takes what the consumer has polled of one partition, which ends before {@code end}.
     *
     * @return false if the topic must be read again from the table's offsets, this time with its message keys
     */
    boolean add(int partition, List<ConsumerRecord<ByteBuffer, ByteBuffer>> records, OffsetAndMetadata end) {
        if (context.route().routeBy() != null
                && !routesTombstones
                && records.stream().anyMatch(record -> record.value() == null)) {
            routesTombstones = true;
            return false;
        }
        if (reading != null) {
            reading.accumulator().add(partition, records, end);
        }
        return true;
    }

    /** Takes note of where the log ends, and of how it is compacted. */
    void sawLog(TopicAdmin.LogOffsets log) {
        if (reading != null) {
            reading.accumulator().sawLog(log);
        }
    }

    KnownGaps gaps() {
        return gaps;
    }

    /** The table's offsets, as far as this replica knows. */
    Map<Integer, Long> committed() {
        return batches.committed();
    }

    /** The size of the records that are polled and not submitted. */
    long heldBytes() {
        return reading == null ? 0 : reading.accumulator().heldBytes();
    }

    /** Whether the consumer should fetch more of this topic. */
    boolean wantsRecords() {
        return reading != null && reading.accumulator().hasRoom();
    }

    private Resumed seek(OffsetCheck check) {
        Map<Integer, ReadPosition> starts = check.positions();
        for (int partition : assignment.numbers()) {
            if (!starts.containsKey(partition)) {
                return new Resumed.Unavailable(
                        "Cannot find where partition %d begins, as its leader does not answer".formatted(partition));
            }
        }
        gaps.clear();
        assignment.seek(starts);
        offsets.expect(committed());
        reading = new Reading(
                new BatchAccumulator(
                        context, admin, check, check.isUpsertTable() || routesTombstones, committed(), gaps),
                newDestination(check.log().source()));
        return new Resumed.Rewound(reading.destination());
    }

    /** A router remembers what it has sent to each table, so every seek needs a new one. */
    private Destination newDestination(SourceId source) {
        return context.route()
                .routeRule()
                .<Destination>map(rule -> context.routers().forOffsets(rule, budget, table, source, fedTables))
                .orElseGet(() -> new TableDestination(context.ingest(), table));
    }
}
