package dev.firn.table.deadletter;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * A table's dead letters at one moment, read as a log in the order of their ids. The main table keeps its offset in
 * this log as it does for any source; the letters up to that offset have been replayed. Letters that are still pending
 * come last, with the ids that their delivery will give them. One thread at a time may use a reader.
 */
public final class DeadLetterReader {

    private final OpenTables tables;
    private final DeadLetterQueue queue;
    private final TableName name;
    private final TableMetadata main;
    private final DeadLetterTables.@Nullable Found table;
    private final List<PendingLetterFile> pending;
    private @Nullable DeliveredLetters delivered;

    private DeadLetterReader(
            OpenTables tables,
            DeadLetterQueue queue,
            TableName name,
            TableMetadata main,
            List<PendingLetterFile> listed,
            DeadLetterTables.@Nullable Found table) {
        this.tables = tables;
        this.queue = queue;
        this.name = name;
        this.main = main;
        this.table = table;
        List<String> had = table == null ? List.of() : DeadLetterTables.delivered(table.metadata());
        this.pending =
                listed.stream().filter(file -> !had.contains(file.name())).toList();
    }

    /** Opens a table's log. This writes nothing, and so works while the dead-letter table cannot be written. */
    public static DeadLetterReader open(OpenTables tables, DeadLetterQueue queue, TableName name) {
        return of(tables, queue, name, tables.get(name).refresh());
    }

    /** The same, for metadata that has just been read. */
    public static DeadLetterReader of(OpenTables tables, DeadLetterQueue queue, TableName name, TableMetadata main) {
        // The main table is read first, so a file that it no longer lists is in the dead-letter table. One that it
        // lists is named there if it was delivered, unless a hundred later files were delivered between the two reads.
        return new DeadLetterReader(
                tables,
                queue,
                name,
                main,
                queue.undelivered(main),
                queue.letterTables.find(name, main).orElse(null));
    }

    /** The name that the dead-letter table has now, if there is one. */
    public Optional<TableName> letterTable() {
        return Optional.ofNullable(table).map(DeadLetterTables.Found::name);
    }

    TableMetadata main() {
        return main;
    }

    /** The id of the last letter that was replayed, or 0. */
    public long replayedThrough() {
        long offset = table == null ? OffsetRange.START : new SourceOffsets(main, source()).offset(0);
        return offset == OffsetRange.START ? 0 : offset - 1;
    }

    /** The id of the newest letter in the dead-letter table, or 0. Only letters up to it can be replayed. */
    public long deliveredThrough() {
        return table == null ? 0 : DeadLetterTables.lastId(table.metadata());
    }

    /** The id of the newest letter, or 0. Ids have no gaps, unless letters were discarded or deleted. */
    public long lastId() {
        return deliveredThrough()
                + pending.stream().mapToLong(PendingLetterFile::count).sum();
    }

    /** How many letters wait for a replay. */
    public long waiting() {
        long ids = deliveredThrough() - replayedThrough();
        return (ids <= 0 ? 0 : Math.max(0, Math.min(ids, stored() - storedThoughReplayed())))
                + lastId()
                - deliveredThrough();
    }

    private long stored() {
        Snapshot current = Objects.requireNonNull(table).metadata().currentSnapshot();
        Map<String, String> totals = current == null ? Map.of() : current.summary();
        return PropertyUtil.propertyAsLong(totals, SnapshotSummary.TOTAL_RECORDS_PROP, Long.MAX_VALUE)
                - PropertyUtil.propertyAsLong(totals, SnapshotSummary.TOTAL_POS_DELETES_PROP, 0);
    }

    /** A replay removes its letters only at its end. Once they are seen to be gone, no manifest is read for this again. */
    private long storedThoughReplayed() {
        DeadLetterTables.Found letters = Objects.requireNonNull(table);
        String uuid = letters.metadata().uuid();
        long replayed = replayedThrough();
        if (replayed <= Objects.requireNonNullElse(queue.removedThrough.getIfPresent(uuid), 0L)) {
            return 0;
        }
        DeliveredLetters files = matching(Expressions.lessThanOrEqual(DeadLetterSchema.ID, replayed));
        long count = queue.reads.read(memory -> files.countThrough(replayed, memory));
        if (count == 0) {
            queue.removedThrough.put(uuid, replayed);
        }
        return count;
    }

    /** An id, this one or a higher, up to which no later letter waits. It passes over whole files' worth of gaps. */
    public long skipGap(long after) {
        long from = Math.min(Math.max(after, replayedThrough()), lastId());
        return from >= deliveredThrough()
                ? from
                : delivered().firstIdAbove(from).map(id -> id - 1).orElse(deliveredThrough());
    }

    /** The offset range of a batch that replays the letters above one id and up to another. */
    public OffsetRange offsetRange(long after, long through) {
        return new OffsetRange(source(), 0, after == 0 ? OffsetRange.START : after + 1, through + 1);
    }

    /**
     * Reads the letters above one id and up to another, or as many of the first as fit in a page. The caller closes it.
     *
     * @throws BudgetFullException if the memory for it is not free now
     */
    public DeadLetterPage read(long after, long through) {
        // A pending file that has been delivered and deleted meanwhile has left its letters under the same ids.
        return tryRead(after, through).orElseGet(() -> open(tables, queue, name).read(after, through));
    }

    private Optional<DeadLetterPage> tryRead(long after, long through) {
        return queue.reads.read(memory -> {
            DeadLetterPage page = new DeadLetterPage(after, through, memory);
            try {
                if (after < deliveredThrough()) {
                    delivered().fill(page, memory);
                }
                if (addPending(page)) {
                    return Optional.of(page);
                }
                page.close();
                return Optional.empty();
            } catch (RuntimeException e) {
                page.close();
                throw e;
            }
        });
    }

    /** Removes the letters up to this id from the dead-letter table. They must all have been replayed. */
    public void deleteThrough(long id) {
        remove(LetterRemoval.Choice.through(id), id);
    }

    /** Removes letters from the dead-letter table as it is now. Those up to {@code replayed} do not count as waiting. */
    LetterRemoval.Removed remove(LetterRemoval.Choice choice, long replayed) {
        if (table == null) {
            return LetterRemoval.Removed.NOTHING;
        }
        String uuid = table.metadata().uuid();
        OpenTable letters = queue.letterTables.migrated(name, main, table);
        return queue.reads.read(memory -> letters.commitWithPriority(attempt -> uuid.equals(
                        attempt.base().uuid())
                ? new LetterRemoval(LetterTableMigration.addColumns(attempt.table()), memory).stage(choice, replayed)
                : LetterRemoval.Removed.NOTHING));
    }

    /** Whether the metrics of the dead-letter table leave room for a letter that matches. */
    boolean mayHave(Expression filter) {
        return table != null && !matching(filter).isEmpty();
    }

    private DeliveredLetters matching(Expression filter) {
        return new DeliveredLetters(queue.letterTables.view(Objects.requireNonNull(table)), filter);
    }

    private SourceId source() {
        DeadLetterTables.Found letters = Objects.requireNonNull(table);
        return new SourceId(
                SourceId.REPLAY, letters.metadata().uuid(), letters.name().toString());
    }

    private DeliveredLetters delivered() {
        if (delivered == null) {
            delivered = matching(Expressions.greaterThan(DeadLetterSchema.ID, replayedThrough()));
        }
        return delivered;
    }

    /** Returns false if a file is no longer pending. */
    private boolean addPending(DeadLetterPage page) {
        long before = deliveredThrough();
        for (PendingLetterFile file : pending) {
            if (!page.hasAll(before + 1, before + file.count())) {
                AtomicLong id = new AtomicLong(before);
                try {
                    StagedDeadLetterFile.read(
                            tables.get(name).view(main).io().newInputFile(file.path()), file.count(), entry -> {
                                if (page.wants(id.incrementAndGet())) {
                                    page.add(new DeadLetter.Numbered(id.get(), entry.commit(), entry.letter()), 0);
                                }
                                return id.get() < page.through();
                            });
                } catch (NotFoundException e) {
                    if (PendingLetterFile.of(tables.get(name).refresh()).contains(file)) {
                        throw file.missing(name);
                    }
                    return false;
                }
            }
            before += file.count();
        }
        return true;
    }
}
