package dev.firn.writer;

import dev.firn.commit.Basis;
import dev.firn.commit.Draft;
import dev.firn.commit.Fence;
import dev.firn.commit.LiveTable;
import dev.firn.commit.Receipts;
import dev.firn.commit.Verdict;
import dev.firn.deadletter.DeadLetter;
import dev.firn.deadletter.DeadLetterPost;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Batches that share data files and one commit. */
final class Group {
    private static final Logger LOG = LoggerFactory.getLogger(Group.class);

    /**
     * What the commit decided.
     *
     * @param verdicts one a ticket, in order
     * @param lettersPending whether the table may have dead letters that are not delivered yet
     */
    record Outcome(List<Verdict> verdicts, boolean lettersPending) {}

    final List<Ticket> tickets;
    final long sealedNanos = System.nanoTime();
    private final LiveTable table;
    private final Receipts receipts;
    private final DeadLetterPost post;
    private final GroupFiles files;

    Group(List<Ticket> tickets, LiveTable table, Receipts receipts, DeadLetterPost post) {
        this.tickets = tickets;
        this.table = table;
        this.receipts = receipts;
        this.post = post;
        this.files = new GroupFiles(table);
    }

    /** Writes the files that the commit will most likely want, while the commit before it still runs. */
    void encodeAhead() {
        try {
            table.lastSeen().ifPresent(metadata -> files.of(fitting(metadata), metadata));
        } catch (RuntimeException e) {
            LOG.debug("Cannot encode for {} as last seen, so the commit does it afresh", table.name(), e);
        }
    }

    Outcome commit() {
        try {
            return table.commit(this::draft);
        } catch (CommitStateUnknownException e) {
            throw e;
        } catch (RuntimeException e) {
            files.discard();
            throw e;
        }
    }

    private Outcome draft(Draft draft) {
        Fence fence = new Fence(draft, receipts);
        List<Verdict> verdicts = new ArrayList<>();
        List<Ticket> admitted = new ArrayList<>();
        List<DeadLetter> letters = new ArrayList<>();
        for (Ticket ticket : tickets) {
            Verdict verdict = fence.admit(ticket.submission.claim());
            verdicts.add(verdict);
            if (verdict instanceof Verdict.Stored) {
                admitted.add(ticket);
                letters.addAll(ticket.submission.deadLetters());
            }
        }
        if (admitted.isEmpty()) {
            files.discard();
        } else {
            fence.stage(files.of(admitted, draft.base()));
            post.stage(draft, letters);
            files.sync();
        }
        return new Outcome(verdicts, !letters.isEmpty() || post.hasUndelivered(draft.base()));
    }

    private List<Ticket> fitting(TableMetadata metadata) {
        Map<Basis, Boolean> holds = new HashMap<>();
        return tickets.stream()
                .filter(ticket ->
                        holds.computeIfAbsent(ticket.submission.claim().basis(), basis -> basis.holdsFor(metadata)))
                .toList();
    }
}
