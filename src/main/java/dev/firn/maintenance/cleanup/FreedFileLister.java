package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.TaskContext;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.SideFileList;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.FileIO;

/**
 * Lists the files that one expiry frees. It holds one list's worth of candidates at a time, so a file may be named in
 * more than one list.
 */
final class FreedFileLister {
    static final int MAX_LISTED = 100_000;

    private final TaskContext context;
    private final Table after;
    private final long throughSequence;
    private final int maxListed;
    private final Ticker ticker;
    private final List<FreedFileList> lists = new ArrayList<>();
    private DeletionCandidates candidates = new DeletionCandidates();
    private long count;

    /**
     * Prepares to list files.
     *
     * @param after the table without the expired snapshots
     * @param throughSequence the highest sequence number among those
     */
    FreedFileLister(TaskContext context, Table after, long throughSequence, int maxListed, Ticker ticker) {
        this.context = context;
        this.after = after;
        this.throughSequence = throughSequence;
        this.maxListed = maxListed;
        this.ticker = ticker;
    }

    /** Takes a file of an expired snapshot, which is listed unless the table still needs it. */
    void offer(String location, FileIO io) {
        if (candidates.size() == maxListed) {
            candidates.keepUsedBy(after, throughSequence, context.throttle());
            // If the table still needs most of them, there is room to gather more before a list is written.
            if (candidates.size() > maxListed / 2) {
                count += candidates.locations().size();
                write(candidates.locations(), List.of(), io);
                candidates = new DeletionCandidates();
            }
        }
        candidates.add(location);
    }

    /**
     * Writes the last list. So that the table's state names only a few lists, the newest ones are merged into it while
     * they are small and no older than {@code maxAgeMillis}. Returns the lists that were merged.
     */
    List<FreedFileList> finish(long maxAgeMillis, FileIO io) {
        candidates.keepUsedBy(after, throughSequence, context.throttle());
        List<String> locations = new ArrayList<>(candidates.locations());
        count += locations.size();

        List<FreedFileList> merged = SideFileList.mergeNewest(
                FreedFileList.of(context.metadata()),
                locations::size,
                maxListed,
                list -> Math.abs(ticker.millis() - list.oldestMillis()) < maxAgeMillis
                        && list.read(context.view().io(), locations::add));
        write(locations, merged, io);
        return merged;
    }

    /** The lists, with a grace that begins at this time. */
    List<FreedFileList> listsAt(long millis) {
        return lists.stream().map(list -> list.freedAt(millis)).toList();
    }

    long count() {
        return count;
    }

    private void write(List<String> locations, List<FreedFileList> merged, FileIO io) {
        FreedFileList list = new FreedFileList(
                FreedFileList.newLocation(context),
                locations.size(),
                merged.stream().mapToLong(FreedFileList::oldestMillis).reduce(ticker.millis(), Math::min),
                merged.stream().mapToLong(FreedFileList::newestMillis).reduce(ticker.millis(), Math::max),
                merged.stream().mapToLong(FreedFileList::throughSequence).reduce(throughSequence, Math::max));
        FreedFileList.write(io.newOutputFile(list.path()), locations);
        lists.add(list);
    }
}
