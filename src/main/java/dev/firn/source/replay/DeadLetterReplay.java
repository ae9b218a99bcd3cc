package dev.firn.source.replay;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.declaration.DatabaseMirrors;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.source.driver.SourceDriver;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.driver.SourceStatus;
import dev.firn.source.driver.TableDestination;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.deadletter.DeadLetterReader;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.springframework.stereotype.Component;

/**
 * Tries a table's dead letters again, on the caller's thread. Their ids are committed as a topic's offsets are, so each letter
 * lands once, however often a replay is repeated, cut short or run on several replicas. A letter that is still bad is listed
 * anew, in place of the old one.
 */
@Component
public final class DeadLetterReplay {
    // A replay ends before it could be idle, so it needs no periodic check of its position.
    private static final Duration CHECK_INTERVAL = Duration.ofDays(1);
    private static final long IDLE_NANOS = Duration.ofMillis(1).toNanos();

    /**
     * How many records a replay took, and how many are still bad. Of those that it took, some may have lost to a newer change,
     * been deletes, or had a value rescued. Those that the table's transform has filtered out count apart.
     */
    public record ReplayResult(
            long accepted,
            long rejected,
            @JsonInclude(JsonInclude.Include.NON_DEFAULT) long superseded,
            @JsonInclude(JsonInclude.Include.NON_DEFAULT) long deleted,
            @JsonInclude(JsonInclude.Include.NON_DEFAULT) long rescued,
            @JsonInclude(JsonInclude.Include.NON_DEFAULT) long filtered) {
        public ReplayResult(long accepted, long rejected, long superseded) {
            this(accepted, rejected, superseded, 0, 0, 0);
        }

        ReplayResult plus(IngestResult page) {
            return new ReplayResult(
                    accepted + page.accepted(),
                    rejected + page.rejected(),
                    superseded + page.superseded(),
                    deleted + page.deleted(),
                    rescued + page.rescued(),
                    filtered + page.filtered());
        }
    }

    private final OpenTables tables;
    private final DeadLetterQueue deadLetterQueue;
    private final IngestService ingest;
    private final SourceLimits limits;
    private final Duration commitTimeout;
    private final Clock clock;
    private final List<ReplayResolver> resolvers;

    public DeadLetterReplay(
            OpenTables tables,
            DeadLetterQueue deadLetterQueue,
            IngestService ingest,
            MemoryBudget budget,
            CommitSettings settings,
            Clock clock,
            List<ReplayResolver> resolvers) {
        this.tables = tables;
        this.deadLetterQueue = deadLetterQueue;
        this.ingest = ingest;
        this.limits = new SourceLimits(budget, settings, Ticker.SYSTEM);
        this.commitTimeout = settings.timeout();
        this.clock = clock;
        this.resolvers = resolvers;
    }

    /** Replays the letters that are listed now. After an exception, some of them may have been replayed. */
    public ReplayResult run(TableName table) {
        deadLetterQueue.deliver(table.requireWritable());
        Optional<BatchRejectedException> refusal =
                DatabaseMirrors.refusalOfRecords(table, tables.get(table).refresh());
        if (refusal.isPresent()) {
            throw refusal.get();
        }
        ReplaySource source = new ReplaySource(
                () -> DeadLetterReader.open(tables, deadLetterQueue, table),
                new TableDestination(ingest, table),
                resolvers,
                clock);
        SourceDriver<Long> driver = new SourceDriver<>(source, limits, SourceStatus.UNWATCHED, CHECK_INTERVAL);
        try {
            while (!source.isCaughtUp()) {
                driver.step();
                driver.oldestOutcome().ifPresentOrElse(this::await, () -> LockSupport.parkNanos(IDLE_NANOS));
            }
        } catch (BudgetFullException e) {
            // This becomes a 429, which promises that nothing was stored.
            throw source.hasAdvanced() ? interrupted(table, e) : e;
        } catch (BatchRejectedException e) {
            throw interrupted(table, e);
        }
        try {
            source.deleteReplayed();
        } catch (BudgetFullException e) {
            throw interrupted(table, e);
        }
        return source.result();
    }

    /** The driver takes the outcome, which is a failure if the time has run out. */
    private void await(CompletableFuture<Outcome> outcome) {
        outcome.orTimeout(commitTimeout.toNanos(), TimeUnit.NANOSECONDS)
                .exceptionally(Outcome::of)
                .join();
    }

    private static CommitFailedException interrupted(TableName table, RuntimeException cause) {
        return new CommitFailedException(cause, "Cannot finish the replay for %s: run it again to go on", table);
    }
}
