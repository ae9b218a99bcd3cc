package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import dev.firn.table.catalog.Sql;
import dev.firn.table.catalog.SqlDatabase;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * Work that one replica, its owner, offers to the others, as those see it. The owner sees it through a {@link JobBatch}. A claim
 * ends unless it is renewed, and another replica may then take the job. That only saves work: of several runs of a job, the
 * first result is kept. This class does not know what work and results hold. Thread-safe.
 */
public final class JobStore {
    /** The addressee of a job that any replica may claim. */
    static final String ANYONE = "";

    private static final Duration CLAIM = Duration.ofSeconds(10);
    private static final String ONE_JOB = " WHERE batch = ? AND number = ?";

    /**
     * What there is to do for this replica.
     *
     * @param hasOpen whether a job waits that any replica may claim
     * @param hasAddressed whether one waits for this replica in particular
     * @param ofDeadOwners jobs that nobody waits for, as their owners' leases have ended
     * @param forgotten this replica's own jobs, which it could not remove when it stopped waiting for them
     */
    public record Survey(boolean hasOpen, boolean hasAddressed, List<Job> ofDeadOwners, List<Job> forgotten) {}

    /** A job that this replica has claimed, and what it is to do. */
    @SuppressWarnings("ArrayRecordComponent") // Nothing compares claims or changes the array.
    public record Claim(Job job, byte[] work) {}

    /** What the renewal of a claim tells its runner. */
    public enum Renewal {
        GO_ON,
        /** The owner wants what is done so far. */
        HURRY,
        /** The job was withdrawn, or another replica has it. */
        GIVE_UP
    }

    private record Row(Job job, String owner, String addressee, boolean isOwnerAlive) {}

    final SqlDatabase database;
    final String catalog;
    final String replica;
    final String now;
    /** A condition for jobs that have no result and no live claim. */
    final String unclaimed;
    /** The batches that threads of this replica wait for. */
    final Set<String> awaited = ConcurrentHashMap.newKeySet();

    private final String ownerAlive;
    private final Supplier<Set<String>> liveReplicas;

    JobStore(SqlDatabase database, String catalog, String replica, Supplier<Set<String>> liveReplicas) {
        this.database = database;
        this.catalog = catalog;
        this.replica = replica;
        this.liveReplicas = liveReplicas;
        this.now = JournalSchema.now(database);
        this.unclaimed = "result IS NULL AND claim_end_millis <= " + now;
        this.ownerAlive =
                "owner IN (SELECT replica FROM firn_journal_replicas WHERE lease_end_millis > %s)".formatted(now);
    }

    /** How many other replicas were alive at the last poll of the holders. It does no I/O. */
    public int peers() {
        return (int) liveReplicas.get().stream()
                .filter(other -> !other.equals(replica))
                .count();
    }

    /** Offers a job for each piece of work to all other replicas. */
    public JobBatch offer(TableName table, List<byte[]> work) {
        return new JobBatch(this, table, ANYONE, work);
    }

    /** Offers one job to one replica. */
    public JobBatch offerTo(String addressee, TableName table, byte[] work) {
        return new JobBatch(this, table, addressee, List.of(work));
    }

    /** It takes one query, which locks nothing. */
    public Survey survey() {
        Set<String> waitedFor = new HashSet<>(awaited);
        List<Row> rows = database.read(connection -> new Sql(connection)
                .query(
                        "SELECT batch, number, table_name, owner, addressee, %s FROM firn_journal_jobs"
                                        .formatted(ownerAlive)
                                + " WHERE catalog_name = ? AND (owner = ? OR NOT %s OR %s)"
                                        .formatted(ownerAlive, unclaimed),
                        row -> new Row(job(row), row.getString(4), row.getString(5), row.getBoolean(6)),
                        catalog,
                        replica));
        waitedFor.addAll(awaited);
        Set<String> addressees = new HashSet<>();
        List<Job> ofDeadOwners = new ArrayList<>();
        List<Job> forgotten = new ArrayList<>();
        for (Row row : rows) {
            if (row.owner().equals(replica)) {
                if (!waitedFor.contains(row.job().batch())) {
                    forgotten.add(row.job());
                }
            } else if (row.isOwnerAlive()) {
                addressees.add(row.addressee());
            } else {
                ofDeadOwners.add(row.job());
            }
        }
        return new Survey(addressees.contains(ANYONE), addressees.contains(replica), ofDeadOwners, forgotten);
    }

    /** Claims the oldest of other replicas' jobs that anyone may claim. */
    public Optional<Claim> claimOpen() {
        return claim(ANYONE);
    }

    /** Claims the oldest job that was offered to this replica alone. */
    public Optional<Claim> claimAddressed() {
        return claim(replica);
    }

    /** Call it every few seconds while the job runs. */
    public Renewal renew(Job job) {
        return database
                .transaction(connection -> new Sql(connection)
                        .query(
                                "UPDATE firn_journal_jobs SET claim_end_millis = %s + ?".formatted(now) + ONE_JOB
                                        + " AND runner = ? AND result IS NULL RETURNING is_hurried",
                                row -> row.getBoolean(1) ? Renewal.HURRY : Renewal.GO_ON,
                                CLAIM.toMillis(),
                                job.batch(),
                                job.number(),
                                replica))
                .stream()
                .findFirst()
                .orElse(Renewal.GIVE_UP);
    }

    /**
     * Stores the job's result, and returns false if the job is gone or has one. It fails as {@link SqlDatabase#transaction}
     * does.
     */
    public boolean finish(Job job, byte[] result) {
        return update(
                        "UPDATE firn_journal_jobs SET result = ?" + ONE_JOB + " AND result IS NULL",
                        result,
                        job.batch(),
                        job.number())
                > 0;
    }

    /** Leaves a job that this replica could not do to its owner. An empty result says so. */
    public void decline(Job job) {
        update(
                "UPDATE firn_journal_jobs SET result = ?" + ONE_JOB + " AND result IS NULL AND runner = ?",
                new byte[0],
                job.batch(),
                job.number(),
                replica);
    }

    /** The job's result, if a replica has done it. */
    public Optional<byte[]> result(Job job) {
        return database
                .read(connection -> new Sql(connection)
                        .query(
                                "SELECT result FROM firn_journal_jobs" + ONE_JOB + " AND length(result) > 0",
                                row -> row.getBytes(1),
                                job.batch(),
                                job.number()))
                .stream()
                .findFirst();
    }

    /** Deletes the job, and returns its result if it was open to anyone and a replica has done it. */
    public Optional<byte[]> remove(Job job) {
        return database
                .transaction(connection -> new Sql(connection)
                        .query(
                                "DELETE FROM firn_journal_jobs" + ONE_JOB + " RETURNING addressee, result",
                                row -> row.getString(1).equals(ANYONE)
                                        ? Objects.requireNonNullElse(row.getBytes(2), new byte[0])
                                        : new byte[0],
                                job.batch(),
                                job.number()))
                .stream()
                .filter(result -> result.length > 0)
                .findFirst();
    }

    int update(String sql, Object... parameters) {
        return database.transaction(connection -> new Sql(connection).update(sql, parameters));
    }

    private Optional<Claim> claim(String addressee) {
        // SQLite has one writer at a time, so no row is ever locked there.
        String statement =
                """
                UPDATE firn_journal_jobs SET runner = ?, claim_end_millis = %s + ? WHERE (batch, number) = (
                  SELECT batch, number FROM firn_journal_jobs
                  WHERE catalog_name = ? AND addressee = ? AND owner <> ? AND %s AND %s
                  ORDER BY created_millis, number LIMIT 1 %s)
                RETURNING batch, number, table_name, work""".formatted(now, unclaimed, ownerAlive, database.isSqlite() ? "" : "FOR UPDATE SKIP LOCKED");
        return database
                .transaction(connection -> new Sql(connection)
                        .query(
                                statement,
                                row -> new Claim(job(row), row.getBytes(4)),
                                replica,
                                CLAIM.toMillis(),
                                catalog,
                                addressee,
                                replica))
                .stream()
                .findFirst();
    }

    private static Job job(ResultSet row) throws SQLException {
        return new Job(row.getString(1), row.getInt(2), TableName.parse(row.getString(3)));
    }
}
