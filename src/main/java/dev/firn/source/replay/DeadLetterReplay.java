package dev.firn.source.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.deadletter.DeadLetterPage;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.deadletter.DeadLetterReader;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/**
 * Tries a table's dead letters again. They are validated by offset, as a topic's records are, so each lands once however often
 * a replay is repeated, cut short or run on several replicas. One that is still bad is listed anew, in place of the old.
 */
@Component
public final class DeadLetterReplay {
    private static final int PAGE_LETTERS = 20_000;

    /** How many records a replay took, how many are still bad, and how many of the first lost to a newer change. */
    public record ReplayResult(
            long accepted,
            long rejected,
            @JsonInclude(JsonInclude.Include.NON_DEFAULT) long superseded) {}

    /** A page whose memory its batch takes over. */
    private record Page(List<DeadLetter.Numbered> letters, long through, long bytes) {}

    private final OpenTables tables;
    private final DeadLetterQueue deadLetterQueue;
    private final IngestService ingest;
    private final MemoryBudget budget;
    private final CommitSettings settings;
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
        this.resolvers = resolvers;
        this.clock = clock;
        this.tables = tables;
        this.deadLetterQueue = deadLetterQueue;
        this.ingest = ingest;
        this.budget = budget;
        this.settings = settings;
    }

    /** Replays the letters that are listed now. After an exception, some of them may have been replayed. */
    public ReplayResult run(TableName table) {
        deadLetterQueue.deliver(table.requireWritable());
        DeadLetterReader reader = DeadLetterReader.open(tables, deadLetterQueue, table);
        long accepted = 0;
        long rejected = 0;
        long superseded = 0;
        long after = reader.replayedThrough();
        long pageLetters = PAGE_LETTERS;
        while (after < reader.deliveredThrough()) {
            try {
                Page page = read(reader, after, pageLetters);
                Optional<IngestResult> result = replay(table, reader, after, page);
                if (result.isPresent()) {
                    accepted += result.get().accepted();
                    rejected += result.get().rejected();
                    superseded += result.get().superseded();
                    pageLetters = Math.min(PAGE_LETTERS, 2 * pageLetters);
                    after = page.through();
                } else {
                    pageLetters = (page.through() - after) / 2;
                }
            } catch (BudgetFullException e) {
                throw after == reader.replayedThrough() ? e : interrupted(table, e);
            } catch (BatchRejectedException e) {
                // Another replay has taken this page.
                long replayed =
                        DeadLetterReader.open(tables, deadLetterQueue, table).replayedThrough();
                if (replayed <= after) {
                    throw interrupted(table, e);
                }
                after = replayed;
            }
        }
        try {
            reader.deleteThrough(after);
        } catch (BudgetFullException e) {
            throw interrupted(table, e);
        }
        return new ReplayResult(accepted, rejected, superseded);
    }

    private static Page read(DeadLetterReader reader, long after, long letters) {
        try (DeadLetterPage page = reader.read(after, Math.min(reader.deliveredThrough(), after + letters))) {
            return new Page(page.letters(), page.through(), page.bytes());
        }
    }

    /** Gives nothing if the letters are too large together. */
    private Optional<IngestResult> replay(TableName table, DeadLetterReader reader, long after, Page page) {
        try {
            return Optional.of(submit(table, reader, after, page, null));
        } catch (TooLargeException e) {
            return page.letters().size() > 1
                    ? Optional.empty()
                    : Optional.of(submit(table, reader, after, page, String.valueOf(e.getMessage())));
        }
    }

    /** With a {@code rejection}, the letters are not decoded, and are listed anew with that reason. */
    private IngestResult submit(
            TableName table, DeadLetterReader reader, long after, Page page, @Nullable String rejection) {
        MessageArena messages = new MessageArena(MessageChanges.withKeys(ChangeMode.DEFAULT));
        for (DeadLetter.Numbered numbered : page.letters()) {
            DeadLetter letter = numbered.letter();
            int message = messages.add(
                    letter.raw(), letter.origin().getBytes(UTF_8), DateTimeUtil.microsFromInstant(letter.receivedAt()));
            messages.changes().addReplayed(letter);
            if (rejection != null) {
                messages.reject(message, rejection);
            }
        }
        resolvers.forEach(resolver -> resolver.resolveUnreadable(messages));
        SourceBatch source = new SourceBatch(
                table,
                new ReplayOrigin(),
                clock.instant(),
                messages,
                Map.of(),
                List.of(reader.offsetRange(after, page.through())),
                ErrorPolicy.DEAD_LETTER,
                Pace.PROMPT);
        Reservation memory = budget.reserve();
        memory.grow(rejection == null ? page.bytes() : 0);
        try {
            return ingest.submit(source, memory)
                    .orTimeout(settings.timeout().toNanos(), TimeUnit.NANOSECONDS)
                    .join()
                    .orThrow();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private static CommitFailedException interrupted(TableName table, RuntimeException cause) {
        return new CommitFailedException(cause, "Cannot finish the replay for %s: run it again to go on", table);
    }
}
