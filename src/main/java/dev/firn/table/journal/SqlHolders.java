package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.catalog.Sql;
import dev.firn.table.catalog.SqlDatabase;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Keeps the {@link Assignment} in the journal's database. A replica has one lease for all its tables, so an idle table costs no
 * statement. Whichever replica first sees that tables must move does that, under a row lock.
 */
public final class SqlHolders implements TableHolders {
    private static final Duration LEASE = Duration.ofSeconds(10);
    private static final Duration RENEWAL = Duration.ofSeconds(2);

    private final SqlDatabase database;
    private final String catalog;
    private final Ticker ticker;
    private final String now;
    private final JobStore jobs;
    private final String replica;
    private final List<Consumer<TableName>> releaseListeners = new CopyOnWriteArrayList<>();
    private volatile Assignment assignment = Assignment.EMPTY;

    // This object's lock guards these, and orders the changes of the assignment.
    private final String seat;
    private long renewedNanos;
    private boolean hasLeft;

    /**
     * Joins the replicas.
     *
     * @param seat is the same for a process and the one that it is a restart of. That one's tables pass to this one at once
     */
    SqlHolders(SqlDatabase database, String catalog, String replica, String seat, Ticker ticker) {
        this.replica = replica;
        this.database = database;
        this.catalog = catalog;
        this.seat = seat;
        this.ticker = ticker;
        this.now = JournalSchema.now(database);
        this.jobs = new JobStore(database, catalog, replica, () -> assignment.replicas());
        join();
    }

    @Override
    public String replica() {
        return replica;
    }

    @Override
    public boolean hasPeers() {
        return assignment.replicas().stream().anyMatch(other -> !other.equals(replica));
    }

    @Override
    public Collection<String> replicas() {
        return assignment.replicas();
    }

    @Override
    public boolean isAlive(String other) {
        return assignment.replicas().contains(other);
    }

    @Override
    public Optional<String> holderOf(TableName table) {
        return assignment.holderOf(table);
    }

    @Override
    public void assign(Collection<TableName> tables) {
        List<TableName> unheld = tables.stream()
                .filter(table -> holderOf(table).isEmpty() && table.parent().survivesAsText())
                .toList();
        if (!unheld.isEmpty()) {
            change((sql, present) -> present.balanced(unheld, replica));
        }
    }

    @Override
    public void forgetAllBut(Collection<TableName> existing) {
        Set<TableName> gone = new HashSet<>(assignment.holders().keySet());
        existing.forEach(table -> gone.remove(table.parent()));
        if (!gone.isEmpty()) {
            change((sql, present) -> {
                Map<TableName, String> kept = new HashMap<>(present.holders());
                kept.keySet().removeAll(gone);
                return new Assignment(present.version(), present.replicas(), kept).balanced(List.of(), replica);
            });
        }
    }

    @Override
    public void onRelease(Consumer<TableName> listener) {
        releaseListeners.add(listener);
    }

    @Override
    public synchronized void poll() {
        if (!hasLeft && ticker.hasElapsed(renewedNanos, RENEWAL)) {
            long startNanos = ticker.nanos();
            database.transaction(connection -> renewLease(new Sql(connection)));
            renewedNanos = startNanos;
        }
        Assignment read = database.read(connection -> read(new Sql(connection)));
        if (read.equals(assignment)) {
            return;
        }
        if (read.balanced(List.of(), replica).equals(read.holders())) {
            adopt(read);
        } else {
            change((sql, present) -> present.balanced(List.of(), replica));
        }
    }

    @Override
    public synchronized void leave() {
        hasLeft = true;
        database.transaction(connection ->
                new Sql(connection).update("DELETE FROM firn_journal_replicas WHERE replica = ?", replica));
        change((sql, present) -> present.balanced(List.of(), replica));
    }

    @Override
    public Optional<JobStore> jobs() {
        return Optional.of(jobs);
    }

    @Override
    public Optional<FailureStore> failures() {
        return Optional.of(new FailureStore(database, catalog, replica));
    }

    /** Gives the holders that the database is to have in place of the present ones. */
    private interface Change {
        Map<TableName, String> apply(Sql sql, Assignment present) throws SQLException;
    }

    private synchronized void join() {
        renewedNanos = ticker.nanos();
        change((sql, present) -> {
            List<String> earlier = sql.query(
                    "DELETE FROM firn_journal_replicas WHERE catalog_name = ? AND seat = ? AND replica <> ? RETURNING replica",
                    row -> row.getString(1),
                    catalog,
                    seat,
                    replica);
            Map<TableName, String> inherited = new HashMap<>(present.holders());
            inherited.replaceAll((table, holder) -> earlier.contains(holder) ? replica : holder);
            return inherited;
        });
        // The first poll must not take this for an assignment that it has already found to be balanced.
        assignment = Assignment.EMPTY;
    }

    private synchronized void change(Change change) {
        adopt(database.transaction(connection -> {
            Sql sql = new Sql(connection);
            sql.query("SELECT 1 FROM firn_journal" + (database.isSqlite() ? "" : " FOR UPDATE"), row -> true);
            if (!hasLeft) {
                renewLease(sql);
            }
            Assignment present = read(sql);
            Map<TableName, String> next = change.apply(sql, present);
            return next.equals(present.holders()) ? present : write(sql, present, next);
        }));
    }

    private int renewLease(Sql sql) throws SQLException {
        return sql.update(
                "INSERT INTO firn_journal_replicas VALUES (?, ?, ?, %s + ?)".formatted(now)
                        + " ON CONFLICT (replica) DO UPDATE SET lease_end_millis = excluded.lease_end_millis",
                replica,
                catalog,
                seat,
                LEASE.toMillis());
    }

    /** Reads the holders only if their version is new. They may be newer than that version, and are then read again. */
    private Assignment read(Sql sql) throws SQLException {
        List<String[]> rows = sql.query(
                "SELECT holders_version, replica FROM firn_journal LEFT JOIN firn_journal_replicas"
                        + " ON catalog_name = ? AND lease_end_millis > " + now,
                row -> new String[] {row.getString(1), row.getString(2)},
                catalog);
        String version = rows.get(0)[0];
        Set<String> replicas =
                rows.stream().map(row -> row[1]).filter(Objects::nonNull).collect(Collectors.toSet());
        if (version.equals(assignment.version())) {
            return new Assignment(version, replicas, assignment.holders());
        }
        Map<TableName, String> holders = new HashMap<>();
        sql.query(
                        "SELECT table_name, replica FROM firn_journal_holders WHERE catalog_name = ?",
                        row -> Map.entry(TableName.parse(row.getString(1)), row.getString(2)),
                        catalog)
                .forEach(row -> holders.put(row.getKey(), row.getValue()));
        return new Assignment(version, replicas, holders);
    }

    private Assignment write(Sql sql, Assignment present, Map<TableName, String> next) throws SQLException {
        sql.updateEach(
                "DELETE FROM firn_journal_holders WHERE catalog_name = ? AND table_name = ?",
                present.holders().keySet().stream()
                        .filter(table -> !next.containsKey(table))
                        .map(table -> new Object[] {catalog, table.toString()})
                        .toList());
        sql.updateEach(
                "INSERT INTO firn_journal_holders VALUES (?, ?, ?)"
                        + " ON CONFLICT (catalog_name, table_name) DO UPDATE SET replica = excluded.replica",
                next.entrySet().stream()
                        .filter(held ->
                                !held.getValue().equals(present.holders().get(held.getKey())))
                        .map(held -> new Object[] {catalog, held.getKey().toString(), held.getValue()})
                        .toList());
        sql.update("DELETE FROM firn_journal_replicas WHERE lease_end_millis <= " + now);
        // Random, so that a restored database cannot come to a version that a replica has seen with other holders.
        String version = UUID.randomUUID().toString();
        sql.update("UPDATE firn_journal SET holders_version = ?", version);
        return new Assignment(version, present.replicas(), next);
    }

    private void adopt(Assignment next) {
        List<TableName> held =
                assignment.holders().keySet().stream().filter(this::holds).toList();
        assignment = next;
        held.stream()
                .filter(table -> !holds(table))
                .forEach(table -> releaseListeners.forEach(listener -> listener.accept(table)));
    }
}
