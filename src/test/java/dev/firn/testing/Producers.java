package dev.firn.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.iceberg.Table;

/**
 * Clients that post numbered batches to one table, each again under its idempotency key until it is acknowledged, and
 * that can tell afterwards whether a table holds exactly what was promised.
 */
public final class Producers implements AutoCloseable {
    /** Stands for a connection that was refused or broke. */
    public static final int BROKEN = -1;

    public static final int ROWS_A_BATCH = 50;

    private static final int MAX_BATCHES = 100_000;

    private static final String FILLER = "x".repeat(8000);

    private final String table;
    private final AtomicLong numbers = new AtomicLong();
    private final Map<Long, FirnProcess> acknowledged = new ConcurrentHashMap<>();
    private final Map<FirnProcess, Set<Integer>> statuses = new ConcurrentHashMap<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<CompletableFuture<Void>> running = new ArrayList<>();
    private volatile boolean stopped;
    private volatile Duration pause = Duration.ZERO;
    private volatile LongPredicate isLarge = number -> false;

    public Producers(String table) {
        this.table = table;
    }

    /** Makes every fourth batch so large that a journal stages it in files. */
    public void mixInLargeBatches() {
        isLarge = number -> number % 4 == 0;
    }

    /** Keeps a table small that answers from its journal. */
    public void pauseBetweenBatches(Duration length) {
        pause = length;
    }

    /** Starts clients that send each batch to the first replica, and after a broken connection to the next. */
    public void start(int clients, FirnProcess... replicas) {
        stopped = false;
        for (int i = 0; i < clients; i++) {
            running.add(CompletableFuture.runAsync(() -> produce(replicas), threads));
        }
    }

    /** Waits for the requests under way, and sends no more. */
    public void stop() {
        stopped = true;
        running.forEach(CompletableFuture::join);
        running.clear();
    }

    public long acknowledgedBy(FirnProcess replica) {
        return acknowledged.values().stream().filter(replica::equals).count();
    }

    /** Waits until each of these replicas has acknowledged so many further batches. */
    public void awaitProgress(int batches, FirnProcess... replicas) {
        Map<FirnProcess, Long> before = Stream.of(replicas).collect(Collectors.toMap(it -> it, this::acknowledgedBy));
        await().atMost(Duration.ofSeconds(90))
                .until(() -> Stream.of(replicas).allMatch(it -> acknowledgedBy(it) >= before.get(it) + batches));
    }

    /** Every status that the replica has answered with. */
    public Set<Integer> statuses(FirnProcess replica) {
        return statuses.computeIfAbsent(replica, it -> ConcurrentHashMap.newKeySet());
    }

    /** Reads the table, fails if a batch is lost, doubled or torn, and gives the ids of its rows. */
    public List<Long> assertKeptIn(Table stored) {
        List<Long> ids = StoredRows.of(stored).stream()
                .map(row -> (Long) row.getField("id"))
                .toList();
        Map<Long, Long> sizes =
                ids.stream().collect(Collectors.groupingBy(id -> id / ROWS_A_BATCH, Collectors.counting()));
        assertThat(ids.size())
                .as("rows, against distinct rows")
                .isEqualTo(Set.copyOf(ids).size());
        assertThat(acknowledged.keySet())
                .as("acknowledged batches")
                .isNotEmpty()
                .isSubsetOf(sizes.keySet());
        assertThat(Set.copyOf(sizes.values())).as("rows in a batch").containsOnly((long) ROWS_A_BATCH);
        return ids;
    }

    /** The NDJSON of the batch with this number. */
    public static String batch(long number) {
        return LongStream.range(number * ROWS_A_BATCH, (number + 1) * ROWS_A_BATCH)
                .mapToObj(id -> "{\"id\": " + id + "}\n")
                .collect(Collectors.joining());
    }

    private void produce(FirnProcess[] replicas) {
        while (!stopped && numbers.get() < MAX_BATCHES) {
            long number = numbers.getAndIncrement();
            await().atMost(Duration.ofMinutes(3))
                    .pollDelay(pause)
                    .pollInSameThread()
                    .until(() -> stopped || send(number, replicas));
        }
    }

    private boolean send(long number, FirnProcess[] replicas) {
        String body =
                isLarge.test(number) ? batch(number).replace("}", ", \"filler\": \"" + FILLER + "\"}") : batch(number);
        for (FirnProcess replica : replicas) {
            try {
                int status = replica.post(table, body, "Idempotency-Key", "batch-" + number)
                        .statusCode();
                statuses(replica).add(status);
                if (status == 200) {
                    acknowledged.put(number, replica);
                }
                return status == 200;
            } catch (UncheckedIOException e) {
                statuses(replica).add(BROKEN);
            }
        }
        return false;
    }

    @Override
    public void close() {
        stopped = true;
        threads.shutdownNow();
    }
}
