package dev.firn.deadletter;

import dev.firn.batch.ColumnBatch;
import dev.firn.batch.MemoryBudget;
import dev.firn.batch.Reservation;
import dev.firn.catalog.TableName;
import dev.firn.commit.Draft;
import dev.firn.commit.LiveTable;
import dev.firn.commit.State;
import dev.firn.commit.Tables;
import dev.firn.parquet.DataFileWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;
import org.springframework.stereotype.Component;

/**
 * Gets each dead letter into the dead-letter table exactly once. The main table's commit decides which records are bad,
 * and lists a file of them as pending. Any replica then appends pending files to the dead-letter table, whose state
 * says through which of the main table's commits that is done.
 */
@Component
public final class DeadLetterPost {
    private static final String PENDING = "dead-letters";
    private static final String DELIVERED = "delivered.";
    private static final int MOST_PENDING = 100;
    private static final long CHUNK_BYTES = 8 << 20;

    static final String LAST_ID = "last-id";

    /** One file in the main table's stored list. */
    record Pending(long commit, String path, int count) {}

    private final Tables tables;
    // By the main table's UUID. It only saves work: the dead-letter table's own state decides.
    private final Map<String, Long> deliveredThrough = new ConcurrentHashMap<>();

    public DeadLetterPost(Tables tables) {
        this.tables = tables;
    }

    /** Stages these letters as pending, and drops the pending files that are known to be delivered. */
    public void stage(Draft draft, List<DeadLetter> letters) {
        List<Pending> pending = new ArrayList<>();
        for (Pending file : State.list(draft.base(), PENDING, Pending.class)) {
            if (isKnownDelivered(draft.base(), file)) {
                draft.deleteAfterCommit(file.path());
            } else {
                pending.add(file);
            }
        }
        if (!letters.isEmpty()) {
            OutputFile file = draft.newSideFile(PENDING, "avro");
            PendingFile.write(file, letters);
            pending.add(new Pending(draft.commitNumber(), file.location(), letters.size()));
        }
        draft.setState(PENDING, pending);
    }

    /** Refuses more dead letters while so many commits' letters wait that the main table's metadata would swell. */
    public void requireRoom(TableName table, TableMetadata metadata) {
        if (undelivered(metadata).size() >= MOST_PENDING) {
            throw new CommitFailedException(
                    "Cannot take bad records while %s cannot be written: see the log for the cause",
                    table.deadLetters());
        }
    }

    /** Whether this metadata lists letters that may not be in the dead-letter table yet. */
    public boolean hasUndelivered(TableMetadata metadata) {
        return !undelivered(metadata).isEmpty();
    }

    /** Returns once all letters that the table's commits have staged so far are in its dead-letter table. */
    public void deliver(TableName name) {
        LiveTable main = tables.get(name);
        TableMetadata metadata = main.refresh();
        if (!hasUndelivered(metadata)) {
            return;
        }
        if (tables.refresh(name.deadLetters()).isEmpty()) {
            tables.create(name.deadLetters(), LetterRows.SCHEMA, PartitionSpec.unpartitioned(), Map.of());
        }
        FileIO io = main.view(metadata).io();
        long through = tables.get(name.deadLetters()).commit(draft -> append(draft, metadata, io));
        deliveredThrough.merge(idOf(metadata), through, Math::max);
    }

    private long append(Draft draft, TableMetadata metadata, FileIO io) {
        LetterRows.requireOurs(draft.table().name(), draft.base().schema());
        String deliveredKey = DELIVERED + idOf(metadata);
        long through = State.number(draft.base(), deliveredKey);
        Chunks chunks = new Chunks(draft.table(), State.number(draft.base(), LAST_ID));
        for (Pending file : undelivered(metadata)) {
            if (file.commit() > through) {
                PendingFile.read(io.newInputFile(file.path()), file.count(), chunks);
                through = file.commit();
            }
        }
        List<DataFile> files = chunks.finish();
        if (!files.isEmpty()) {
            draft.append(files);
            draft.setState(deliveredKey, through);
            draft.setState(LAST_ID, chunks.lastId);
        }
        return through;
    }

    private List<Pending> undelivered(TableMetadata metadata) {
        return State.list(metadata, PENDING, Pending.class).stream()
                .filter(file -> !isKnownDelivered(metadata, file))
                .toList();
    }

    private boolean isKnownDelivered(TableMetadata metadata, Pending file) {
        return file.commit() <= deliveredThrough.getOrDefault(idOf(metadata), 0L);
    }

    // Iceberg gives a v1 table its UUID with the first append, so a table with pending files has one.
    private static String idOf(TableMetadata metadata) {
        return String.valueOf(metadata.uuid());
    }

    /** Numbers letters and writes them a few megabytes at a time, as this work is outside the memory budget. */
    private static final class Chunks implements Consumer<DeadLetter> {
        private final Reservation memory = new MemoryBudget(Long.MAX_VALUE).reserve();
        private final List<DataFile> files = new ArrayList<>();
        private final DataFileWriter writer;
        private ColumnBatch batch = ColumnBatch.empty(LetterRows.SCHEMA, memory);
        private long lastId;

        Chunks(Table table, long lastId) {
            this.writer = new DataFileWriter(table.spec(), table.properties(), table.locationProvider(), table.io());
            this.lastId = lastId;
        }

        @Override
        public void accept(DeadLetter letter) {
            LetterRows.add(batch, ++lastId, letter);
            if (memory.bytes() > CHUNK_BYTES) {
                flush();
            }
        }

        List<DataFile> finish() {
            flush();
            return files;
        }

        private void flush() {
            if (batch.rows() > 0) {
                files.addAll(writer.write(List.of(batch)));
                memory.close();
                batch = ColumnBatch.empty(LetterRows.SCHEMA, memory);
            }
        }
    }
}
