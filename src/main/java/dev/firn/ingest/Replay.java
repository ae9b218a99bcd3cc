package dev.firn.ingest;

import dev.firn.batch.BudgetFullException;
import dev.firn.batch.MemoryBudget;
import dev.firn.batch.Reservation;
import dev.firn.batch.TooLargeException;
import dev.firn.catalog.TableName;
import dev.firn.commit.CommitSettings;
import dev.firn.commit.Source;
import dev.firn.commit.Tables;
import dev.firn.deadletter.DeadLetter;
import dev.firn.deadletter.DeadLetterLog;
import dev.firn.deadletter.DeadLetterPost;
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
public final class Replay {
    private static final int PAGE_LETTERS = 20_000;

    /** How many records a replay stored, and how many are still bad. */
    public record Outcome(long accepted, long rejected) {}

    private final Tables tables;
    private final DeadLetterPost post;
    private final Ingest ingest;
    private final MemoryBudget budget;
    private final CommitSettings settings;

    public Replay(Tables tables, DeadLetterPost post, Ingest ingest, MemoryBudget budget, CommitSettings settings) {
        this.tables = tables;
        this.post = post;
        this.ingest = ingest;
        this.budget = budget;
        this.settings = settings;
    }

    /** Replays the letters that are listed now. After an exception, some of them may have been replayed. */
    public Outcome run(TableName table) {
        Optional<DeadLetterLog> opened = DeadLetterLog.open(tables, post, table.requireWritable());
        if (opened.isEmpty()) {
            return new Outcome(0, 0);
        }
        DeadLetterLog log = opened.get();
        long accepted = 0;
        long rejected = 0;
        long after = log.replayedThrough();
        long pageLetters = PAGE_LETTERS;
        while (after < log.lastId()) {
            DeadLetterLog.Page page = log.read(after, Math.min(log.lastId(), after + pageLetters));
            try {
                Result result = replay(table, log, after, page);
                accepted += result.accepted();
                rejected += result.rejected();
                after = page.through();
                pageLetters = PAGE_LETTERS;
            } catch (TooLargeException e) {
                pageLetters = (page.through() - after) / 2;
            } catch (BudgetFullException e) {
                throw after == log.replayedThrough() ? e : interrupted(table, e);
            } catch (RefusedException e) {
                // Another replay has taken this page.
                long position = DeadLetterLog.open(tables, post, table)
                        .orElseThrow(() -> interrupted(table, e))
                        .replayedThrough();
                if (position <= after) {
                    throw interrupted(table, e);
                }
                after = position;
            }
        }
        log.deleteThrough(after);
        return new Outcome(accepted, rejected);
    }

    private Result replay(TableName table, DeadLetterLog log, long after, DeadLetterLog.Page page) {
        try {
            return submit(table, log, after, page, Map.of());
        } catch (TooLargeException e) {
            if (page.letters().size() > 1) {
                throw e;
            }
            return submit(table, log, after, page, Map.of(0, String.valueOf(e.getMessage())));
        }
    }

    private Result submit(
            TableName table, DeadLetterLog log, long after, DeadLetterLog.Page page, Map<Integer, String> refusals) {
        List<DeadLetter> letters =
                page.letters().stream().map(DeadLetter.Numbered::letter).toList();
        Delivery delivery = new Delivery(
                table,
                new FirstOrigin(letters),
                Delivery.Mode.URGENT_QUEUE,
                letters.stream().map(DeadLetter::raw).toList(),
                Map.of(),
                List.of(log.advance(after, page.through())),
                refusals);
        Reservation memory = budget.reserve();
        memory.grow(refusals.isEmpty() ? page.bytes() : 0);
        try {
            return ingest.submit(delivery, memory)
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
            return Source.REPLAY;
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
