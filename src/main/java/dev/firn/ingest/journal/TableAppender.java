package dev.firn.ingest.journal;

import dev.firn.ingest.writer.PendingWrite;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Receipt;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.dedup.StateCondition;
import dev.firn.table.dedup.ValidationResult;
import dev.firn.table.journal.EntryWriter;
import dev.firn.table.journal.JournalPosition;
import dev.firn.table.journal.JournalTable;
import dev.firn.table.journal.NewEntry;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatuses;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;

/**
 * Writes one busy table's batches to the journal. It takes all that wait, checks them against the table as a commit would, and
 * makes them one entry. Those that arrive meanwhile make the next. An idle appender holds no thread.
 */
final class TableAppender {
    private static final int MAX_ENTRY_BYTES = 1 << 20;

    /** A batch that is encoded, with the files that it has staged. */
    private record Encoded(
            PendingWrite write,
            Header header,
            List<StateCondition> conditions,
            NewEntry.Batch batch,
            PrewrittenFiles files) {}

    /** The start of each entry for one state of the table. */
    private static final class Header {
        final Schema schema;
        final PartitionSpec spec;
        final boolean isUpsert;
        final byte[] bytes;

        Header(Schema schema, PartitionSpec spec, boolean isUpsert) {
            this.schema = schema;
            this.spec = spec;
            this.isUpsert = isUpsert;
            this.bytes = EntryLayout.of(schema, spec, isUpsert).toHeader();
        }
    }

    private final SqlJournal journal;
    private final OpenTable table;
    private final Deque<Encoded> waiting = new ArrayDeque<>();
    private boolean hasThread;
    private volatile @Nullable Header lastHeader;
    // Only the appender's thread uses it. It was read before the table last was.
    private @Nullable JournalTable row;

    TableAppender(SqlJournal journal, OpenTable table) {
        this.journal = journal;
        this.table = table;
    }

    @SuppressWarnings("ReferenceEquality") // Each eviction of a name leads to a new object.
    boolean writesTo(OpenTable other) {
        return table == other;
    }

    /** {@code seen} is any recent metadata of the table. */
    void submit(PendingWrite write, BatchHeader about, TableMetadata seen) {
        if (!write.requirements.schemaRequirement().holdsFor(seen)) {
            write.result().complete(new ValidationResult.StaleSchema());
        } else if (BatchEncoder.isLarge(write)) {
            journal.writer.executor().execute(() -> encode(write, about, seen));
        } else {
            encode(write, about, seen);
        }
    }

    private void encode(PendingWrite write, BatchHeader about, TableMetadata seen) {
        PrewrittenFiles files = new PrewrittenFiles(table);
        try {
            NewEntry.Batch batch = BatchEncoder.encode(write, about, () -> table.view(seen), files);
            files.sync();
            enqueue(new Encoded(write, headerFor(write, seen.spec()), about.conditions(), batch, files));
        } catch (RuntimeException | Error e) {
            files.close();
            write.result().completeExceptionally(e);
        }
    }

    private Header headerFor(PendingWrite write, PartitionSpec spec) {
        Header header = lastHeader;
        boolean isUpsert = write.rowChanges().isPresent();
        if (header == null
                || header.isUpsert != isUpsert
                || !header.spec.equals(spec)
                || !header.schema.sameSchema(write.rows.schema())) {
            header = new Header(write.rows.schema(), spec, isUpsert);
            lastHeader = header;
        }
        return header;
    }

    private synchronized void enqueue(Encoded batch) {
        if (!hasThread) {
            journal.writer.executor().execute(this::drain);
            hasThread = true;
        }
        waiting.add(batch);
    }

    /** The first waiting batches that can share an entry. */
    private synchronized List<Encoded> nextGroup() {
        List<Encoded> group = new ArrayList<>();
        long bytes = 0;
        while (!waiting.isEmpty()
                && bytes < MAX_ENTRY_BYTES
                && (group.isEmpty()
                        || waiting.getFirst().header().equals(group.get(0).header()))) {
            Encoded next = waiting.removeFirst();
            group.add(next);
            // A round must hold a whole entry in memory, staged rows included.
            bytes += next.write().bytes;
        }
        hasThread = !group.isEmpty();
        return group;
    }

    private void drain() {
        for (List<Encoded> group = nextGroup(); !group.isEmpty(); group = nextGroup()) {
            TableStatuses.Watch watch = journal.tables.statuses().watch(table.name(), Activity.COMMITS);
            try (watch) {
                while (!group.isEmpty()) {
                    append(group);
                }
            } catch (RuntimeException | Error e) {
                for (Encoded failed : group) {
                    failed.files().close();
                    failed.write().result().completeExceptionally(e);
                }
            }
        }
    }

    /** Takes the batches that get an answer out of the group. The others are for another try. */
    private void append(List<Encoded> group) {
        JournalTable known = row;
        TableMetadata metadata = table.refresh();
        if (known == null || !known.uuid().equals(metadata.uuid()) || journal.journalTables.catchUp(known, metadata)) {
            findRow(group, metadata);
            return;
        }
        try {
            answerWithoutEntry(group, metadata);
        } catch (NotFoundException e) {
            // A later commit deletes the receipt files that it has merged.
            if (table.refresh().metadataFileLocation().equals(metadata.metadataFileLocation())) {
                throw e;
            }
            return;
        }
        if (group.isEmpty()) {
            return;
        }
        NewEntry entry = new NewEntry(
                known,
                group.get(0).header().bytes,
                group.stream().map(Encoded::batch).toList());
        EntryWriter.Result result = PrewrittenFiles.handOver(
                group.stream().map(Encoded::files).toList(),
                () -> journal.store.writer().write(entry));
        if (result instanceof EntryWriter.Result.Written written) {
            for (int index = 0; index < group.size(); index++) {
                Receipt first = written.duplicates().get(index);
                answer(
                        group.get(index),
                        first == null
                                ? new ValidationResult.Journaled()
                                : new ValidationResult.Duplicate(List.of(first)));
            }
            group.clear();
        } else {
            row = null;
        }
    }

    private void findRow(List<Encoded> group, TableMetadata metadata) {
        String uuid = metadata.uuid();
        row = uuid == null ? null : journal.store.find(uuid).orElse(null);
        if (uuid != null && row == null) {
            journal.store.register(uuid, table.name(), JournalPosition.of(metadata, journal.store.id()));
        } else if (row == null || !journal.journalTables.adopt(row, table.name())) {
            row = null;
            while (!group.isEmpty()) {
                // The journal cannot tell this table from others, so its batches wait for their commits.
                group.get(0).files().close();
                journal.writer.submit(table, group.get(0).write());
                group.remove(0);
            }
        }
    }

    /** Answers the batches that the table has a receipt for, or that must be decoded again. */
    private void answerWithoutEntry(List<Encoded> group, TableMetadata metadata) {
        StateProperties.requireKnownVersion(metadata);
        Function<IdempotencyKey, Optional<Receipt>> receipts =
                group.stream().anyMatch(each -> each.batch().key() != null)
                        ? journal.receipts.finder(metadata, table.view(metadata).io())
                        : key -> Optional.empty();
        Map<SchemaRequirement, Boolean> holds = new HashMap<>();
        for (Iterator<Encoded> each = group.iterator(); each.hasNext(); ) {
            Encoded batch = each.next();
            Optional<Receipt> receipt =
                    Optional.ofNullable(batch.batch().key()).flatMap(keyed -> receipts.apply(keyed.key()));
            if (receipt.isPresent()) {
                each.remove();
                answer(batch, new ValidationResult.Duplicate(List.of(receipt.get())));
            } else if (!holds.computeIfAbsent(
                            batch.write().requirements.schemaRequirement(), schema -> schema.holdsFor(metadata))
                    || !batch.conditions().stream().allMatch(condition -> condition.holdsFor(metadata))) {
                each.remove();
                answer(batch, new ValidationResult.StaleSchema());
            }
        }
    }

    private void answer(Encoded batch, ValidationResult result) {
        if (result instanceof ValidationResult.Journaled) {
            batch.files().keep();
            journal.rounds.added(batch.batch().body().length + batch.batch().stagedBytes());
        }
        try {
            batch.files().close();
        } finally {
            batch.write().result().complete(result);
        }
    }
}
