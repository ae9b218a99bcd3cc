package dev.firn.table.deadletter;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.InputFile;
import org.jspecify.annotations.Nullable;

/**
 * A table's dead letters at one moment, read as a log in the order of their ids. The main table keeps its offset in
 * this log as it does for any source; the letters up to that offset have been replayed. Letters that are still pending
 * come last, with the ids that their delivery will give them. The letters of commits that were rolled back are void, and are left out. One thread at a time may use a reader.
 */
public final class DeadLetterReader {
    private final OpenTables tables;
    private final DeadLetterQueue queue;
    private final TableName name;
    private final TableMetadata main;
    private final DeadLetterTables.@Nullable Found table;
    private final List<PendingLetterFile> pending;
    private final VoidLetters voidLetters;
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
        this.voidLetters = new VoidLetters(main);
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

    TableName name() {
        return name;
    }

    DeadLetterTables.@Nullable Found table() {
        return table;
    }

    VoidLetters voidLetters() {
        return voidLetters;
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
        return queue.waitingCounter.count(this)
                + pending.stream()
                        .filter(file -> !isVoid(file))
                        .mapToLong(PendingLetterFile::count)
                        .sum();
    }

    /** All letters of a pending file have the same commit, so the first one tells. */
    private boolean isVoid(PendingLetterFile file) {
        if (voidLetters.isEmpty()) {
            return false;
        }
        List<StagedDeadLetterFile.Entry> first = new ArrayList<>();
        try {
            StagedDeadLetterFile.read(inputOf(file), 1, first::add);
            return voidLetters.contains(first.get(0).commit());
        } catch (NotFoundException e) {
            // It has just been delivered, or it is lost, which a list of the letters reports.
            return false;
        }
    }

    private InputFile inputOf(PendingLetterFile file) {
        return tables.get(name).view(main).io().newInputFile(file.path());
    }

    /** The id after which a list should begin: {@code after}, or a higher one if the letters in between are known to be gone. */
    public long skipGap(long after) {
        long from = Math.min(Math.max(after, replayedThrough()), lastId());
        if (from >= deliveredThrough()) {
            return from;
        }
        if (voidLetters.isEmpty()) {
            return delivered().firstIdAbove(from).map(id -> id - 1).orElse(deliveredThrough());
        }
        LetterChoice later = LetterChoice.after(from);
        DeliveredLetters files = matching(later.filter());
        long first = queue.reads.read(memory ->
                files.lowestId(later.test().and(voidLetters.letters().test().negate()), memory));
        return Math.min(first - 1, deliveredThrough());
    }

    /** The offset range of a batch that replays the letters above one id and up to another. */
    public OffsetRange offsetRange(long after, long through) {
        return new OffsetRange(
                source(),
                0,
                after == 0 ? OffsetRange.START : after + 1,
                through + 1,
                new OffsetMetadata(voidLetters.epoch(), OffsetMetadata.UNKNOWN_TIME, null));
    }

    /**
     * Reads the letters above one id and up to another, or as many of the first as fit in a page. The caller closes it.
     *
     * @throws BudgetFullException if the memory for it is not free now
     */
    public DeadLetterPage read(long after, long through) {
        // A pending file that has been delivered and deleted meanwhile has left its letters under the same ids.
        return readPage(after, through, (page, memory) -> {
                    if (after < deliveredThrough()) {
                        delivered().fill(page, memory);
                    }
                    return addPending(page);
                })
                .orElseGet(() -> open(tables, queue, name).read(after, through));
    }

    /** Reads the first rows that a replay has taken. There are none if the dead-letter table has been replaced since. */
    DeadLetterPage readReplayed(ReplayedLetters.Replay replay) {
        return readPage(replay.after(), replay.through(), (page, memory) -> {
                    if (table != null && table.metadata().uuid().equals(replay.letterTableUuid())) {
                        matching(LetterChoice.after(replay.after()).filter()).fill(page, memory);
                    }
                    return true;
                })
                .orElseThrow();
    }

    /** Gives nothing if {@code fill} returns false. */
    private Optional<DeadLetterPage> readPage(
            long after, long through, BiPredicate<DeadLetterPage, MemoryBudget> fill) {
        return queue.reads.read(memory -> {
            DeadLetterPage page = new DeadLetterPage(after, through, voidLetters, memory);
            try {
                if (fill.test(page, memory)) {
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

    /** Gives the pages of all letters that no replay has passed. Each is closed afterwards. */
    void forEachPage(Consumer<DeadLetterPage> action) {
        long after = replayedThrough();
        while (after < lastId()) {
            try (DeadLetterPage page = read(after, lastId())) {
                action.accept(page);
                after = page.through();
            }
        }
    }

    /** The names of the files with the oversized payloads of some letters of each page. This reads every letter. */
    Set<String> payloadFiles(Function<DeadLetterPage, List<DeadLetter.Numbered>> letters) {
        Set<String> files = new HashSet<>();
        forEachPage(page -> letters.apply(page).stream()
                .flatMap(each -> Stream.ofNullable(each.letter().payloadFile()))
                .filter(OversizedPayloads::isFileName)
                .forEach(files::add));
        return files;
    }

    /** Removes the letters up to this id from the dead-letter table. They must all have been replayed. */
    public void deleteThrough(long id) {
        DeadLetterReader now = open(tables, queue, name);
        if (table != null
                && now.table != null
                && now.table.metadata().uuid().equals(table.metadata().uuid())) {
            new DeadLetterRemover(tables, queue).remove(now, LetterChoice.through(id));
        }
    }

    /** Whether the metrics of the dead-letter table leave room for a letter that matches. */
    boolean mayHave(Expression filter) {
        return table != null && !matching(filter).isEmpty();
    }

    /** The files of the dead-letter table whose metrics leave room for a row that matches. */
    DeliveredLetters matching(Expression filter) {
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
                    StagedDeadLetterFile.read(inputOf(file), file.count(), entry -> {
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
