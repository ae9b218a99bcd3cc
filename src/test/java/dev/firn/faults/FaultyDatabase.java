package dev.firn.faults;

import dev.firn.table.catalog.SqlDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Random;
import org.apache.iceberg.ClientPool;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.jdbc.UncheckedSQLException;

/** The journal's database as one node sees it, with faults drawn from the schedule's seed. */
final class FaultyDatabase implements SqlDatabase {
    private static final double CHANCE_BEFORE = 0.05;
    private static final double CHANCE_AT_COMMIT = 0.15;
    private static final double CHANCE_OF_LATE_ID = 0.25;

    private final Schedule schedule;
    private final SharedJournal journal;
    private final Random random;
    // Null while the node starts.
    private Injector injector;

    FaultyDatabase(Schedule schedule, SharedJournal journal) {
        this.schedule = schedule;
        this.journal = journal;
        this.random = schedule.random;
    }

    void inject(Injector faults) {
        injector = faults;
    }

    @Override
    public boolean isSqlite() {
        return true;
    }

    @Override
    public <R> R read(ClientPool.Action<R, Connection, SQLException> query) {
        before();
        return journal.database.read(query);
    }

    @Override
    public <R> R transaction(ClientPool.Action<R, Connection, SQLException> work) {
        before();
        if (strikes(CHANCE_AT_COMMIT / 3)) {
            throw unknown(JournalEvent.LOST_REQUEST);
        }
        long lastId = journal.entries.lastId();
        R result = journal.entries.transaction(work, journal::revealEntries);
        if (journal.entries.lastId() > lastId) {
            afterInsert(lastId);
        }
        if (strikes(CHANCE_AT_COMMIT)) {
            if (random.nextBoolean()) {
                throw unknown(JournalEvent.LOST_REPLY);
            }
            journal.noteFault(JournalEvent.CRASH_AFTER_TRANSACTION);
            throw injector.crash();
        }
        return result;
    }

    @Override
    public void close() {}

    private void before() {
        if (!strikes(CHANCE_BEFORE)) {
            return;
        }
        switch (random.nextInt(4)) {
            case 0 -> {
                journal.noteFault(JournalEvent.CRASH);
                throw injector.crash();
            }
            case 1 -> {
                journal.noteFault(JournalEvent.IO_ERROR);
                throw new UncheckedSQLException(new SQLException("Injected"), "Cannot connect to the journal");
            }
            default -> {
                journal.noteFault(JournalEvent.STALL);
                schedule.act();
            }
        }
    }

    private void afterInsert(long lastIdBefore) {
        if (journal.entries.number(
                        "SELECT count(*) FROM firn_journal_entries WHERE bytes > length(body) AND id > " + lastIdBefore)
                > 0) {
            journal.note(JournalEvent.STAGED_BATCH);
        }
        if (!schedule.wantsFaults() || random.nextDouble() >= CHANCE_OF_LATE_ID) {
            return;
        }
        journal.entries.hideAfter(lastIdBefore);
        if (random.nextInt(3) == 0) {
            throw unknown(JournalEvent.ABANDONED_LATE_ID);
        }
        journal.noteFault(JournalEvent.LATE_ID);
        journal.overtake();
        journal.revealEntries();
    }

    private boolean strikes(double chance) {
        return injector != null && injector.strikes(chance);
    }

    private CommitStateUnknownException unknown(JournalEvent fault) {
        journal.noteFault(fault);
        return new CommitStateUnknownException(new SQLException("Injected"));
    }
}
