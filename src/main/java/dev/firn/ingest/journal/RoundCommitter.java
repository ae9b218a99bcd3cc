package dev.firn.ingest.journal;

import dev.firn.ingest.writer.AcknowledgedBatches;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.Receipt;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.dedup.ValidationResult;
import dev.firn.table.journal.JournalPosition;
import dev.firn.table.journal.JournalStore;
import dev.firn.table.journal.JournalTable;
import dev.firn.table.journal.Round;
import dev.firn.table.scan.NoPlaceForValueException;
import dev.firn.table.scan.UnreadableFileException;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits a table's entries in rounds. Any replica may do so at any time: each commit moves the table's {@link JournalPosition},
 * so of two that carry the same entries one loses, and having a holder only saves work.
 */
public final class RoundCommitter implements AcknowledgedBatches {
    private static final Logger LOG = LoggerFactory.getLogger(RoundCommitter.class);

    private final JournalStore store;
    private final JournalTables journalTables;
    private final ReceiptStore receiptStore;
    private final MemoryBudget budget;
    private final MeterRegistry registry;

    public RoundCommitter(
            JournalStore store,
            OpenTables tables,
            ReceiptStore receiptStore,
            MemoryBudget budget,
            MeterRegistry registry) {
        this.store = store;
        this.journalTables = new JournalTables(store, tables);
        this.receiptStore = receiptStore;
        this.budget = budget;
        this.registry = registry;
    }

    @Override
    public void commitAll(OpenTable table, Function<PendingWrite, ValidationResult> commit) {
        store.writer().awaitUnknownOutcomes();
        String uuid = table.lastSeen().orElseGet(table::refresh).uuid();
        OptionalLong newest = uuid == null ? OptionalLong.empty() : store.newestId(uuid);
        if (uuid == null || newest.isEmpty()) {
            return;
        }
        do {
            Optional<JournalTable> row = store.find(uuid).filter(found -> journalTables.adopt(found, table.name()));
            if (row.isEmpty()) {
                return;
            }
            if (!journalTables.catchUp(row.get(), refresh(table, uuid))) {
                store.rounds().seal(uuid).ifPresent(round -> new Run(table, round, commit).commit());
            }
        } while (store.hasEntryThrough(uuid, newest.getAsLong()));
    }

    private static TableMetadata refresh(OpenTable table, String uuid) {
        TableMetadata metadata = table.refresh();
        if (!uuid.equals(metadata.uuid())) {
            throw new NoSuchTableException("Cannot find %s any longer, as another table has its name", table.name());
        }
        return metadata;
    }

    /** The commits of one sealed round. There is one, unless the round does not fit in memory. */
    private final class Run {
        private final OpenTable table;
        private final Round round;
        private final Function<PendingWrite, ValidationResult> commit;
        private final Map<IdempotencyKey, Receipt> receipts = new HashMap<>();
        private int maxEntries = Integer.MAX_VALUE;
        // How many entries the present part has taken.
        private int entries;

        Run(OpenTable table, Round round, Function<PendingWrite, ValidationResult> commit) {
            this.table = table;
            this.round = round;
            this.commit = commit;
        }

        void commit() {
            TableMetadata metadata = refresh(table, round.tableUuid());
            while (positionIn(metadata).nextIn(round) < round.ids().length) {
                try {
                    commitPart(metadata);
                } catch (BudgetFullException | TooLargeException e) {
                    takeFewerEntries(e);
                } catch (NoPlaceForValueException e) {
                    table.commit(attempt -> e.makePlace(attempt.table()));
                    requireProgress(metadata, e);
                } catch (LostColumnsException e) {
                    table.commit(e::addThem);
                    requireProgress(metadata, e);
                } catch (NotFoundException | UnreadableFileException e) {
                    // A replica that has committed these entries deletes them, and their files.
                    requireProgress(metadata, e);
                } catch (CommitStateUnknownException e) {
                    // The caller's own batches are not in that commit, so their outcome is known.
                    throw new CommitFailedException(e, "Cannot confirm a commit of the journal to %s", table.name());
                }
                metadata = refresh(table, round.tableUuid());
            }
            store.rounds().finish(round);
        }

        private void commitPart(TableMetadata metadata) {
            JournalPosition position = positionIn(metadata);
            int from = position.nextIn(round);
            int last = (int) Math.min(round.ids().length, (long) from + maxEntries);
            long maxBytes = OfBudget.JOURNAL_COMMIT.of(budget);
            // Batches that wait for this round may fill the budget, and cannot free it first.
            MemoryBudget account = budget.withOverdraft();
            entries = 0;
            try (RoundReader reader = new RoundReader(table, metadata, receiptStore, receipts, account)) {
                Iterator<byte[]> read = Collections.emptyIterator();
                while (from + entries < last && (entries == 0 || reader.bytes() < maxBytes)) {
                    read = read.hasNext()
                            ? read
                            : store.rounds().read(round, from + entries, last).iterator();
                    entries++;
                    reader.read(read.next());
                }
                if (commitRows(reader.finish(), position.progressTo(round, from + entries, store.id()), account)) {
                    reader.consumedFiles().forEach(location -> delete(metadata, location));
                }
            }
        }

        /** Returns false if the entries must be read again, as the table is not what they were read for. */
        private boolean commitRows(RoundRows rows, Progress progress, MemoryBudget account) {
            while (true) {
                ValidationResult result;
                try (Reservation work = account.reserve()) {
                    result = commit.apply(rows.toWrite(progress, work));
                }
                if (result instanceof ValidationResult.Refused refused) {
                    refused.reasonsByRow().forEach((row, reason) -> rows.refuse(row, null, reason));
                } else if (result instanceof ValidationResult.Accepted accepted) {
                    count("firn.deleted.records", accepted.deleted());
                    count("firn.superseded.records", accepted.superseded());
                    return true;
                } else {
                    if (result instanceof ValidationResult.Duplicate duplicate) {
                        duplicate
                                .receipts()
                                .forEach(receipt -> receipts.put(receipt.key().name(), receipt));
                    }
                    return false;
                }
            }
        }

        private void takeFewerEntries(RuntimeException cause) {
            if (entries > 1) {
                maxEntries = entries / 2;
            } else if (cause instanceof BudgetFullException && budget.usedBytes() > OfBudget.UNCROWDED.of(budget)) {
                throw cause;
            } else {
                // An entry is held in several reservations, so it may fill the budget by itself.
                throw new CommitFailedException(
                        new TooLargeException(String.valueOf(cause.getMessage())),
                        "Cannot hold an entry of the journal for %s in firn.limits.buffer: raise it",
                        table.name());
            }
        }

        /** Fails unless the table has changed, so that another try may end otherwise. */
        private void requireProgress(TableMetadata before, RuntimeException cause) {
            if (table.refresh().metadataFileLocation().equals(before.metadataFileLocation())) {
                throw cause;
            }
        }

        private JournalPosition positionIn(TableMetadata metadata) {
            return JournalPosition.of(metadata, store.id());
        }

        private void count(String meter, int records) {
            registry.counter(meter, "table", table.name().toString()).increment(records);
        }

        private void delete(TableMetadata metadata, String location) {
            try {
                table.view(metadata).io().deleteFile(location);
            } catch (RuntimeException e) {
                LOG.warn("Cannot delete {}, which is left to the orphan sweep", location, e);
            }
        }
    }
}
