package dev.firn.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.journal.JournalStore;
import dev.firn.table.journal.TableHolders;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Plays the other processes' parts while one waits for its table's holder, and ends the leases of those that cannot answer. */
final class SharedHolders {
    private static final double CHANCE_OF_LOST_LEASE = 0.1;

    private final Schedule schedule;
    private final SharedJournal journal;
    private int started;

    SharedHolders(Schedule schedule, SharedJournal journal) {
        this.schedule = schedule;
        this.journal = journal;
    }

    TableHolders join(JournalStore store, Ticker clock) {
        String name = "replica-" + started++;
        return store.join(name, name, clock);
    }

    /** Returns once the sender has its reply, or has given up. */
    void serve(Node sender, CompletableFuture<?> isOver) {
        long deadlineNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
        while (!isOver.isDone()) {
            assertThat(System.nanoTime() - deadlineNanos)
                    .as("the wait for a holder")
                    .isNegative();
            for (String holder : journal.entries.texts(
                    "SELECT holder FROM firn_journal_forwards WHERE reply IS NULL AND sender = '%s'"
                            .formatted(sender.replica.holders.replica()))) {
                serveOrEndLease(holder, sender);
            }
            sender.forwards.poll();
        }
    }

    private void serveOrEndLease(String name, Node sender) {
        Node holder = schedule.nodeNamed(name).orElse(null);
        if (holder == null || holder.busy) {
            journal.noteFault(holder == null ? JournalEvent.DEAD_HOLDER : JournalEvent.STALLED_HOLDER);
            endLease(name, sender);
            return;
        }
        journal.note(JournalEvent.FORWARDED);
        schedule.actOn(holder, node -> {
            try {
                node.forwards.poll();
                if (schedule.wantsFaults() && schedule.random.nextDouble() < CHANCE_OF_LOST_LEASE) {
                    // The holder has taken the request, and stalls before it reads it. It goes on at its next act.
                    journal.noteFault(JournalEvent.STALLED_HOLDER);
                    endLease(name, sender);
                    return;
                }
                node.finish(List.of());
                node.forwards.poll();
            } catch (Node.Crash e) {
                schedule.trace.add("the holder has died");
            }
        });
    }

    private void endLease(String name, Node sender) {
        journal.entries.execute(
                "UPDATE firn_journal_replicas SET lease_end_millis = 0 WHERE replica = '%s'".formatted(name));
        schedule.withoutFaults(sender.replica.holders::poll);
    }
}
