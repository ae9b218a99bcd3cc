package dev.firn.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.journal.SqlJournal;
import dev.firn.model.table.TableName;
import dev.firn.table.catalog.SqlDatabase;
import dev.firn.table.journal.Backlog;
import dev.firn.table.journal.JournalPosition;
import dev.firn.table.journal.JournalStore;
import dev.firn.testing.BusyTables;
import dev.firn.testing.TestCatalog;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;

/** The journal of one schedule's processes, and what they and other engines do to it apart from sending requests. */
final class SharedJournal implements AutoCloseable {
    /** How a table remembers which entries it has. */
    enum Position {
        ROUND,
        /** The wrong design, for the negative control: each entry up to the highest id that the table has counts as stored. */
        HIGHEST_ID
    }

    /** What each schedule with a journal is given. The tally counts the events of all. */
    record Setup(Position position, Map<JournalEvent, Integer> tally) {}

    // Blanks count towards the size from which a batch is staged, and cost next to nothing to store.
    private static final String PADDING = " ".repeat(300_000);

    final SqlDatabase database;
    final HiddenEntries entries;

    private final Schedule schedule;
    private final TestCatalog real;
    private final Setup setup;
    private final JournalStore store;
    private final Random random;
    private int changes;

    SharedJournal(Schedule schedule, TestCatalog real, Setup setup) {
        this.schedule = schedule;
        this.real = real;
        this.setup = setup;
        this.database = real.database();
        this.store = real.journal();
        this.entries = new HiddenEntries(database);
        this.random = schedule.random;
    }

    /** Gives some records so many blanks that their request is staged in files. */
    String sometimesLarge(String record) {
        return random.nextInt(5) == 0 ? "{" + PADDING + record.substring(1) : record;
    }

    /** Spends the process's budgets of commits, so that its requests go to the journal. No fault strikes meanwhile. */
    void makeBusy(Node node) {
        if (!node.hasBusyTables) {
            node.hasBusyTables = true;
            schedule.withoutFaults(() -> schedule.tables()
                    .forEach(table -> BusyTables.spendBudget(node.replica, table, done -> node.finish(List.of(done)))));
        }
    }

    /** Has the process commit a table's entries, hold tables, or look on while another engine changes one. */
    void act(Node node) {
        TableName table = schedule.tables().get(random.nextInt(schedule.tables().size()));
        int act = random.nextInt(7);
        schedule.trace.add("journal act " + act + " on " + table);
        if (act < 3) {
            schedule.isShortOfMemory = act == 0;
            attempt(node, () -> node.replica.journal.flush(table));
            schedule.isShortOfMemory = false;
        } else if (act < 5) {
            // The database's clock passes the interval and every lease, also that of a holder which has only stalled.
            entries.execute(
                    "UPDATE firn_journal_entries SET created_millis = 0",
                    "UPDATE firn_journal_replicas SET lease_end_millis = 0");
            attempt(node, ((SqlJournal) node.replica.journal)::poll);
        } else if (!schedule.postdated) {
            // Iceberg refuses a commit that is dated before the last one.
            changeAsAnotherEngine(real.table(table.toString()));
        }
        if (random.nextInt(3) == 0) {
            revealEntries();
        }
    }

    /** While an entry is not visible yet, other processes add later ones and commit them. */
    void overtake() {
        schedule.act(schedule::requestAnew);
        schedule.act();
        schedule.act(this::flushAll);
    }

    /** Once the faults have ended, one flush of each table empties the journal. */
    void drain(Node node) {
        revealEntries();
        flushAll(node);
        assertThat(store.backlogs()).as("entries after a flush").isEmpty();
    }

    /** Ends the transactions of all entries that are not visible yet. */
    void revealEntries() {
        entries.revealAll();
        if (setup.position() == Position.HIGHEST_ID) {
            for (Backlog backlog : store.backlogs()) {
                long highestId = JournalPosition.of(
                                schedule.outsider.tables.get(backlog.table()).refresh(), store.id())
                        .highestId();
                entries.execute("DELETE FROM firn_journal_entries WHERE table_uuid = '%s' AND id <= %d"
                        .formatted(backlog.tableUuid(), highestId));
            }
        }
    }

    void noteFault(JournalEvent fault) {
        schedule.faults++;
        note(fault);
    }

    void note(JournalEvent event) {
        setup.tally().merge(event, 1, Integer::sum);
        schedule.trace.add(event + " in the journal");
    }

    private void flushAll(Node node) {
        attempt(node, () -> schedule.tables().forEach(node.replica.journal::flush));
    }

    private void attempt(Node node, Runnable work) {
        int faultsBefore = schedule.faults;
        try {
            work.run();
        } catch (RuntimeException | Node.Crash e) {
            schedule.trace.add("-> " + e);
            if (schedule.faults == faultsBefore) {
                throw e;
            }
        }
        node.finish(List.of());
    }

    /** After each of these, entries that wait have another layout than the table, and staged files may have to be read. */
    private void changeAsAnotherEngine(Table table) {
        if (!store.backlogs().isEmpty()) {
            note(JournalEvent.CHANGED_TABLE);
        }
        String name = "other" + changes++;
        if (random.nextBoolean()
                || table.spec().fields().stream().anyMatch(field -> field.name().equals("bucket"))) {
            table.updateSchema()
                    .addColumn(name, Types.StringType.get())
                    .moveFirst(name)
                    .commit();
        } else {
            table.updateSpec().addField("bucket", Expressions.bucket("id", 2)).commit();
        }
    }

    @Override
    public void close() {
        entries.revealAll();
        entries.execute(
                "DELETE FROM firn_journal_replicas",
                "DELETE FROM firn_journal_holders",
                "DELETE FROM firn_journal_forwards");
        store.backlogs().forEach(backlog -> store.discard(backlog.tableUuid()));
    }
}
