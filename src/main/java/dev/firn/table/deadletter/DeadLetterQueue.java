package dev.firn.table.deadletter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatuses;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.springframework.stereotype.Component;

/**
 * Gets each dead letter into the dead-letter table exactly once. The main table's commit decides which records are bad,
 * and lists a file of them as pending. Any replica then appends pending files to the dead-letter table, whose state
 * lists the names of the files that it has taken. It goes by names because they are never used twice, while a table that is set
 * back to earlier metadata uses its commit numbers again.
 */
@Component
public final class DeadLetterQueue {
    private static final int MAX_PENDING = 100;
    // How many delivered files a dead-letter table remembers after the main table has stopped listing them. The main
    // table
    // lists them again if it is set back to earlier metadata.
    private static final int FORMER_FILES_NAMED = 100;
    private static final int MAX_CACHED_TABLES = 10_000;
    private static final Duration MAX_DELIVERY_WAIT = Duration.ofSeconds(5);

    /** What became of the pending files: the names of those that are delivered, and those that cannot be found. */
    private record Delivery(List<String> names, List<PendingLetterFile> missing) {}

    final DeadLetterTables letterTables;
    final ReadBudget reads;
    final WaitingCounter waitingCounter;
    /** How long a stored batch waits for its letters' delivery before it is answered without. */
    final Duration deliveryWait;

    private final OpenTables tables;
    private final OversizedPayloads oversized;
    // The names of delivered files, by the main table's UUID. This only saves work: the dead-letter table's own state
    // decides.
    private final Cache<String, List<String>> delivered = Caffeine.newBuilder()
            .maximumSize(MAX_CACHED_TABLES)
            .executor(Runnable::run)
            .build();

    public DeadLetterQueue(OpenTables tables, MemoryBudget budget, CommitSettings settings) {
        this.tables = tables;
        this.letterTables = new DeadLetterTables(tables);
        this.reads = new ReadBudget(budget);
        this.waitingCounter = new WaitingCounter(reads);
        this.oversized = new OversizedPayloads(budget);
        this.deliveryWait =
                Collections.min(List.of(MAX_DELIVERY_WAIT, settings.timeout().dividedBy(4)));
        tables.onRollback(this::stageRollback);
    }

    /** As the method below, for a commit that moves no source's offset. */
    public void stage(CommitAttempt attempt, List<DeadLetter> letters) {
        stage(attempt, letters, List.of());
    }

    /**
     * Stages these letters as pending, and drops the pending files that are known to be delivered.
     *
     * @param ranges the offset ranges of the batches that the commit stores
     */
    public void stage(CommitAttempt attempt, List<DeadLetter> letters, List<OffsetRange> ranges) {
        ReplayedLetters.stage(attempt, ranges);
        List<PendingLetterFile> pending = new ArrayList<>(undelivered(attempt.base()));
        if (!letters.isEmpty()) {
            pending.add(PendingLetterFile.write(
                    attempt,
                    letters.stream()
                            .map(letter -> oversized.moveToFile(letter, attempt))
                            .toList()));
        }
        PendingLetterFile.LIST.stage(attempt, pending);
        if (!letters.isEmpty()
                || !Objects.equals(
                        attempt.table().currentSnapshot(), attempt.base().currentSnapshot())) {
            DeadLetterTables.stageName(attempt);
        }
    }

    /** The main table keeps delivered letters in its side files until its next commit. This makes one now, if it has such files. */
    void dropUnusedSideFiles(OpenTable main) {
        main.commit(attempt -> {
            stage(attempt, List.of());
            return true;
        });
    }

    /** Stores the letters of the replays that a rollback has removed anew. */
    private void stageRollback(CommitAttempt attempt, long standingCommit) {
        TableName name = TableName.parse(attempt.table().name());
        VoidLetters voidLetters = new VoidLetters(attempt.base());
        List<PendingLetterFile> pending = PendingLetterFile.LIST.of(attempt.base());
        ReplayedLetters.forEachRolledBack(
                attempt, standingCommit, () -> DeadLetterReader.of(tables, this, name, attempt.base()), replayed -> {
                    List<DeadLetter> letters = replayed.stream()
                            .filter(entry -> !voidLetters.contains(entry.commit()))
                            .map(StagedDeadLetterFile.Entry::letter)
                            .toList();
                    if (!letters.isEmpty()) {
                        pending.add(PendingLetterFile.write(attempt, letters));
                    }
                });
        PendingLetterFile.LIST.stage(attempt, pending);
    }

    /** The table's metadata now. If the table has just been rolled back past a replay, this first brings its letters back. */
    public TableMetadata refresh(TableName name) {
        OpenTable main = tables.get(name);
        TableMetadata metadata = main.refresh();
        if (!ReplayedLetters.areDueBack(metadata)) {
            return metadata;
        }
        // Any commit first records the rollback.
        main.commit(attempt -> true);
        return main.refresh();
    }

    /** Rejects further dead letters while many pending files wait for delivery, as each makes the main table's metadata larger. */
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

    /** Whether the table's state lists files of letters, which it does until a commit after their delivery. */
    public static boolean listsPending(TableMetadata metadata) {
        return !PendingLetterFile.of(metadata).isEmpty();
    }

    /**
     * Returns once all letters that the table's commits have staged so far are in its dead-letter table.
     *
     * @throws NotFoundException if a pending file is missing. It stays listed, and the others are delivered
     */
    public void deliver(TableName name) {
        OpenTable main = tables.get(name);
        TableStatuses statuses = tables.statuses();
        TableStatuses.Watch watch = statuses.watch(name, Activity.DEAD_LETTERS);
        try (watch) {
            deliverPending(main);
            statuses.succeeded(name, Activity.DEAD_LETTERS);
        } catch (RuntimeException e) {
            statuses.failed(name, Activity.DEAD_LETTERS, e);
            throw e;
        }
    }

    private void deliverPending(OpenTable main) {
        TableName name = main.name();
        TableMetadata metadata = refresh(name);
        if (!hasUndelivered(metadata)) {
            return;
        }
        DeadLetterTables.Found target = letterTables.prepare(name, metadata);
        Delivery delivery = letterTables
                .migrated(name, metadata, target)
                .commit(attempt -> append(attempt, target, main, metadata.uuid()));
        delivered.put(metadata.uuid(), delivery.names());
        if (!delivery.missing().isEmpty()) {
            throw delivery.missing().get(0).missing(name);
        }
    }

    /** Stages the letters that the attempt's table lacks. */
    private static Delivery append(CommitAttempt attempt, DeadLetterTables.Found target, OpenTable main, String owner) {
        LetterTableMigration.addColumns(attempt.table());
        // The main table is read after the attempt's base. A dead-letter table remembers a delivered file for as long
        // as the
        // main table lists it. So a listed file that the base does not name is either undelivered, or was delivered by
        // a later
        // commit, which makes this attempt lose.
        TableMetadata metadata = main.refresh();
        if (!metadata.uuid().equals(owner)
                || !attempt.base().uuid().equals(target.metadata().uuid())
                || !owner.equals(DeadLetterTables.ownerOf(attempt.base()))) {
            throw new CommitFailedException(
                    "Cannot deliver to %s, as it or its table has just been replaced", target.name());
        }
        List<String> had = DeadLetterTables.delivered(attempt.base());
        DeadLetterFileWriter writer =
                new DeadLetterFileWriter(attempt.table(), DeadLetterTables.lastId(attempt.base()));
        Delivery delivery = new Delivery(new ArrayList<>(), new ArrayList<>());
        for (PendingLetterFile file : PendingLetterFile.of(metadata)) {
            if (had.contains(file.name()) || read(main.view(metadata).io(), file, attempt, writer)) {
                delivery.names().add(file.name());
            } else {
                delivery.missing().add(file);
            }
        }
        List<DataFile> files = writer.finish();
        if (!files.isEmpty()) {
            List<String> names = new ArrayList<>(had);
            names.removeAll(delivery.names());
            names.subList(0, Math.max(0, names.size() - FORMER_FILES_NAMED)).clear();
            names.addAll(delivery.names());
            attempt.append(files);
            DeadLetterTables.stageDelivery(attempt, names, writer.lastId());
        }
        return delivery;
    }

    /** Returns false if the file is missing. */
    private static boolean read(FileIO io, PendingLetterFile file, CommitAttempt attempt, DeadLetterFileWriter writer) {
        long before = writer.lastId();
        try {
            StagedDeadLetterFile.read(io.newInputFile(file.path()), file.count(), letter -> {
                writer.add(letter);
                return true;
            });
            return true;
        } catch (NotFoundException e) {
            if (writer.lastId() > before || !attempt.isCurrent()) {
                throw e;
            }
            return false;
        }
    }

    /** The listed files, less those that this process knows to be delivered. */
    List<PendingLetterFile> undelivered(TableMetadata metadata) {
        return PendingLetterFile.of(metadata).stream()
                .filter(file -> !isKnownDelivered(metadata, file))
                .toList();
    }

    private boolean isKnownDelivered(TableMetadata metadata, PendingLetterFile file) {
        List<String> names = delivered.getIfPresent(metadata.uuid());
        return names != null && names.contains(file.name());
    }
}
