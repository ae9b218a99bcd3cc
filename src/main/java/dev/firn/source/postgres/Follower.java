package dev.firn.source.postgres;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.RouteReport;
import dev.firn.source.RouteStatus;
import dev.firn.source.driver.PolledBatch;
import dev.firn.source.driver.Source;
import dev.firn.source.driver.SourceDriver;
import dev.firn.source.driver.TableDestination;
import dev.firn.source.postgres.GatheredChanges.Change;
import dev.firn.table.commit.OpenTable;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One table's part of a route's stream, as a {@link Source}. While the table takes no changes, the stream goes on for the
 * others, and is read again afterwards. Only the route's thread calls it.
 */
final class Follower implements Source<Plan> {
    private enum Mode {
        /** It lets changes pass, and the server keeps them. */
        SUSPENDED,
        /** It lets changes pass for good. */
        RELEASED,
        /** It has let changes pass, and waits for the stream to come back to them. */
        BEHIND,
        FOLLOWING,
        /** It is no longer the route's. */
        LEFT
    }

    /** The state that the submitted batches lead to, and how the next changes are encoded. */
    private record Following(String generation, LogPosition submitted, ChangeEncoder encoder) {}

    final SourceDriver<Plan> driver;
    final Coverage coverage;
    final GatheredChanges gathered;

    private final Followers route;
    private final PostgresContext context;
    private final FollowerStatus status;
    private final Map<String, String> outdated = new HashMap<>();
    private FedSource fed;
    private Mode mode = Mode.SUSPENDED;
    private @Nullable Following following;
    // The first change that it has not gathered.
    private LogPosition wanted = LogPosition.at(0);
    // A copy or a commit that must end before the table is read again.
    private CompletableFuture<?> work = CompletableFuture.completedFuture(true);
    private @Nullable TableCopy lastCopy;
    private long goneAtLsn;
    private boolean isLocated;

    /** {@code endOfLog} was read after the source's catalog. */
    Follower(Followers route, FedSource fed, Coverage coverage, RouteStatus shown, long endOfLog) {
        this.route = route;
        this.context = route.context;
        this.fed = fed;
        this.coverage = coverage;
        this.goneAtLsn = endOfLog;
        this.status = new FollowerStatus(shown, context.ticker());
        this.gathered = new GatheredChanges(route.totals, context.limits());
        this.driver = new SourceDriver<>(this, context.limits().forOneSource(), shown, context.checkInterval());
    }

    FedSource fed() {
        return fed;
    }

    RouteReport.State state() {
        return status.state();
    }

    boolean isLocated() {
        return isLocated;
    }

    boolean isBehind() {
        return mode == Mode.BEHIND;
    }

    boolean hasLeft() {
        return mode == Mode.LEFT;
    }

    /** Takes in what the source's catalog says now. */
    void saw(FedSource now, long endOfLog) {
        CatalogTable source = now.source();
        boolean isNews = !now.equals(fed);
        goneAtLsn = fed.source() == null ? goneAtLsn : endOfLog;
        fed = now;
        if (isNews || (mode == Mode.FOLLOWING && (source == null ? isDrained() : wasRedeclared(source)))) {
            driver.interrupt();
        }
        if (source == null && lastCopy != null) {
            lastCopy.cancel();
        }
    }

    void take(SentChange change) throws SQLException {
        coverage.passed(change.at().next());
        if (change.at().isBefore(coverage.upTo())) {
            return;
        }
        status.lacks(change.committedMicros());
        if (mode != Mode.FOLLOWING || change.at().isBefore(wanted)) {
            return;
        }
        Following now = Objects.requireNonNull(following);
        Optional<String> whyCopy = now.encoder().whyCopy(change);
        if (whyCopy.isPresent()) {
            outdate(whyCopy.get());
            return;
        }
        wanted = change.at().next();
        gathered.add(new Change(now.encoder().encode(change), change.at(), wanted, change.committedMicros()));
    }

    void streamReached(long lsn) {
        if (mode == Mode.RELEASED) {
            coverage.release(lsn);
        }
        coverage.streamReached(lsn);
    }

    void streamBeganAt(long lsn) {
        coverage.streamBeganAt(lsn);
        mode = mode == Mode.BEHIND && coverage.isComplete() ? Mode.FOLLOWING : mode;
    }

    /** {@code streamMicros} is the time of the commit that a stream which is behind has reached, or else 0. */
    void report(long flushedLsn, long streamMicros) {
        if (mode == Mode.RELEASED) {
            status.showNoLag();
        } else {
            status.showLag(Math.max(0, flushedLsn - coverage.upTo().lsn()), coverage.isComplete(), streamMicros);
        }
        status.show(fed, work.isDone() || lastCopy == null ? null : lastCopy.progress());
    }

    @Override
    public CompletableFuture<Plan> locate() {
        CompletableFuture<?> before = work;
        if (before.isDone()) {
            // Its failure is reported once.
            work = CompletableFuture.completedFuture(true);
        }
        FeedPlanner.Situation situation =
                new FeedPlanner.Situation(fed, coverage.floor(), coverage.upTo(), Map.copyOf(outdated), isDrained());
        return before.thenApplyAsync(done -> route.planner.plan(situation), context.lookups());
    }

    @Override
    public Resumed resume(Plan plan) {
        isLocated = true;
        if (plan instanceof Plan.Follow follow) {
            return follow(follow);
        } else if (plan instanceof Plan.Pause) {
            return new Resumed.Paused(fed.table());
        } else if (plan instanceof Plan.Stop stop) {
            mode = Mode.RELEASED;
            String reason = stop.obstacle().reason();
            return stop.obstacle().passes() ? new Resumed.Unavailable(reason) : new Resumed.Blocked(reason);
        }
        mode = plan instanceof Plan.Leave ? Mode.LEFT : Mode.SUSPENDED;
        if (plan instanceof Plan.Adjust adjust) {
            work = CompletableFuture.runAsync(adjust.commit(), context.lookups());
        } else if (plan instanceof Plan.Copy copy) {
            beginCopy(copy);
        }
        return new Resumed.Preparing();
    }

    @Override
    public Polled poll(int maxMessages) {
        List<Change> changes = gathered.next(maxMessages, route.isFull());
        return changes.isEmpty()
                ? Polled.None.YET
                : new Polled.Ready(new Batch(changes, Objects.requireNonNull(following)));
    }

    @Override
    public void suspend() {
        gathered.clear();
        following = null;
        mode = mode == Mode.FOLLOWING || mode == Mode.BEHIND ? Mode.SUSPENDED : mode;
    }

    @Override
    public boolean isCaughtUp() {
        return coverage.isComplete();
    }

    private Resumed follow(Plan.Follow plan) {
        MirrorState state = plan.state();
        status.hasDeadLetters(plan.deadLetters());
        if (state.position().isBefore(coverage.floor())) {
            // Its changes were released while it was being read.
            return new Resumed.Preparing();
        }
        Following now = following;
        if (now != null
                && now.generation().equals(state.generation())
                && now.submitted().equals(state.position())) {
            return new Resumed.Unmoved();
        }
        gathered.clear();
        outdated.clear();
        coverage.stored(state.position());
        following = new Following(state.generation(), state.position(), plan.encoder());
        wanted = coverage.upTo();
        mode = coverage.isComplete() ? Mode.FOLLOWING : Mode.BEHIND;
        List<ChangeEncoder.Line> opening = plan.encoder().opening();
        if (!opening.isEmpty()) {
            gathered.add(new Change(opening, state.position(), state.position(), 0));
            gathered.close();
        }
        return new Resumed.Rewound(new TableDestination(context.ingest(), fed.table()));
    }

    private void beginCopy(Plan.Copy plan) {
        coverage.release(route.readLsn());
        // The old rows may stand at the new floor by chance.
        outdated.put(plan.generation(), plan.reason());
        if (lastCopy == null || !lastCopy.hasFailed()) {
            status.copying(plan.reason());
        }
        lastCopy = route.copier.copy(fed, plan.generation(), lastCopy);
        work = lastCopy.ended();
    }

    private void outdate(String reason) {
        outdated.put(Objects.requireNonNull(following).generation(), reason);
        driver.interrupt();
    }

    private boolean isDrained() {
        return fed.source() == null && coverage.upTo().lsn() >= goneAtLsn;
    }

    /** Whether the table needs masks or a copy for a change that its owner has made, as far as this replica has seen. */
    private boolean wasRedeclared(CatalogTable source) {
        return fed.role() == FedSource.Role.CHANGES
                ? new ChangeLog(context, route.planner.epoch(), fed.table(), source.layout()).lacksMasks()
                : context.tables()
                        .known(fed.table())
                        .flatMap(OpenTable::lastSeen)
                        .flatMap(MirrorSchema::whyCopy)
                        .isPresent();
    }

    /** Some of the gathered changes. It lets go of them once it is submitted. */
    private final class Batch implements PolledBatch {
        private final Following before;
        private final int size;
        private final long bytes;
        private final LogPosition after;
        private final long lastCommittedMicros;
        private List<Change> changes;

        Batch(List<Change> changes, Following before) {
            this.changes = changes;
            this.before = before;
            this.size = changes.size();
            this.bytes = changes.stream().mapToLong(change -> change.bytes).sum();
            this.after = changes.get(size - 1).after;
            this.lastCommittedMicros = changes.get(size - 1).committedMicros;
        }

        @Override
        public int size() {
            return size;
        }

        @Override
        public long bytes() {
            return bytes;
        }

        @Override
        public Pace pace() {
            return Pace.LINGER_AS_ROWS;
        }

        @Override
        public SourceBatch build(Reservation memory, Pace pace) {
            MessageArena messages = new MessageArena();
            for (Change change : changes) {
                for (ChangeEncoder.Line line : change.lines) {
                    int message = messages.add(
                            InputFormat.POSTGRES_COPY,
                            ByteBuffer.wrap(line.text()),
                            null,
                            0,
                            change.at.lsn(),
                            MessageArena.NO_TIMESTAMP);
                    messages.setFormat(message, InputFormat.POSTGRES_COPY, line.context(), 0);
                    if (line.operation() != ChangeMode.Operation.APPEND) {
                        messages.changes().setMode(message, ChangeMode.of(line.operation()));
                    }
                }
            }
            return new SourceBatch(
                    fed.table(),
                    new PostgresOrigin(fed.label(), false),
                    context.ticker().instant(),
                    messages,
                    Map.of(),
                    List.of(new MirrorProgress(before.generation(), before.submitted(), after)),
                    ErrorPolicy.DEAD_LETTER,
                    pace);
        }

        @Override
        public void submitted() {
            changes = List.of();
            gathered.remove(size);
            following = new Following(before.generation(), after, before.encoder());
        }

        @Override
        public void stored(IngestResult result) {
            coverage.stored(after);
            status.stored(lastCommittedMicros, result.rejected());
        }

        @Override
        public boolean reject(String reason) {
            // A dead letter would leave the mirror with the row as it was before.
            if (fed.role() == FedSource.Role.MIRROR) {
                outdated.put(before.generation(), "A change was too large for this heap");
            }
            return false;
        }
    }
}
