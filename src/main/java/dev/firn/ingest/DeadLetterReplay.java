package dev.firn.ingest;

import dev.firn.commit.CommitSettings;
import dev.firn.commit.TableRegistry;
import dev.firn.deadletter.DeadLetter;
import dev.firn.deadletter.DeadLetterQueue;
import dev.firn.deadletter.DeadLetterReader;
import dev.firn.dedup.SourceId;
import dev.firn.memory.BudgetFullException;
import dev.firn.memory.MemoryBudget;
import dev.firn.memory.Reservation;
import dev.firn.memory.TooLargeException;
import dev.firn.table.TableName;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.springframework.stereotype.Component;

/**
 * Tries a table's dead letters again. They pass the same fence as a queue's records, so each lands once however often
 * a replay is repeated, cut short or run on several replicas. One that is still bad is listed anew, in place of the old.
 */
@Component
public final class DeadLetterReplay {
    private static final int PAGE_LETTERS = 20_000;

    /** How many records a replay stored, and how many are still bad. */
    public record ReplayResult(long accepted, long rejected) {}

    private final TableRegistry tables;
    private final DeadLetterQueue deadLetterQueue;
    private final IngestService ingest;
    private final MemoryBudget budget;
    private final CommitSettings settings;

    public DeadLetterReplay(
            TableRegistry tables,
            DeadLetterQueue deadLetterQueue,
            IngestService ingest,
            MemoryBudget budget,
            CommitSettings settings) {
        this.tables = tables;
        this.deadLetterQueue = deadLetterQueue;
        this.ingest = ingest;
        this.budget = budget;
        this.settings = settings;
    }

    /** Replays the letters that are listed now. After an exception, some of them may have been replayed. */
    public ReplayResult run(TableName table) {
        Optional<DeadLetterReader> opened = DeadLetterReader.open(tables, deadLetterQueue, table.requireWritable());
        if (opened.isEmpty()) {
            return new ReplayResult(0, 0);
        }
        DeadLetterReader log = opened.get();
        long accepted = 0;
        long rejected = 0;
        long after = log.replayedThrough();
        long pageLetters = PAGE_LETTERS;
        while (after < log.lastId()) {
            DeadLetterReader.Page page = log.read(after, Math.min(log.lastId(), after + pageLetters));
            try {
                IngestResult result = replay(table, log, after, page);
                accepted += result.accepted();
                rejected += result.rejected();
                after = page.through();
                pageLetters = PAGE_LETTERS;
            } catch (TooLargeException e) {
                pageLetters = (page.through() - after) / 2;
            } catch (BudgetFullException e) {
                throw after == log.replayedThrough() ? e : interrupted(table, e);
            } catch (BatchRejectedException e) {
                // Another replay has taken this page.
                long position = DeadLetterReader.open(tables, deadLetterQueue, table)
                        .orElseThrow(() -> interrupted(table, e))
                        .replayedThrough();
                if (position <= after) {
                    throw interrupted(table, e);
                }
                after = position;
            }
        }
        log.deleteThrough(after);
        return new ReplayResult(accepted, rejected);
    }

    private IngestResult replay(TableName table, DeadLetterReader log, long after, DeadLetterReader.Page page) {
        try {
            return submit(table, log, after, page, Map.of());
        } catch (TooLargeException e) {
            if (page.letters().size() > 1) {
                throw e;
            }
            return submit(table, log, after, page, Map.of(0, String.valueOf(e.getMessage())));
        }
    }

    private IngestResult submit(
            TableName table,
            DeadLetterReader log,
            long after,
            DeadLetterReader.Page page,
            Map<Integer, String> refusals) {
        List<DeadLetter> letters =
                page.letters().stream().map(DeadLetter.Numbered::letter).toList();
        SourceBatch source = new SourceBatch(
                table,
                new FirstOrigin(letters),
                SourceBatch.Mode.URGENT_QUEUE,
                letters.stream().map(DeadLetter::raw).toList(),
                Map.of(),
                List.of(log.offsetRange(after, page.through())),
                refusals);
        Reservation memory = budget.reserve();
        memory.grow(refusals.isEmpty() ? page.bytes() : 0);
        try {
            return ingest.submit(source, memory)
                    .orTimeout(settings.timeout().toNanos(), TimeUnit.NANOSECONDS)
                    .join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private static CommitFailedException interrupted(TableName table, RuntimeException cause) {
        return new CommitFailedException(cause, "Cannot finish the replay for %s: run it again to go on", table);
    }

    /** A letter that is still bad keeps its origin and its time. */
    private record FirstOrigin(List<DeadLetter> letters) implements Origin {
        @Override
        public String source() {
            return SourceId.REPLAY;
        }

        @Override
        public String describe(int message, int record) {
            return letters.get(message).origin();
        }

        @Override
        public Instant receivedAt(int message) {
            return letters.get(message).receivedAt();
        }
    }
}
