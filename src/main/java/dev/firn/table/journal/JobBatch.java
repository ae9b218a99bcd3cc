package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.catalog.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Jobs that were offered together, as their owner sees them. They are numbered from 0. One thread at a time may use it. */
public final class JobBatch implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(JobBatch.class);

    /** Where a job stands. */
    public enum State {
        /** Nobody has claimed it, or its runner has died. */
        WAITING,
        RUNNING,
        /** It has a {@linkplain #result result}, or none will come. */
        ENDED
    }

    private final JobStore store;
    private final TableName table;
    private final int size;
    private final String batch = UUID.randomUUID().toString();
    private final Set<Integer> taken = new HashSet<>();
    private Consumer<byte[]> onUnusedResult = result -> {};

    JobBatch(JobStore store, TableName table, String addressee, List<byte[]> work) {
        this.store = store;
        this.table = table;
        this.size = work.size();
        List<Object[]> rows = IntStream.range(0, size)
                .mapToObj(number -> new Object[] {
                    batch, number, store.catalog, table.toString(), store.replica, addressee, work.get(number)
                })
                .toList();
        String insert = "INSERT INTO firn_journal_jobs VALUES (?, ?, ?, ?, ?, ?, %s, NULL, 0, false, ?, NULL)";
        store.awaited.add(batch);
        try {
            store.database.transaction(connection -> new Sql(connection).updateEach(insert.formatted(store.now), rows));
        } catch (RuntimeException | Error e) {
            store.awaited.remove(batch);
            throw e;
        }
    }

    /** The state of each job, in one query. */
    public List<State> states() {
        List<State> states = new ArrayList<>(Collections.nCopies(size, State.ENDED));
        store.database
                .read(connection -> new Sql(connection)
                        .query(
                                "SELECT number, %s FROM firn_journal_jobs WHERE batch = ? AND result IS NULL"
                                        .formatted(store.unclaimed),
                                row -> Map.entry(row.getInt(1), row.getBoolean(2) ? State.WAITING : State.RUNNING),
                                batch))
                .forEach(job -> states.set(job.getKey(), job.getValue()));
        return states;
    }

    /** The result of a job that has ended, or nothing if its runner has left it to the owner. */
    public Optional<byte[]> result(int number) {
        Optional<byte[]> result = store.result(new Job(batch, number, table));
        result.ifPresent(read -> taken.add(number));
        return result;
    }

    /** Withdraws a job that waits, and returns false if a replica has just claimed it. */
    public boolean takeBack(int number) {
        return store.update(
                        "DELETE FROM firn_journal_jobs WHERE batch = ? AND number = ? AND " + store.unclaimed,
                        batch,
                        number)
                > 0;
    }

    /** Asks the runners to end early, with what they have. */
    public void hurry() {
        store.update("UPDATE firn_journal_jobs SET is_hurried = true WHERE batch = ?", batch);
    }

    /** Has {@link #close} give this action each result that {@link #result} has not returned. */
    public void onUnusedResult(Consumer<byte[]> action) {
        onUnusedResult = action;
    }

    /** Removes the jobs. If that fails, a later {@linkplain JobStore#survey survey} finds them. */
    @Override
    public void close() {
        try {
            for (int number = 0; number < size; number++) {
                Optional<byte[]> result = store.remove(new Job(batch, number, table));
                if (!taken.contains(number)) {
                    result.ifPresent(onUnusedResult);
                }
            }
        } catch (RuntimeException e) {
            LOG.warn("Cannot remove the jobs for {} yet: {}", table, Futures.describe(e));
        } finally {
            store.awaited.remove(batch);
        }
    }
}
