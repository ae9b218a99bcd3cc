package dev.firn.table.scan;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.types.TypeUtil;

/** Works out which rows of a data file its delete files remove, in bounded memory. */
public final class DeletedRows {

    private static final int SET_ENTRY_BYTES = 120;

    private final Table table;
    private final FileScanTask task;
    private final MemoryBudget budget;
    private final long stepBytes;
    private final BitSet deleted = new BitSet();

    private DeletedRows(Table table, FileScanTask task, MemoryBudget budget) {
        this.table = table;
        this.task = task;
        this.budget = budget;
        this.stepBytes = OfBudget.DELETES_STEP.of(budget);
    }

    /**
     * The positions that these of the task's delete files remove, which are charged to {@code memory}. It throws as
     * {@link DataFileReader} does.
     */
    public static BitSet of(
            Table table, FileScanTask task, List<DeleteFile> files, MemoryBudget budget, Reservation memory) {
        if (files.isEmpty()) {
            return new BitSet();
        }
        if (task.file().recordCount() > Integer.MAX_VALUE) {
            throw new TooLargeException("Cannot apply deletes to a file of over 2^31 rows");
        }
        memory.grow(task.file().recordCount() / Byte.SIZE);
        DeletedRows rows = new DeletedRows(table, task, budget);
        rows.applyPositions(files);
        files.stream()
                .filter(deletes -> deletes.content() == FileContent.EQUALITY_DELETES)
                .collect(Collectors.groupingBy(DeleteFile::equalityFieldIds))
                .forEach(rows::applyEqualities);
        return rows.deleted;
    }

    private void applyPositions(List<DeleteFile> files) {
        try (Reservation memory = budget.reserve()) {
            memory.grow(task.file().recordCount() / Byte.SIZE);
            PositionDeleteReader reader = new PositionDeleteReader(table, budget);
            PositionDeleteIndex positions = PositionDeleteReader.newIndex();
            for (DeleteFile deletes : files) {
                if (deletes.content() == FileContent.POSITION_DELETES) {
                    reader.addTo(positions, task.file(), deletes);
                }
            }
            positions.forEach(this::delete);
        }
    }

    /**
     * Applies equality deletes in rounds. Each round loads as many deleted keys as fit in memory, and checks all rows
     * of the data file against them.
     */
    private void applyEqualities(List<Integer> fieldIds, List<DeleteFile> files) {
        Schema schema = TypeUtil.select(newestSchemaWith(fieldIds), Set.copyOf(fieldIds));
        RowKeys keys = RowKeys.of(schema, fieldIds);
        FileOpener opener = new FileOpener(table, schema, budget);
        Set<ByteBuffer> held = new HashSet<>();
        try (Reservation memory = budget.reserve()) {
            for (DeleteFile deletes : files) {
                opener.forEachBatch(deletes, Map.of(), stepBytes, (batch, first) -> {
                    for (int row = 0; row < batch.rows(); row++) {
                        byte[] key = keys.keyOf(batch, row, 0);
                        memory.grow((long) SET_ENTRY_BYTES + key.length);
                        held.add(ByteBuffer.wrap(key));
                        if (memory.bytes() > 2 * stepBytes) {
                            deleteMatches(opener, keys, held);
                            memory.close();
                        }
                    }
                });
            }
            deleteMatches(opener, keys, held);
        }
    }

    private void deleteMatches(FileOpener opener, RowKeys keys, Set<ByteBuffer> held) {
        opener.forEachBatch(task.file(), DataFileReader.constantsOf(task), stepBytes, (batch, first) -> {
            for (int row = 0; row < batch.rows(); row++) {
                if (held.contains(ByteBuffer.wrap(keys.keyOf(batch, row, 0)))) {
                    delete(first + row);
                }
            }
        });
        held.clear();
    }

    /** An equality delete may name a column that has been dropped since. */
    private Schema newestSchemaWith(List<Integer> fieldIds) {
        return Stream.concat(
                        Stream.of(table.schema()),
                        table.schemas().values().stream()
                                .sorted(Comparator.comparingInt(Schema::schemaId)
                                        .reversed()))
                .filter(schema -> schema.idToName().keySet().containsAll(fieldIds))
                .findFirst()
                .orElseThrow(() -> new UnreadableFileException(
                        task.file().location(),
                        "no schema has the fields " + fieldIds + " of its equality deletes",
                        null));
    }

    private void delete(long position) {
        if (position >= 0 && position < task.file().recordCount()) {
            deleted.set((int) position);
        }
    }
}
