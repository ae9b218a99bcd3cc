package dev.firn.table.upsert;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ClockJumps;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Keeps the indexes of upsert tables between their commits. When they take too much room, the longest idle one goes. */
@Component
public final class UpsertService implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(UpsertService.class);

    private static final String HEAP_REMEDY = "compact the upsert tables, or give Firn a larger heap";

    final MemoryBudget budget;
    final Limits limits;
    final Ticker ticker;
    final ScratchFile scratch;
    final UpsertMeters meters;
    private final OpenTables tables;
    private final ClockJumps clockJumps;
    private final FileAllowance allowance;
    // Longest idle first. An index is not here while a commit has it.
    private final Map<TableName, TableIndex> idle = new LinkedHashMap<>();

    public UpsertService(
            UpsertSettings settings,
            OpenTables tables,
            MemoryBudget budget,
            Limits limits,
            MeterRegistry registry,
            Ticker ticker) {
        this.budget = budget.withOverdraft();
        this.limits = limits;
        this.ticker = ticker;
        this.clockJumps = new ClockJumps(ticker);
        this.tables = tables;
        this.scratch = new ScratchFile(settings, () -> evictLongestIdle("raise firn.upsert.index-size"));
        this.allowance = new FileAllowance(OfHeap.UPSERT_FILES.bytes(), () -> evictLongestIdle(HEAP_REMEDY));
        this.meters = new UpsertMeters(registry, scratch);
        tables.onEvict(this::evict);
        tables.onRollback(ChangeHistory::rolledBack);
    }

    public UpsertCommit newCommit(OpenTable table) {
        return new UpsertCommit(this, table);
    }

    /** Frees the indexes of these tables, unless a commit is using them. */
    public void dropIndexes(Predicate<TableName> isUnneeded) {
        idleTables().stream().filter(isUnneeded).forEach(this::evict);
    }

    @Override
    public void close() {
        try {
            scratch.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The versions of removed rows and of patched fields are kept from this time on. */
    long keepVersionsSinceMillis() {
        return ticker.millis() - clockJumps.apparentMillis(KeyVersions.RETENTION);
    }

    TableIndex newIndex(TableIndex.Layout layout) {
        return new TableIndex(layout, scratch, allowance, budget);
    }

    synchronized @Nullable TableIndex take(TableName table) {
        return idle.remove(table);
    }

    synchronized void giveBack(OpenTable table, TableIndex index) {
        if (tables.known(table.name()).isEmpty() || idle.putIfAbsent(table.name(), index) != null) {
            index.close();
        } else {
            meters.resized(table.name(), index);
        }
        while (idle.size() > 1
                && idle.values().stream()
                                .mapToLong(each -> each.files.heapBytes())
                                .sum()
                        > OfHeap.IDLE_UPSERT_FILES.bytes()) {
            evictLongestIdle(HEAP_REMEDY);
        }
    }

    private synchronized List<TableName> idleTables() {
        return List.copyOf(idle.keySet());
    }

    private synchronized void evict(TableName table) {
        TableIndex index = idle.remove(table);
        if (index != null) {
            index.close();
        }
        meters.evicted(table);
    }

    private synchronized boolean evictLongestIdle(String remedy) {
        Optional<TableName> table = idle.keySet().stream().findFirst();
        table.ifPresent(name -> {
            LOG.warn(
                    "Dropping the key index of {} for lack of room, so its next commit builds it again: {}",
                    name,
                    remedy);
            evict(name);
        });
        return table.isPresent();
    }
}
