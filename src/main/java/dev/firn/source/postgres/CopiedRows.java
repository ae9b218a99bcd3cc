package dev.firn.source.postgres;

import dev.firn.ingest.TableReplacement;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.InputFormat;
import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryPlan;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/** Gathers the lines of one {@code COPY}, and adds them to a replacement a batch at a time. */
final class CopiedRows implements AutoCloseable {
    private static final int FIRST_BYTES = 64 << 10;
    private static final long MEMORY_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(25);

    private final PostgresContext context;
    private final FedSource fed;
    private final TableReplacement replacement;
    private final String columns;
    private final long lsn;
    private final LongConsumer addedRows;
    private final Reservation memory;
    private byte[] text = {};
    private int length;

    CopiedRows(
            PostgresContext context,
            FedSource fed,
            TableReplacement replacement,
            String columns,
            long lsn,
            LongConsumer addedRows) {
        this.context = context;
        this.fed = fed;
        this.replacement = replacement;
        this.columns = columns;
        this.lsn = lsn;
        this.addedRows = addedRows;
        this.memory = context.limits().budget().reserve();
    }

    /** Reads to the end of the copy. The last rows wait for a {@link #flush}. */
    void readAll(CopyMessages lines, int batchBytes) throws SQLException, InterruptedException {
        while (lines.next()) {
            if (lines.isOversized()) {
                throw new IllegalStateException(
                        "Cannot copy %s, as a row takes %d bytes as text and this heap takes %d: give Firn a heap of at least %d MB"
                                .formatted(
                                        fed.label(),
                                        lines.length(),
                                        context.maxRowBytes(),
                                        (long) ((double) MemoryPlan.heapBytes()
                                                        * lines.length()
                                                        / context.maxRowBytes()
                                                        / 1e6)
                                                + 1));
            }
            if (length + lines.length() > batchBytes) {
                flush();
            }
            if (length + lines.length() > text.length) {
                resize(Math.max(length + lines.length(), Math.min(batchBytes, Math.max(FIRST_BYTES, 4 * text.length))));
            }
            System.arraycopy(lines.bytes(), 0, text, length, lines.length());
            length += lines.length();
        }
    }

    void flush() throws InterruptedException {
        if (length > 0) {
            add(0, length);
            length = 0;
        }
    }

    @Override
    public void close() {
        memory.close();
    }

    private void resize(int capacity) throws InterruptedException {
        whenMemoryIsFree(() -> memory.grow(capacity - text.length));
        text = Arrays.copyOf(text, capacity);
    }

    /** Lines that are too large together once they are decoded go in halves. */
    private void add(int from, int to) throws InterruptedException {
        try {
            whenMemoryIsFree(() -> addOnce(from, to));
        } catch (TooLargeException | BudgetFullException e) {
            int middle = lineStartNearMiddle(from, to);
            if (middle == from) {
                throw e;
            }
            add(from, middle);
            add(middle, to);
        }
    }

    private void addOnce(int from, int to) {
        MessageArena messages = new MessageArena();
        int message = messages.add(
                InputFormat.POSTGRES_COPY,
                ByteBuffer.wrap(text, from, to - from),
                null,
                0,
                lsn,
                MessageArena.NO_TIMESTAMP);
        messages.setFormat(message, InputFormat.POSTGRES_COPY, columns, 0);
        SourceBatch batch = new SourceBatch(
                fed.table(),
                new PostgresOrigin(fed.label(), true),
                context.ticker().instant(),
                messages,
                Map.of(),
                List.of(),
                ErrorPolicy.DEAD_LETTER,
                Pace.PROMPT);
        try (Reservation rows = context.limits().budget().reserve()) {
            addedRows.accept(replacement.add(batch, rows));
        }
    }

    private int lineStartNearMiddle(int from, int to) {
        for (int at = (from + to) / 2; at < to - 1; at++) {
            if (text[at] == '\n') {
                return at + 1;
            }
        }
        int start = (from + to) / 2;
        while (start > from && text[start - 1] != '\n') {
            start--;
        }
        return start;
    }

    /** The wait has a limit, as the copy holds a lock at the source meanwhile. */
    private void whenMemoryIsFree(Runnable work) throws InterruptedException {
        long startNanos = context.ticker().nanos();
        for (long waitNanos = MEMORY_WAIT_NANOS; ; waitNanos *= 2) {
            try {
                work.run();
                return;
            } catch (BudgetFullException e) {
                if (context.ticker().hasElapsed(startNanos, Backoff.MAX_WAIT)) {
                    throw e;
                }
                context.ticker().sleep(waitNanos);
            }
        }
    }
}
