package dev.firn.table.dedup;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ClockJumps;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.SideFileList;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.commit.VoidCommits;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/**
 * The idempotency receipts of all tables. Each table keeps its own in a {@link SideFileList} of a few dozen files. A
 * commit writes only one of them, of a bounded size, so its cost does not grow with the number of receipts.
 */
@Component
public final class ReceiptStore {
    private static final Logger LOG = LoggerFactory.getLogger(ReceiptStore.class);
    private static final SideFileList<Listed> LIST = new SideFileList<>("receipts", Listed.class, "bin");
    private static final int FULL_FILES_IN_WINDOW = 24;
    // The state that marks a table which has taken a webhook.
    private static final String WEBHOOKS = "webhooks";
    // Stripe repeats a delivery for this long, and GitHub lets its users do so.
    private static final Duration WEBHOOK_WINDOW = Duration.ofDays(3);

    /** One file in the stored list. */
    record Listed(String path, long count, long oldestMillis, long newestMillis) implements SideFileList.Entry {}

    private final IdempotencySettings defaults;
    private final MeterRegistry registry;
    private final Ticker ticker;
    private final ClockJumps jumps;
    private final Map<String, Double> heldSeconds = new ConcurrentHashMap<>();
    private final Cache<String, ReceiptFile> files = Caffeine.newBuilder()
            .maximumWeight(OfHeap.RECEIPT_CACHE.bytes())
            .weigher((String path, ReceiptFile file) -> file.sizeBytes() + path.length())
            .build();

    public ReceiptStore(IdempotencySettings defaults, MeterRegistry registry, Ticker ticker) {
        this.defaults = defaults;
        this.registry = registry;
        this.ticker = ticker;
        this.jumps = new ClockJumps(ticker);
    }

    /**
     * Stages the removal of the receipt files that are older than the table's window, or beyond its highest number of
     * keys.
     *
     * @param isOlder asks the store's clock whether a file is older than the window, as this replica's clock may be
     *     wrong
     */
    public void prune(CommitAttempt attempt, BiPredicate<String, Duration> isOlder) {
        Duration window = window(attempt.base());
        update(attempt, List.of(), file -> isOlder.test(file.path(), window));
    }

    /** When {@link #prune} first has something to remove, if the table has receipts. */
    public OptionalLong nextExpiryMillis(TableMetadata table) {
        long windowMillis = jumps.apparentMillis(window(table));
        return LIST.of(table).stream()
                .mapToLong(listed -> listed.newestMillis() + windowMillis)
                .findFirst();
    }

    /** Forgets a table that was dropped. */
    public void evict(TableName table) {
        heldSeconds.remove(table.toString());
    }

    /** Whether these are the bytes of a whole receipt file. */
    public static boolean isIntact(byte[] file) {
        return ReceiptFile.isIntact(ByteBuffer.wrap(file));
    }

    /** Whether a side file is one of receipts. */
    public static boolean isReceiptFile(String path) {
        return LIST.isKindOf(path);
    }

    /**
     * The time for a new receipt. It is never before the table's last change: if this replica's clock were slow, the
     * others would let the receipt expire too early.
     */
    long issueMillis(TableMetadata table) {
        return Math.max(ticker.millis(), table.lastUpdatedMillis());
    }

    /** Looks keys up in the attempt's base. */
    Function<IdempotencyKey, Optional<Receipt>> finder(CommitAttempt attempt) {
        return finder(attempt.base(), attempt.io());
    }

    /** Looks keys up outside a commit. */
    public Function<IdempotencyKey, Optional<Receipt>> finder(TableMetadata table, FileIO io) {
        long sinceMillis = sinceMillis(table);
        List<ReceiptFile> oldestFirst = LIST.of(table).stream()
                .filter(listed -> listed.newestMillis() >= sinceMillis)
                .map(listed -> load(io, listed))
                .toList();
        VoidCommits voidCommits = new VoidCommits(table);
        return key -> {
            for (ReceiptFile file : oldestFirst) {
                Receipt receipt = file.find(key);
                if (receipt != null && receipt.millis() >= sinceMillis && !voidCommits.contains(receipt.commit())) {
                    return Optional.of(receipt);
                }
            }
            return Optional.empty();
        };
    }

    void add(CommitAttempt attempt, Collection<Receipt> added) {
        if (!takesWebhooks(attempt.base())
                && added.stream().anyMatch(receipt -> receipt.key().isOfDelivery())) {
            attempt.setState(WEBHOOKS, 1);
        }
        update(attempt, added, file -> true);
    }

    private void update(CommitAttempt attempt, Collection<Receipt> added, Predicate<Listed> mayExpire) {
        List<Listed> kept = LIST.of(attempt.base());
        if (kept.isEmpty() && added.isEmpty()) {
            return;
        }
        IdempotencySettings settings = defaults.overriddenBy(attempt.base().properties());
        long sinceMillis = sinceMillis(attempt.base());
        long count = added.size() + kept.stream().mapToLong(Listed::count).sum();
        while (!kept.isEmpty()
                && ((kept.get(0).newestMillis() < sinceMillis && mayExpire.test(kept.get(0)))
                        || count - kept.get(0).count() >= settings.maxKeys())) {
            count -= kept.remove(0).count();
        }
        Map<IdempotencyKey, Receipt> merged = new HashMap<>();
        added.forEach(receipt -> merged.put(receipt.key().name(), receipt));
        VoidCommits voidCommits = new VoidCommits(attempt.base());
        SideFileList.mergeNewest(kept, merged::size, settings.maxKeys() / FULL_FILES_IN_WINDOW, newest -> {
            load(attempt.io(), newest).all().stream()
                    .filter(receipt -> receipt.millis() >= sinceMillis)
                    .forEach(receipt -> merged.merge(
                            receipt.key().name(),
                            receipt,
                            (newer, older) -> voidCommits.contains(newer.commit()) ? older : newer));
            return true;
        });
        write(attempt, merged.values()).ifPresent(kept::add);
        stage(attempt, kept);
        long heldSinceMillis =
                count < settings.maxKeys() ? sinceMillis : kept.get(0).oldestMillis();
        reportWindow(attempt.table().name(), Math.max(0, ticker.millis() - Math.max(sinceMillis, heldSinceMillis)));
    }

    /** Stages the removal of the receipt files that are lost. After a rollback, batches must be able to be sent again. */
    void dropLostFiles(CommitAttempt attempt) {
        List<Listed> kept = LIST.of(attempt.base());
        kept.removeIf(listed -> isLost(attempt, listed));
        stage(attempt, kept);
    }

    private boolean isLost(CommitAttempt attempt, Listed listed) {
        try {
            load(attempt.io(), listed);
            return false;
        } catch (NotFoundException | ReceiptFile.DamagedException e) {
            if (!attempt.isCurrent()) {
                throw e;
            }
            LOG.error(
                    "Cannot read {} after a rollback, so its {} idempotency keys are void",
                    listed.path(),
                    listed.count());
            return true;
        }
    }

    private long sinceMillis(TableMetadata table) {
        return ticker.millis() - jumps.apparentMillis(window(table));
    }

    /** The table says itself whether it takes webhooks, so a replica that has other settings keeps its keys as long. */
    private Duration window(TableMetadata table) {
        Duration window = defaults.overriddenBy(table.properties()).window();
        return takesWebhooks(table) && window.compareTo(WEBHOOK_WINDOW) < 0 ? WEBHOOK_WINDOW : window;
    }

    private static boolean takesWebhooks(TableMetadata table) {
        return StateProperties.number(table, WEBHOOKS) != 0;
    }

    private Optional<Listed> write(CommitAttempt attempt, Collection<Receipt> receipts) {
        if (receipts.isEmpty()) {
            return Optional.empty();
        }
        OutputFile out = LIST.newFile(attempt);
        ReceiptFile file = ReceiptFile.of(receipts);
        file.write(out);
        files.put(out.location(), file);
        LongSummaryStatistics millis =
                receipts.stream().mapToLong(Receipt::millis).summaryStatistics();
        return Optional.of(new Listed(out.location(), receipts.size(), millis.getMin(), millis.getMax()));
    }

    private void stage(CommitAttempt attempt, List<Listed> kept) {
        LIST.stage(attempt, kept).forEach(dropped -> files.invalidate(dropped.path()));
    }

    private ReceiptFile load(FileIO io, Listed listed) {
        ReceiptFile file = files.getIfPresent(listed.path());
        if (file == null) {
            try {
                file = ReceiptFile.read(io.newInputFile(listed.path()));
            } catch (NotFoundException e) {
                // Another writer may have replaced the file meanwhile. The committer checks that, and then repeats this
                // attempt.
                throw new NotFoundException(e, "Cannot find receipt file %s: %s", listed.path(), ReceiptFile.REMEDY);
            }
            files.put(listed.path(), file);
        }
        return file;
    }

    private void reportWindow(String table, long heldMillis) {
        if (heldSeconds.put(table, heldMillis / 1000.0) == null) {
            Gauge.builder("firn.idempotency.window", () -> heldSeconds.getOrDefault(table, 0.0))
                    .description("How far back the table's idempotency keys really reach")
                    .baseUnit("seconds")
                    .tag("table", table)
                    .register(registry);
        }
    }
}
