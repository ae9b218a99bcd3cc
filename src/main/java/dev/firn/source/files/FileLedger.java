package dev.firn.source.files;

import com.fasterxml.jackson.databind.JsonNode;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.SideFileList;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.commit.StateProperties.SideFile;
import dev.firn.table.commit.VoidCommits;
import dev.firn.table.dedup.StoredPositions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;
import org.jspecify.annotations.Nullable;

/**
 * A table's record of the files that it has loaded, as of one metadata file. It is what makes each file land once.
 *
 * <p>Each commit adds an entry for every file that it reads on in, and no entry is ever removed. A file stands at its newest
 * entry whose commit no rollback has removed, so the ledger follows the rows through a rollback and through its undoing.
 */
final class FileLedger implements StoredPositions.Position {
    static final String REMEDY =
            "restore it. If it is lost, move the loaded files out of the routes' locations, and remove"
                    + " the table properties firn.state.files and firn.state.files-head with another engine";
    private static final SideFileList<SideFile> RUNS = new SideFileList<>("files", SideFile.class, "bin");

    private static final int VERSION = 1;
    private static final String HEAD = "files-head";
    private static final int MAX_RUN_ENTRIES = 1 << 17;
    // A progress is plain data, and may be checked on a replica that has no route, so no bean can hold this.
    private static final Cache<String, LedgerRun> CACHE = Caffeine.newBuilder()
            .maximumWeight(OfHeap.LOADED_FILES_CACHE.bytes())
            .weigher((String path, LedgerRun run) -> run.sizeBytes() + path.length())
            .executor(Runnable::run)
            .build();

    /**
     * @param entries how many the side files hold. It shows if one has been dropped from their list
     * @param retries how often an operator has asked to try files again
     * @param acceptedAt the files whose rows were rolled back before this commit are to be loaded again
     */
    record Head(int version, long entries, long retries, long acceptedAt) {
        static final Head EMPTY = new Head(VERSION, 0, 0, 0);

        static Head of(TableMetadata table) {
            for (JsonNode stored : StateProperties.list(table, HEAD, JsonNode.class)) {
                ValidationException.check(
                        stored.path("version").asInt() == VERSION,
                        "Cannot read a record of loaded files of version %s: upgrade this Firn",
                        stored.path("version"));
            }
            return StateProperties.list(table, HEAD, Head.class).stream()
                    .findFirst()
                    .orElse(EMPTY);
        }
    }

    /** @param isRolledBack whether rows from after the place were removed, and no operator has asked for them again */
    record Standing(FilePlace place, boolean isRolledBack) {}

    private final List<LedgerRun> oldestFirst;
    private final List<VoidCommits.Rollback> rollbacks;
    private final Map<FileKey, FilePlace> moved = new HashMap<>();
    private Head head;

    /** The ledger of a table that does not exist. */
    FileLedger() {
        this.oldestFirst = List.of();
        this.rollbacks = List.of();
        this.head = Head.EMPTY;
    }

    /** @throws NotFoundException if a side file is gone, as when a later commit has replaced it */
    FileLedger(TableMetadata table, FileIO io) {
        this.head = Head.of(table);
        List<SideFile> listed = RUNS.of(table);
        ValidationException.check(
                listed.stream().mapToLong(SideFile::count).sum() == head.entries(),
                "Cannot tell which files are loaded, as a side file is missing from firn.state.files: %s",
                REMEDY);
        ValidationException.check(
                head.entries() * LedgerRun.ENTRY_BYTES <= OfHeap.LOADED_FILES_OF_TABLE.bytes(),
                "Cannot hold the %s entries that record which files are loaded: give Firn a larger heap",
                head.entries());
        this.oldestFirst = listed.stream().map(run -> load(run, io)).toList();
        this.rollbacks = new VoidCommits(table).inEffect();
    }

    Head head() {
        return head;
    }

    Standing find(FileKey file) {
        FilePlace staged = moved.get(file);
        if (staged != null) {
            return new Standing(staged, false);
        }
        LedgerRun.Entry newest = newest(file, entry -> true);
        if (newest == null || !isRemoved(newest, 0)) {
            return new Standing(newest == null ? FilePlace.START : newest.place(), false);
        }
        LedgerRun.Entry kept = newest(file, entry -> !isRemoved(entry, 0));
        return new Standing(kept == null ? FilePlace.START : kept.place(), isRemoved(newest, head.acceptedAt()));
    }

    /** Whether any commit has read in this file. */
    boolean knows(FileKey file) {
        return newest(file, entry -> true) != null;
    }

    /** Changes this ledger in memory, until it is {@linkplain #stage staged}. */
    void move(FileKey file, FilePlace to) {
        moved.put(file, to);
    }

    /** Notes an operator's request, which routes see when they next read the table. */
    void retry(long acceptedAt) {
        head = new Head(VERSION, head.entries(), head.retries() + 1, acceptedAt);
    }

    @Override
    public void stage(CommitAttempt attempt) {
        attempt.setState(
                HEAD, List.of(new Head(VERSION, head.entries() + moved.size(), head.retries(), head.acceptedAt())));
        if (moved.isEmpty()) {
            return;
        }
        List<SideFile> listed = RUNS.of(attempt.base());
        LedgerRun[] run = {LedgerRun.of(moved, attempt.commitNumber())};
        SideFileList.mergeNewest(listed, () -> run[0].count(), MAX_RUN_ENTRIES, newest -> {
            run[0] = run[0].mergedWith(oldestFirst.get(listed.size() - 1));
            return true;
        });
        OutputFile out = RUNS.newFile(attempt);
        run[0].write(out);
        CACHE.put(out.location(), run[0]);
        listed.add(new SideFile(out.location(), run[0].count()));
        RUNS.stage(attempt, listed).forEach(dropped -> CACHE.invalidate(dropped.path()));
    }

    private LedgerRun.@Nullable Entry newest(FileKey file, Predicate<LedgerRun.Entry> test) {
        LedgerRun.Entry found = null;
        for (int index = oldestFirst.size() - 1; index >= 0 && found == null; index--) {
            found = oldestFirst.get(index).newest(file, test);
        }
        return found;
    }

    /** Whether a rollback that happened after the commit {@code since} has removed the entry's commit. */
    private boolean isRemoved(LedgerRun.Entry entry, long since) {
        return rollbacks.stream()
                .anyMatch(rollback -> rollback.through() >= since
                        && rollback.after() < entry.commit()
                        && entry.commit() <= rollback.through());
    }

    private static LedgerRun load(SideFile listed, FileIO io) {
        LedgerRun run = CACHE.getIfPresent(listed.path());
        if (run == null) {
            try {
                run = LedgerRun.read(io.newInputFile(listed.path()));
            } catch (NotFoundException e) {
                throw new NotFoundException(e, "Cannot find side file %s: %s", listed.path(), REMEDY);
            }
            CACHE.put(listed.path(), run);
        }
        return run;
    }
}
