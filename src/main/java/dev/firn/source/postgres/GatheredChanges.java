package dev.firn.source.postgres;

import dev.firn.source.driver.SourceLimits;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** One table's changes that are read and not yet submitted. A batch of them ends where a transaction does. */
final class GatheredChanges {
    // A change's objects here, and its places in a batch's arrays.
    private static final int LINE_BYTES = 200;

    /** What all tables of a route have gathered, and how much of that belongs to a transaction that is still being read. */
    static final class Totals {
        long bytes;
        long openBytes;
    }

    /** The messages of one change. */
    static final class Change {
        final List<ChangeEncoder.Line> lines;
        final LogPosition at;
        final long committedMicros;
        final long bytes;
        /** The table's position once it has this change. */
        LogPosition after;

        private boolean mayEndBatch;

        Change(List<ChangeEncoder.Line> lines, LogPosition at, LogPosition after, long committedMicros) {
            this.lines = lines;
            this.at = at;
            this.after = after;
            this.committedMicros = committedMicros;
            long sum = 0;
            for (ChangeEncoder.Line line : lines) {
                sum += LINE_BYTES + line.text().length;
            }
            this.bytes = sum;
        }
    }

    private final Totals totals;
    private final SourceLimits limits;
    private final Deque<Change> closed = new ArrayDeque<>();
    private final Deque<Change> open = new ArrayDeque<>();
    private long closedBytes;
    private long openBytes;
    private long sinceNanos;
    // The transaction that was too large to be kept whole.
    private long cutLsn;

    GatheredChanges(Totals totals, SourceLimits limits) {
        this.totals = totals;
        this.limits = limits;
    }

    long bytes() {
        return closedBytes + openBytes;
    }

    void add(Change change) {
        open.add(change);
        openBytes += change.bytes;
        totals.bytes += change.bytes;
        totals.openBytes += change.bytes;
        if (change.at.lsn() == cutLsn) {
            close();
        }
    }

    /** This transaction has been read whole. */
    void committed(long commitLsn, long endLsn) {
        if (!open.isEmpty() && open.getLast().at.lsn() == commitLsn) {
            open.getLast().after = LogPosition.at(endLsn);
            close();
        }
    }

    /** Lets the open transaction go in several batches. */
    void cut() {
        if (!open.isEmpty()) {
            cutLsn = open.getLast().at.lsn();
            open.forEach(change -> change.mayEndBatch = true);
            close();
        }
    }

    /** Lets what is open go as one batch. */
    void close() {
        open.getLast().mayEndBatch = true;
        sinceNanos = closed.isEmpty() ? limits.ticker().nanos() : sinceNanos;
        closed.addAll(open);
        open.clear();
        closedBytes += openBytes;
        totals.openBytes -= openBytes;
        openBytes = 0;
    }

    /** The changes of the next batch, or none if they should wait for more. They stay here until they are {@link #remove}d. */
    List<Change> next(int maxChanges, boolean isUrgent) {
        if (closed.isEmpty() || !(isUrgent || limits.isReady(closedBytes, sinceNanos))) {
            return List.of();
        }
        List<Change> batch = new ArrayList<>();
        int wholeChanges = 0;
        long bytes = 0;
        for (Change change : closed) {
            if (batch.size() == maxChanges || (wholeChanges > 0 && bytes >= limits.batchBytes())) {
                break;
            }
            batch.add(change);
            bytes += change.bytes;
            wholeChanges = change.mayEndBatch ? batch.size() : wholeChanges;
        }
        // A transaction is split here only if the table has found it too large by itself.
        return wholeChanges > 0 ? batch.subList(0, wholeChanges) : batch;
    }

    void remove(int count) {
        for (int removed = 0; removed < count; removed++) {
            long bytes = closed.removeFirst().bytes;
            closedBytes -= bytes;
            totals.bytes -= bytes;
        }
    }

    void clear() {
        if (!open.isEmpty()) {
            close();
        }
        remove(closed.size());
    }
}
