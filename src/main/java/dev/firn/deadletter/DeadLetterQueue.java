package dev.firn.deadletter;

import dev.firn.commit.CommitAttempt;
import dev.firn.commit.ManagedTable;
import dev.firn.commit.TableRegistry;
import dev.firn.commit.TableState;
import dev.firn.memory.MemoryBudget;
import dev.firn.memory.Reservation;
import dev.firn.parquet.PartitionedBatchWriter;
import dev.firn.table.TableName;
import dev.firn.vector.ColumnBatch;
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
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/**
 * Gets each dead letter into the dead-letter table exactly once. The main table's commit decides which records are bad,
 * and lists a file of them as pending. Any replica then appends pending files to the dead-letter table, whose state
 * names those that it has. Names, unlike commit numbers, are never used twice, not even by a table that is set back to
 * earlier metadata.
 */
@Component
public final class DeadLetterQueue {
    private static final Logger LOG = LoggerFactory.getLogger(DeadLetterQueue.class);
    private static final String PENDING = "dead-letters";
    private static final String DELIVERED = "delivered";
    private static final int MAX_PENDING = 100;
    private static final long CHUNK_BYTES = 8 << 20;

    static final String LAST_ID = "last-id";

    /** One file in the main table's stored list. */
    record Pending(String path, int count) {
        String name() {
            return path.substring(path.lastIndexOf('/') + 1);
        }
    }

    private final TableRegistry tables;
    // File names, by the main table's location. This only saves work: the dead-letter table's own state decides.
    private final Map<String, List<String>> delivered = new ConcurrentHashMap<>();

    public DeadLetterQueue(TableRegistry tables) {
        this.tables = tables;
    }

    /** Stages these letters as pending, and drops the pending files that are known to be delivered. */
    public void stage(CommitAttempt attempt, List<DeadLetter> letters) {
        List<Pending> pending = new ArrayList<>();
        for (Pending file : TableState.list(attempt.base(), PENDING, Pending.class)) {
            if (isKnownDelivered(attempt.base(), file)) {
                attempt.deleteAfterCommit(file.path());
            } else {
                pending.add(file);
            }
        }
        if (!letters.isEmpty()) {
            OutputFile file = attempt.newSideFile(PENDING, "avro");
            StagedDeadLetterFile.write(file, letters);
            pending.add(new Pending(file.location(), letters.size()));
        }
        attempt.setState(PENDING, pending);
    }

    /** Rejects more dead letters while so many commits' letters wait that the main table's metadata would swell. */
    public void requireRoom(TableName table, TableMetadata metadata) {
        if (undelivered(metadata).size() >= MAX_PENDING) {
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
        ManagedTable main = tables.get(name);
        TableMetadata metadata = main.refresh();
        if (!hasUndelivered(metadata)) {
            return;
        }
        if (tables.refresh(name.deadLetters()).isEmpty()) {
            tables.create(name.deadLetters(), DeadLetterSchema.SCHEMA, PartitionSpec.unpartitioned(), Map.of());
        }
        delivered.put(metadata.location(), tables.get(name.deadLetters()).commit(attempt -> append(attempt, main)));
    }

    /** Stages the letters that the attempt's table lacks, and returns the names of all pending files. */
    private static List<String> append(CommitAttempt attempt, ManagedTable main) {
        DeadLetterSchema.requireOurs(attempt.table().name(), attempt.base().schema());
        // Read after the attempt's base, which keeps a name for as long as the main table lists it. So a listed file
        // that
        // the base does not name is undelivered, or was delivered by a commit that makes this attempt lose.
        TableMetadata metadata = main.refresh();
        List<Pending> listed = TableState.list(metadata, PENDING, Pending.class);
        List<String> had = TableState.list(attempt.base(), DELIVERED, String.class);
        Chunks chunks = new Chunks(attempt.table(), TableState.number(attempt.base(), LAST_ID));
        for (Pending file : listed) {
            if (!had.contains(file.name())) {
                read(main.view(metadata).io(), file, attempt, chunks);
            }
        }
        List<DataFile> files = chunks.finish();
        List<String> names = listed.stream().map(Pending::name).toList();
        if (!files.isEmpty()) {
            attempt.append(files);
            attempt.setState(DELIVERED, names);
            attempt.setState(LAST_ID, chunks.lastId);
        }
        return names;
    }

    private static void read(FileIO io, Pending file, CommitAttempt attempt, Chunks chunks) {
        try {
            StagedDeadLetterFile.read(io.newInputFile(file.path()), file.count(), chunks);
        } catch (NotFoundException e) {
            if (!attempt.isCurrent()) {
                throw e;
            }
            LOG.warn(
                    "Cannot find {}. Firn deletes such a file only once its dead letters are delivered, so the table was probably set back to earlier metadata",
                    file.path());
        }
    }

    private List<Pending> undelivered(TableMetadata metadata) {
        return TableState.list(metadata, PENDING, Pending.class).stream()
                .filter(file -> !isKnownDelivered(metadata, file))
                .toList();
    }

    private boolean isKnownDelivered(TableMetadata metadata, Pending file) {
        return delivered.getOrDefault(metadata.location(), List.of()).contains(file.name());
    }

    /** Numbers letters and writes them a few megabytes at a time, as this work is outside the memory budget. */
    private static final class Chunks implements Consumer<DeadLetter> {
        private final Reservation memory = MemoryBudget.unlimited();
        private final List<DataFile> files = new ArrayList<>();
        private final PartitionedBatchWriter writer;
        private ColumnBatch batch = ColumnBatch.empty(DeadLetterSchema.SCHEMA, memory);
        private long lastId;

        Chunks(Table table, long lastId) {
            this.writer =
                    new PartitionedBatchWriter(table.spec(), table.properties(), table.locationProvider(), table.io());
            this.lastId = lastId;
        }

        @Override
        public void accept(DeadLetter letter) {
            DeadLetterSchema.add(batch, ++lastId, letter);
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
                batch = ColumnBatch.empty(DeadLetterSchema.SCHEMA, memory);
            }
        }
    }
}
