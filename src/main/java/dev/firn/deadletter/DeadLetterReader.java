package dev.firn.deadletter;

import static org.apache.iceberg.expressions.Expressions.and;
import static org.apache.iceberg.expressions.Expressions.greaterThan;
import static org.apache.iceberg.expressions.Expressions.lessThanOrEqual;

import dev.firn.commit.CommitAttempt;
import dev.firn.commit.ManagedTable;
import dev.firn.commit.TableRegistry;
import dev.firn.commit.TableState;
import dev.firn.concurrent.ThreadPools;
import dev.firn.dedup.OffsetRange;
import dev.firn.dedup.SourceId;
import dev.firn.dedup.SourceOffsets;
import dev.firn.format.Payload;
import dev.firn.table.TableName;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.iceberg.DeleteFiles;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.StrictMetricsEvaluator;
import org.apache.iceberg.io.CloseableIterable;

/**
 * A table's dead letters at one moment, read as a log in the order of their ids. The main table keeps its offset in
 * this log as it does for any source; the letters up to that offset have been replayed.
 */
public final class DeadLetterReader {
    private static final long PAGE_BYTES = 4 << 20;
    private static final int LETTER_OVERHEAD_BYTES = 300;

    /** The letters whose ids are above some id and up to {@code through}. */
    public record Page(List<DeadLetter.Numbered> letters, long through, long bytes) {}

    private final ManagedTable table;
    private final Table view;
    private final SourceId source;
    private final long offset;
    private final long lastId;

    private DeadLetterReader(ManagedTable table, TableMetadata metadata, TableMetadata main) {
        DeadLetterSchema.requireOurs(table.name().toString(), metadata.schema());
        this.table = table;
        this.view = table.view(metadata);
        this.source =
                new SourceId(SourceId.REPLAY, metadata.uuid(), table.name().toString());
        this.offset = new SourceOffsets(main, source).offset(0);
        this.lastId = TableState.number(metadata, DeadLetterQueue.LAST_ID);
    }

    /** Opens the log of a table that has had dead letters. Pending ones are delivered first. */
    public static Optional<DeadLetterReader> open(
            TableRegistry tables, DeadLetterQueue deadLetterQueue, TableName name) {
        deadLetterQueue.deliver(name);
        return tables.refresh(name.deadLetters())
                .map(metadata -> new DeadLetterReader(
                        tables.get(name.deadLetters()),
                        metadata,
                        tables.get(name).refresh()));
    }

    /** The id of the last letter that was replayed, or 0. */
    public long replayedThrough() {
        return offset == OffsetRange.START ? 0 : offset - 1;
    }

    /** The id of the newest letter, or 0. Ids have no gaps, unless another engine has deleted rows. */
    public long lastId() {
        return lastId;
    }

    /** The offset range of a batch that replays the letters above one id and up to another. */
    public OffsetRange offsetRange(long after, long through) {
        return new OffsetRange(source, 0, after == 0 ? OffsetRange.START : after + 1, through + 1);
    }

    /** Reads the letters above one id and up to another, or as many of the first as fit in a few megabytes. */
    public Page read(long after, long through) {
        NavigableMap<Long, DeadLetter.Numbered> letters = new TreeMap<>();
        long bytes = 0;
        long end = through;
        Expression range = and(greaterThan(DeadLetterSchema.ID, after), lessThanOrEqual(DeadLetterSchema.ID, through));
        try (CloseableIterable<Record> rows =
                IcebergGenerics.read(view).where(range).build()) {
            for (Record row : rows) {
                if ((Long) row.getField(DeadLetterSchema.ID) <= end) {
                    DeadLetter.Numbered letter = DeadLetterSchema.read(row);
                    letters.put(letter.id(), letter);
                    bytes += sizeOf(letter);
                }
                while (bytes > PAGE_BYTES && letters.size() > 1) {
                    DeadLetter.Numbered last = letters.pollLastEntry().getValue();
                    bytes -= sizeOf(last);
                    end = last.id() - 1;
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + table.name(), e);
        }
        return new Page(List.copyOf(letters.values()), end, bytes);
    }

    /** Deletes the files that hold only letters up to this id, which must all have been replayed. */
    public void deleteThrough(long id) {
        Expression replayed = lessThanOrEqual(DeadLetterSchema.ID, id);
        table.commit(attempt -> source.id().equals(attempt.base().uuid()) && deleteWholeFiles(attempt, replayed));
    }

    private static boolean deleteWholeFiles(CommitAttempt attempt, Expression rows) {
        StrictMetricsEvaluator allMatch =
                new StrictMetricsEvaluator(attempt.base().schema(), rows);
        DeleteFiles delete = attempt.table().newDelete().scanManifestsWith(ThreadPools.SAME_THREAD);
        boolean any = false;
        try (CloseableIterable<FileScanTask> tasks =
                attempt.table().newScan().filter(rows).includeColumnStats().planFiles()) {
            for (FileScanTask task : tasks) {
                if (allMatch.eval(task.file())) {
                    delete.deleteFile(task.file());
                    any = true;
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Cannot list the files of " + attempt.table().name(), e);
        }
        if (any) {
            delete.commit();
        }
        return any;
    }

    private static long sizeOf(DeadLetter.Numbered numbered) {
        Payload raw = numbered.letter().raw();
        return (long) LETTER_OVERHEAD_BYTES
                + raw.bytes().length
                + Objects.toString(raw.context(), "").length()
                + numbered.letter().reason().length();
    }
}
