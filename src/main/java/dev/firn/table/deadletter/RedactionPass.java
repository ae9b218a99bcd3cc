package dev.firn.table.deadletter;

import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;

/** One pass that reads all rows of a dead-letter table and redacts them, with what it has found. It writes nothing. */
final class RedactionPass {
    private static final int MAX_IDS_SHOWN = 10;

    /** Redacted letters, which are all those after the page before and up to this id. */
    private record Page(List<DeadLetter.Numbered> letters, long through) {}

    private final TargetTable target;
    private final VoidLetters voidLetters;
    private final BatchDecoder decoder;
    private final ReadBudget reads;
    private final Set<Long> tooLargeIds = new TreeSet<>();
    private final Set<String> payloadFiles = new HashSet<>();
    private boolean changesAny;

    RedactionPass(TargetTable target, VoidLetters voidLetters, BatchDecoder decoder, ReadBudget reads) {
        this.target = target;
        this.voidLetters = voidLetters;
        this.decoder = decoder;
        this.reads = reads;
    }

    /** Gives each letter, redacted, in the order of their ids. One that is too large to be parsed is given as it is. */
    void run(Table letters, Consumer<DeadLetter.Numbered> action) {
        DeliveredLetters rows = new DeliveredLetters(letters, Expressions.alwaysTrue());
        long after = 0;
        while (after < Long.MAX_VALUE) {
            long from = after;
            Page page = reads.read(budget -> read(rows, from, budget));
            page.letters().forEach(action);
            after = page.through();
        }
    }

    boolean changesAny() {
        return changesAny;
    }

    /** The files of oversized payloads, which the redacted letters no longer refer to. */
    Set<String> payloadFiles() {
        return payloadFiles;
    }

    /** The first few letters that could not be redacted. */
    Set<Long> tooLargeIds() {
        return tooLargeIds;
    }

    private Page read(DeliveredLetters rows, long after, MemoryBudget budget) {
        try (DeadLetterPage page = new DeadLetterPage(after, Long.MAX_VALUE, voidLetters, budget);
                Reservation memory = budget.reserve();
                LetterRedactor redactor = new LetterRedactor(target, decoder, memory)) {
            rows.fill(page, budget);
            List<DeadLetter.Numbered> redacted = new ArrayList<>();
            for (DeadLetter.Numbered stored : page.withVoidLetters()) {
                try {
                    redacted.add(stored.with(redact(stored.letter(), redactor)));
                } catch (TooLargeException | BudgetFullException e) {
                    long usedByOthers = budget.usedBytes() - page.bytes() - memory.bytes();
                    if (e instanceof BudgetFullException && usedByOthers > OfBudget.UNCROWDED.of(budget)) {
                        throw e;
                    }
                    if (tooLargeIds.size() < MAX_IDS_SHOWN) {
                        tooLargeIds.add(stored.id());
                    }
                    // The page ends here, so that the next letter gets the memory that this one has taken.
                    redacted.add(stored);
                    return new Page(redacted, stored.id());
                }
            }
            return new Page(redacted, page.through());
        }
    }

    private DeadLetter redact(DeadLetter stored, LetterRedactor redactor) {
        DeadLetter letter = redactor.redactStored(stored);
        String file = letter.payloadFile();
        if (file != null) {
            payloadFiles.add(file);
            letter = LetterRedactor.withoutFile(letter);
        }
        changesAny |= !letter.holdsTheSameAs(stored);
        return letter;
    }
}
