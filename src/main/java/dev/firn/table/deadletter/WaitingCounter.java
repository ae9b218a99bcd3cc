package dev.firn.table.deadletter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.PropertyUtil;

/**
 * Counts the rows of dead-letter tables that wait for a replay. The count comes from the table's totals, less the rows that
 * are replayed or void. Finding those takes reads, whose results are remembered.
 */
final class WaitingCounter {
    private static final int MAX_CACHED_TABLES = 10_000;

    /** How many void rows a dead-letter table had, with all that this number depends on. */
    private record VoidCount(String metadataFile, long replayedThrough, int epoch, long rows) {}

    private final ReadBudget reads;
    // By a dead-letter table's UUID, an id up to which all of its letters were seen to be removed.
    private final Cache<String, Long> removedThrough = newCache();
    private final Cache<String, VoidCount> voidCounts = newCache();

    WaitingCounter(ReadBudget reads) {
        this.reads = reads;
    }

    long count(DeadLetterReader log) {
        DeadLetterTables.Found letters = log.table();
        long ids = log.deliveredThrough() - log.replayedThrough();
        if (letters == null || ids <= 0) {
            return 0;
        }
        TableMetadata metadata = letters.metadata();
        return Math.max(0, Math.min(ids, rows(metadata) - replayedRows(log, metadata)) - voidRows(log, metadata));
    }

    private static long rows(TableMetadata letters) {
        Snapshot current = letters.currentSnapshot();
        Map<String, String> totals = current == null ? Map.of() : current.summary();
        return PropertyUtil.propertyAsLong(totals, SnapshotSummary.TOTAL_RECORDS_PROP, Long.MAX_VALUE)
                - PropertyUtil.propertyAsLong(totals, SnapshotSummary.TOTAL_POS_DELETES_PROP, 0);
    }

    /** The rows that a replay has taken but not removed yet, as it removes them only at its end. */
    private long replayedRows(DeadLetterReader log, TableMetadata letters) {
        long replayed = log.replayedThrough();
        if (replayed <= Objects.requireNonNullElse(removedThrough.getIfPresent(letters.uuid()), 0L)) {
            return 0;
        }
        DeliveredLetters files = log.matching(LetterChoice.through(replayed).filter());
        long count = reads.read(memory -> files.countThrough(replayed, memory));
        if (count == 0) {
            removedThrough.put(letters.uuid(), replayed);
        }
        return count;
    }

    /** The void rows that no replay has passed. */
    private long voidRows(DeadLetterReader log, TableMetadata letters) {
        if (log.voidLetters().isEmpty()) {
            return 0;
        }
        long replayed = log.replayedThrough();
        int epoch = log.voidLetters().epoch();
        VoidCount known = voidCounts.getIfPresent(letters.uuid());
        if (known != null && known.equals(new VoidCount(letters.metadataFileLocation(), replayed, epoch, known.rows))) {
            return known.rows;
        }
        LetterChoice choice = LetterChoice.after(replayed).and(log.voidLetters().letters());
        DeliveredLetters files = log.matching(choice.filter());
        long rows = reads.read(memory -> files.count(choice, memory));
        voidCounts.put(letters.uuid(), new VoidCount(letters.metadataFileLocation(), replayed, epoch, rows));
        return rows;
    }

    private static <V> Cache<String, V> newCache() {
        return Caffeine.newBuilder()
                .maximumSize(MAX_CACHED_TABLES)
                .executor(Runnable::run)
                .build();
    }
}
