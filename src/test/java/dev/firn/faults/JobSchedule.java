package dev.firn.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.ChangeMode.Operation;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.table.catalog.SqlDatabase;
import dev.firn.table.journal.JournalStore;
import dev.firn.table.journal.TableHolders;
import dev.firn.testing.Replica;
import dev.firn.testing.TableModel;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.ClientPool;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.springframework.util.unit.DataSize;

/**
 * Processes compact and convert an upsert table through each other's jobs, while its rows change. Owners and runners of jobs die,
 * or only stall and are taken for dead. The table has no holder, so several owners race. It must end equal to its model.
 */
final class JobSchedule extends Schedule {
    private static final int ACTS = 5;
    private static final int KEYS = 12;
    private static final double CHANCE_IN_SQL = 0.02;
    // Freed files go at once, and a conversion takes steps.
    private static final MaintenanceSettings NO_GRACE = new MaintenanceSettings(
            Duration.ofMinutes(1), Duration.ZERO, Duration.ofDays(3), 1, DataSize.ofKilobytes(1));

    /** What the schedules must have met for their results to mean something. */
    enum Event {
        RUN_BY_ANOTHER,
        DELETE_CARRIED,
        RUNNER_DIED,
        OWNER_DIED,
        TAKEN_FOR_DEAD,
        /** It may void the first one's work, or delete files that the first one reads. */
        SECOND_OWNER,
        LOST_REPLY
    }

    /** A process as one of the replicas that share jobs. */
    private record Member(TableHolders holders, MaintenanceService maintenance) {}

    private final Set<Event> events;
    private final SqlDatabase database;
    private final HiddenEntries sql;
    private final TableModel model = new TableModel(false);
    private final Map<Node, Member> members = new LinkedHashMap<>();
    private final Set<Node> owners = new HashSet<>();
    private final long seed;
    private boolean isCalm;

    JobSchedule(Setup setup, Set<Event> events) {
        super(setup);
        this.events = events;
        this.seed = setup.seed();
        this.database = setup.real().database();
        setup.real().journal();
        this.sql = new HiddenEntries(database);
    }

    @Override
    void run() throws IOException {
        // With so small a target, every rewrite is worth sharing.
        outsider.declare(TABLE.toString(), model.declaration(2 + (int) (seed % 2), """
                "write.target-file-size-bytes": "65536", "firn.history.max-snapshots": "2", "gc.enabled": "%s\"""".formatted(mayDeleteFiles())));
        outsider.declare(
                TABLE.toString(),
                "{\"columns\": [{\"name\": \"c\", \"type\": \"long\"}]%s}"
                        .formatted(seed % 4 < 2 ? ", \"sortBy\": [\"n\"]" : ""));
        Node last = actUnderFaults(ACTS);
        isCalm = true;
        lateSwaps.arriveAll();
        endLeasesOfDead();
        memberOf(last).maintenance().runAll(TABLE);
        members.keySet().stream().filter(node -> !node.dead).toList().forEach(this::runJobs);
        assertThat(sql.number("SELECT count(*) FROM firn_journal_jobs"))
                .as("jobs that are left")
                .isZero();
        sometimesSweep(last);
        model.check(outsider, TABLE.toString());
        checkFiles();
    }

    @Override
    void act(Node node) {
        memberOf(node);
        if (members.size() == 1) {
            act(this::memberOf);
        }
        if (owners.isEmpty() || random.nextInt(8) == 0) {
            own(node);
        } else if (random.nextInt(3) == 0) {
            change(Operation.DELETE, 2);
        } else {
            runJobs(node);
        }
    }

    private void own(Node node) {
        if (!owners.isEmpty()) {
            note(Event.SECOND_OWNER);
        }
        change(Operation.UPSERT, 8);
        change(Operation.UPSERT, 4);
        if (random.nextInt(3) == 0) {
            outsider.declare(
                    TABLE.toString(),
                    "{\"columns\": [{\"name\": \"c\", \"type\": \"%s\", \"convert\": true}]}"
                            .formatted(random.nextBoolean() ? "string" : "long"));
        }
        endLeasesOfDead();
        attempt(node, Event.OWNER_DIED, () -> {
            memberOf(node).holders().poll();
            owners.add(node);
            trace.add("maintenance -> " + memberOf(node).maintenance().runAll(TABLE));
        });
        owners.remove(node);
        if (node.replica.registry.find("firn.compaction.carried.deletes").counter() != null) {
            events.add(Event.DELETE_CARRIED);
        }
    }

    private void runJobs(Node node) {
        endLeasesOfDead();
        if (!isCalm && random.nextInt(8) == 0) {
            note(Event.TAKEN_FOR_DEAD);
            sql.execute(
                    random.nextBoolean()
                            ? "UPDATE firn_journal_replicas SET lease_end_millis = 0"
                            : "UPDATE firn_journal_jobs SET claim_end_millis = 0");
        }
        String done = "SELECT count(*) FROM firn_journal_jobs WHERE length(result) > 0";
        long doneBefore = sql.number(done);
        attempt(
                node,
                Event.RUNNER_DIED,
                () -> memberOf(node)
                        .maintenance()
                        .worker()
                        .orElseThrow()
                        .poll(Runnable::run, () -> true, Runnable::run));
        if (sql.number(done) > doneBefore) {
            events.add(Event.RUN_BY_ANOTHER);
            change(Operation.DELETE, 1);
        }
    }

    private void change(Operation operation, int rows) {
        List<TableModel.Change> changes = Stream.generate(
                        () -> TableModel.randomChange(random, operation, random.nextInt(KEYS)))
                .limit(rows)
                .toList();
        trace.add(changes.toString());
        MessageArena messages = new MessageArena(MessageChanges.of(ChangeMode.of(operation)));
        String lines = changes.stream().map(TableModel.Change::json).collect(Collectors.joining("\n"));
        messages.add(Payload.of(InputFormat.NDJSON, lines.getBytes(UTF_8)), null, MessageArena.NO_TIMESTAMP);
        Replica.await(outsider.submit(TABLE.toString(), Replica.Mode.REQUEST, messages, Map.of(), List.of()));
        changes.forEach(model::apply);
    }

    private void attempt(Node node, Event death, Runnable work) {
        int faultsBefore = faults;
        try {
            work.run();
        } catch (Node.Crash e) {
            note(death);
        } catch (RuntimeException e) {
            trace.add("-> " + e);
            if (faults == faultsBefore || e instanceof IllegalArgumentException || e instanceof NullPointerException) {
                throw e;
            }
        }
    }

    /** The schedule decides whose leases have ended, and not the database's clock. */
    private void endLeasesOfDead() {
        members.forEach((node, member) ->
                sql.execute("UPDATE firn_journal_replicas SET lease_end_millis = %d WHERE replica = '%s'"
                        .formatted(
                                node.dead ? 0 : Long.MAX_VALUE, member.holders().replica())));
    }

    private void note(Event event) {
        faults++;
        events.add(event);
        trace.add(event.toString());
    }

    private Member memberOf(Node node) {
        if (!members.containsKey(node)) {
            TableHolders holders = new JobStoreFaults(node).join();
            members.put(node, new Member(holders, node.replica.sharedMaintenance(NO_GRACE, holders)));
        }
        return members.get(node);
    }

    @Override
    public void close() {
        sql.execute("DELETE FROM firn_journal_jobs", "DELETE FROM firn_journal_replicas");
        super.close();
    }

    /** The database as one process sees it. The others act while that one waits for its jobs. */
    private final class JobStoreFaults implements SqlDatabase {
        private final Node node;

        JobStoreFaults(Node node) {
            this.node = node;
        }

        TableHolders join() {
            return new JournalStore(this, "firn").join("seat-" + members.size(), node.clock);
        }

        @Override
        public boolean isSqlite() {
            return true;
        }

        @Override
        public <R> R read(ClientPool.Action<R, Connection, SQLException> query) {
            node.requireAlive();
            if (owners.contains(node)) {
                act();
                // Whoever still has a claim has died, or does not know that it has one.
                sql.execute("UPDATE firn_journal_jobs SET claim_end_millis = 0");
            }
            mayCrash();
            return database.read(query);
        }

        @Override
        public <R> R transaction(ClientPool.Action<R, Connection, SQLException> work) {
            mayCrash();
            R result = database.transaction(work);
            mayCrash();
            if (strikes()) {
                note(Event.LOST_REPLY);
                throw new CommitStateUnknownException(new SQLException("Injected"));
            }
            return result;
        }

        @Override
        public void close() {}

        private void mayCrash() {
            node.requireAlive();
            if (strikes()) {
                node.dead = true;
                throw new Node.Crash();
            }
        }

        private boolean strikes() {
            return !isCalm && members.containsKey(node) && random.nextDouble() < CHANCE_IN_SQL;
        }
    }
}
