package dev.firn.table.deadletter;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;

/**
 * Numbers letters and writes them to data files of a dead-letter table. It holds only a few megabytes at a time, as the memory
 * budget does not pay for this work.
 *
 * <p>Of the letters in a file that share a long context, only the last holds it, and the others refer to that letter's id.
 * If that letter is removed before them, {@link LetterRemoval} moves the context to one that stays.
 */
final class DeadLetterFileWriter {
    static final long FILE_BYTES = 8 << 20;

    private final Table table;
    private final List<DataFile> files = new ArrayList<>();
    private final List<DeadLetter.Numbered> letters = new ArrayList<>();
    private final Map<String, Long> contextHolders = new HashMap<>();
    private long bytes;
    private long lastId;

    DeadLetterFileWriter(Table table, long lastId) {
        this.table = table;
        this.lastId = lastId;
    }

    long lastId() {
        return lastId;
    }

    /** Adds a letter under the next id. */
    void add(StagedDeadLetterFile.Entry entry) {
        add(new DeadLetter.Numbered(lastId + 1, entry.commit(), entry.letter()));
    }

    /** Adds a letter under its own id, which must be above those before it. */
    void add(DeadLetter.Numbered numbered) {
        DeadLetter letter = numbered.letter();
        lastId = numbered.id();
        letters.add(numbered);
        bytes += letter.bytesWithoutContext();
        String context = letter.raw().context();
        if (context != null && (!letter.hasLongContext() || contextHolders.put(context, lastId) == null)) {
            bytes += context.length();
        }
        if (bytes > FILE_BYTES) {
            flush();
        }
    }

    List<DataFile> finish() {
        flush();
        return files;
    }

    private void flush() {
        if (letters.isEmpty()) {
            return;
        }
        ColumnBatch batch = ColumnBatch.empty(DeadLetterSchema.project(table.schema()), MemoryBudget.unlimited());
        for (DeadLetter.Numbered numbered : letters) {
            long holder = contextHolders.getOrDefault(numbered.letter().raw().context(), numbered.id());
            DeadLetterSchema.add(batch, numbered, holder);
        }
        letters.clear();
        contextHolders.clear();
        bytes = 0;
        files.addAll(new PartitionedBatchWriter(table.spec(), table.properties(), table.locationProvider(), table.io())
                .write(List.of(batch)));
    }
}
