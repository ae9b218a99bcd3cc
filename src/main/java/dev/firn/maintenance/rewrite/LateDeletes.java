package dev.firn.maintenance.rewrite;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.table.scan.DeletedRows;
import dev.firn.table.scan.PositionDeleteReader;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.DeleteFileSet;
import org.jspecify.annotations.Nullable;

/**
 * The rows that have been deleted from a rewrite's inputs since it read them, as positions in the files that it wrote.
 * All rows of an input that has left the table count as deleted: whoever removed it has written its surviving rows to
 * another file.
 */
final class LateDeletes {
    /** One input, and how far its deletes are known. */
    private static final class Source {
        final FileScanTask planned;
        // The range of its rows among all that were read.
        final long from;
        final long to;
        // The delete files that are accounted for, or null if all of them must be read again.
        @Nullable
        Set<DeleteFile> known;

        // The positions that were already deleted when the rewrite read the file. Null until it is needed.
        @Nullable
        BitSet skipped;

        Source(RewriteResult.Input input, long from) {
            this.planned = input.task();
            this.from = from;
            this.to = from + input.rows();
            this.known = DeleteFileSet.of(planned.deletes());
        }
    }

    private final RewriteResult.Group group;
    private final MemoryBudget budget;
    private final Reservation memory;
    private final List<Source> sources = new ArrayList<>();
    private final long rows;
    private @Nullable BitSet deleted;

    /** What it keeps, a few bits for each row, is charged to {@code memory}. */
    LateDeletes(RewriteResult.Group group, MemoryBudget budget, Reservation memory) {
        this.group = group;
        this.budget = budget;
        this.memory = memory;
        long read = 0;
        for (RewriteResult.Input input : group.inputs()) {
            sources.add(new Source(input, read));
            read += input.rows();
        }
        this.rows = read;
    }

    /**
     * Reads the delete files that it has not seen yet. After a failure it may be repeated.
     *
     * @param deletes those of each input that is still in the table, by its location
     * @return false if the written files are of no use, as they lack a row whose delete was rolled back
     */
    boolean catchUp(Table table, Map<String, List<DeleteFile>> deletes) {
        for (Source source : sources) {
            List<DeleteFile> now = deletes.get(source.planned.file().location());
            if (now == null) {
                deleted().set((int) source.from, (int) source.to);
                source.known = null;
            } else if (!DeleteFileSet.of(now).equals(source.known) && !catchUp(table, source, now)) {
                return false;
            }
        }
        return true;
    }

    /** The deleted positions of each written file that has any. */
    Map<DataFile, PositionDeleteIndex> positions(FileIO io) {
        Map<DataFile, PositionDeleteIndex> positions = new HashMap<>();
        if (deleted != null && !deleted.isEmpty()) {
            Objects.requireNonNull(group.order())
                    .forEachPlace(deleted, io, new Splitter(group.written().iterator(), positions));
        }
        return positions;
    }

    private boolean catchUp(Table table, Source source, List<DeleteFile> now) {
        if (source.skipped == null) {
            source.skipped = DeletedRows.of(table, source.planned, source.planned.deletes(), budget, memory);
        }
        BitSet skipped = source.skipped;
        Set<DeleteFile> known =
                source.known != null && DeleteFileSet.of(now).containsAll(source.known) ? source.known : null;
        try (Reservation reading = budget.reserve()) {
            List<DeleteFile> unseen = now.stream()
                    .filter(file -> known == null || !known.contains(file))
                    .toList();
            BitSet late = DeletedRows.of(table, source.planned, unseen, budget, reading);
            BitSet all = deleted();
            if (known == null) {
                if (!skipped.stream().allMatch(late::get)) {
                    return false;
                }
                all.clear((int) source.from, (int) source.to);
            }
            RowOrder.renumber(late, skipped, row -> all.set((int) source.from + row));
        }
        source.known = DeleteFileSet.of(now);
        return true;
    }

    private BitSet deleted() {
        if (deleted == null) {
            if (rows > Integer.MAX_VALUE) {
                throw new TooLargeException(
                        "Cannot carry deletes over to a file of over 2^31 rows: lower write.target-file-size-bytes");
            }
            // One bit for each row here, and as much again for the positions that are made from it.
            memory.grow(2 * rows / Byte.SIZE);
            deleted = new BitSet((int) rows);
        }
        return deleted;
    }

    /** Turns ascending places among all written rows into positions in their files. */
    private static final class Splitter implements LongConsumer {
        private final Iterator<DataFile> files;
        private final Map<DataFile, PositionDeleteIndex> positions;
        private PositionDeleteIndex current = PositionDeleteIndex.empty();
        private long from;
        private long to;

        Splitter(Iterator<DataFile> files, Map<DataFile, PositionDeleteIndex> positions) {
            this.files = files;
            this.positions = positions;
        }

        @Override
        public void accept(long place) {
            while (place >= to) {
                DataFile file = files.next();
                from = to;
                to += file.recordCount();
                if (place < to) {
                    current = PositionDeleteReader.newIndex();
                    positions.put(file, current);
                }
            }
            current.delete(place - from);
        }
    }
}
