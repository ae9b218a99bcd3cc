package dev.firn.source.postgres;

import dev.firn.ingest.TableReplacement;
import dev.firn.source.RouteProgress;
import dev.firn.table.deadletter.DeadLetterReader;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One copy of a source table into its mirror. It reads ranges of pages side by side, each in a short transaction of its own
 * under the same snapshot, so a migration at the source never waits long for it. One commit then replaces the mirror's rows.
 */
final class TableCopy {
    private static final Logger LOG = LoggerFactory.getLogger(TableCopy.class);
    private static final long RANGE_BYTES = 64 << 20;
    private static final Duration MAX_REST = Duration.ofMinutes(10);
    private static final int REST_FOR_EACH_SECOND = 4;

    private static final String SIZE = """
            SELECT coalesce(sum(bytes), 0), coalesce(max(bytes), 0) / current_setting('block_size')::int,
              CASE WHEN min(reltuples) >= 0 THEN sum(reltuples::bigint) ELSE -1 END
            FROM (SELECT pg_relation_size(oid) AS bytes, reltuples FROM pg_class WHERE oid = ANY (?::oid[])) parts""";

    /** The source table or the mirror has changed under the copy. That is no failure: another copy follows. */
    private static final class OutdatedException extends RuntimeException {
        OutdatedException() {
            super(null, null, false, false);
        }
    }

    /** {@code pages} is the most that the table or one of its partitions has. {@code rows} is an estimate, or -1. */
    private record Size(long bytes, long pages, long rows) {
        int ranges() {
            return (int) Math.max(1, Math.min(pages, bytes / RANGE_BYTES + 1));
        }

        /** Rows that the snapshot sees lie in the pages that the table had when it was measured. */
        String filter(int range) {
            return ranges() == 1
                    ? ""
                    : " WHERE ctid >= '(%d,0)' AND ctid < '(%d,0)'"
                            .formatted(pages * range / ranges(), pages * (range + 1) / ranges());
        }
    }

    private record Begun(
            Copier.Exported snapshot,
            CatalogTable source,
            Size size,
            TableMetadata base,
            TableReplacement replacement) {}

    private interface Work {
        void run(SourceConnection connection) throws SQLException, InterruptedException;
    }

    private final Copier copier;
    private final PostgresContext context;
    private final FedSource fed;
    private final String generation;
    private final long dueNanos;
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private final Set<SourceConnection> connections = ConcurrentHashMap.newKeySet();
    // The jobs that are queued or run. The one that ends last finishes the copy.
    private final AtomicInteger jobs = new AtomicInteger();
    private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    private final AtomicLong rows = new AtomicLong();
    private final AtomicInteger rangesDone = new AtomicInteger();
    private volatile @Nullable Begun begun;
    private volatile long startNanos;
    private volatile long restNanos;

    TableCopy(Copier copier, FedSource fed, String generation, long dueNanos) {
        this.copier = copier;
        this.context = copier.context;
        this.fed = fed;
        this.generation = generation;
        this.dueNanos = dueNanos;
    }

    /** Completes once nothing of the copy runs any more, also if it was outdated or cancelled. */
    CompletableFuture<Boolean> ended() {
        return ended;
    }

    boolean isDue() {
        return context.ticker().nanos() - dueNanos >= 0;
    }

    boolean hasFailed() {
        return ended.isCompletedExceptionally();
    }

    /** When the table's next copy may begin. A table that needs one after another must not keep its source busy. */
    long restNanos() {
        return restNanos;
    }

    /** Null until the copy has its snapshot. */
    @Nullable
    RouteProgress progress() {
        Begun now = begun;
        if (now == null) {
            return null;
        }
        Size size = now.size();
        return new RouteProgress(
                rows.get(),
                size.rows() < 0 ? null : size.rows(),
                null,
                null,
                size.bytes() * rangesDone.get() / size.ranges(),
                size.bytes());
    }

    void start(Copier.Exported snapshot) {
        startNanos = context.ticker().nanos();
        submit(0, connection -> begin(connection, snapshot));
    }

    void neverStarts(Exception cause) {
        startNanos = context.ticker().nanos();
        failure.compareAndSet(null, cause);
        finish();
    }

    void cancel() {
        failure.compareAndSet(null, new OutdatedException());
        connections.forEach(SourceConnection::cancel);
    }

    private void submit(int rank, Work work) {
        jobs.incrementAndGet();
        try {
            copier.execute(rank, () -> run(work));
        } catch (RejectedExecutionException stopping) {
            cancel();
            run(work);
        }
    }

    private void run(Work work) {
        try {
            if (failure.get() == null) {
                runConnected(work);
            }
        } catch (SQLException | InterruptedException | RuntimeException | Error e) {
            failure.compareAndSet(null, e);
        }
        if (jobs.decrementAndGet() == 0) {
            finish();
        }
    }

    private void runConnected(Work work) throws SQLException, InterruptedException {
        SourceConnection connection = SourceConnection.open(context.route());
        connections.add(connection);
        try (connection) {
            work.run(connection.patient());
        } finally {
            connections.remove(connection);
        }
    }

    private void begin(SourceConnection connection, Copier.Exported snapshot) throws SQLException {
        enter(connection, snapshot);
        CatalogTable source = read(connection)
                .filter(table -> table.obstacle() == null
                        && table.isPublished()
                        && table.layout().label().equals(fed.label()))
                .orElseThrow(OutdatedException::new);
        Size size = connection.one(SIZE, row -> new Size(row.getLong(1), row.getLong(2), row.getLong(3)), (Object)
                source.layout().files().keySet().toArray(Long[]::new));
        connection.execute("COMMIT");

        if (context.tables().refresh(fed.table()).isEmpty()) {
            context.ddl()
                    .autoCreate(
                            fed.table(),
                            MirrorSchema.of(
                                    source.layout().cells(),
                                    context.ddl().newTarget(fed.table()).properties()));
        }
        TableMetadata base = context.tables().get(fed.table()).refresh();
        Begun now = new Begun(
                snapshot,
                source,
                size,
                base,
                new TableReplacement(
                        context.ingest(),
                        fed.table(),
                        base,
                        MirrorSchema.forCopy(base, source.layout()),
                        context.limits().budget()));
        begun = now;
        IntStream.range(0, size.ranges()).forEach(range -> submit(range, next -> copyRange(next, now, range)));
    }

    private void copyRange(SourceConnection connection, Begun now, int range)
            throws SQLException, InterruptedException {
        TableLayout layout = now.source().layout();
        String sql = "COPY (SELECT %s FROM %s%s%s) TO STDOUT"
                .formatted(
                        layout.columns().stream()
                                .map(column -> SourceConnection.quoted(column.name()))
                                .collect(Collectors.joining(", ")),
                        now.source().isPartitioned() ? "" : "ONLY ",
                        layout.sqlName(),
                        now.size().filter(range));
        enter(connection, now.snapshot());
        try (CopiedRows batch = new CopiedRows(
                context,
                fed,
                now.replacement(),
                layout.context(),
                now.snapshot().lsn(),
                rows::addAndGet)) {
            batch.readAll(
                    new CopyMessages(
                            connection, connection.driver().getCopyAPI().copyOut(sql), context.maxRowBytes()),
                    copier.batchBytes());
            connection.execute("COMMIT");
            requireUnchanged(connection, layout);
            batch.flush();
        } catch (SQLException e) {
            // A table or a column that has just been dropped or renamed is not found.
            if (String.valueOf(e.getSQLState()).startsWith("42")) {
                connection.execute("ROLLBACK");
                requireUnchanged(connection, layout);
            }
            throw e;
        }
        rangesDone.incrementAndGet();
    }

    /** A snapshot does not cover migrations: names are looked up as they are now, and a rewritten table looks empty. */
    private void requireUnchanged(SourceConnection connection, TableLayout copied) throws SQLException {
        if (read(connection).filter(table -> copied.isStillIn(table.layout())).isEmpty()) {
            throw new OutdatedException();
        }
    }

    private Optional<CatalogTable> read(SourceConnection connection) throws SQLException {
        return new SourceCatalog(connection, copier.publication).read(fed.oid());
    }

    private static void enter(SourceConnection connection, Copier.Exported snapshot) throws SQLException {
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
        connection.execute("SET TRANSACTION SNAPSHOT '%s'".formatted(snapshot.name()));
    }

    private void finish() {
        Begun now = begun;
        try (TableReplacement replacement = now == null ? null : now.replacement()) {
            if (now != null && failure.get() == null && commit(now, Objects.requireNonNull(replacement))) {
                LOG.info("Copied {} rows of {} to {}", rows.get(), fed.label(), fed.table());
            }
        } catch (RuntimeException | Error e) {
            failure.compareAndSet(null, e);
        }
        begun = null;
        Throwable cause = failure.get();
        boolean hasFailed = cause != null && !(cause instanceof OutdatedException);
        long nowNanos = context.ticker().nanos();
        long pauseNanos =
                hasFailed || now == null || now.source().layout().key().isEmpty()
                        ? context.checkInterval().toNanos()
                        : 0;
        restNanos =
                nowNanos + pauseNanos + Math.min(MAX_REST.toNanos(), REST_FOR_EACH_SECOND * (nowNanos - startNanos));
        if (cause == null || cause instanceof OutdatedException) {
            ended.complete(true);
        } else {
            ended.completeExceptionally(
                    cause instanceof SQLException e
                            ? new IllegalStateException(
                                    "Cannot copy %s: %s".formatted(fed.label(), SourceConnection.describe(e)))
                            : cause);
        }
    }

    private boolean commit(Begun now, TableReplacement replacement) {
        TableLayout layout = now.source().layout();
        long lastLetter = DeadLetterReader.open(context.tables(), context.deadLetters(), fed.table())
                .lastId();
        return replacement.commit(
                attempt -> {
                    if (!FeedPlanner.mayReplace(attempt.base(), generation)
                            || MirrorState.digestOfTransform(attempt.base())
                                    != MirrorState.digestOfTransform(now.base())) {
                        return false;
                    }
                    MirrorState.begin(
                                    context.route().id(),
                                    copier.epoch,
                                    layout,
                                    LogPosition.at(now.snapshot().lsn()),
                                    false)
                            .stage(attempt);
                    MirrorState.stageLayout(attempt, layout);
                    MirrorState.stageCopy(attempt, lastLetter);
                    return true;
                },
                context.deadLetters());
    }
}
