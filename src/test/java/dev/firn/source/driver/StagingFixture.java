package dev.firn.source.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.declaration.IngestSettings;
import dev.firn.ingest.journal.JournalFixture;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.Limits;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.assertj.core.util.Lists;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.util.unit.DataSize;

/** Sources that read into a busy table with a small buffer. */
abstract class StagingFixture extends JournalFixture {
    static final Duration LONG_INTERVAL = Duration.ofMinutes(30);
    static final Limits SMALL =
            new Limits(DataSize.ofMegabytes(1), DataSize.ofMegabytes(1), 64, 2000, 1000, DataSize.ofMegabytes(4));
    static final String COLUMNS =
            "'columns':[{'name':'id','type':'long'},{'name':'k','type':'string'},{'name':'text','type':'string'}]";
    static final String TEXT = "x".repeat(3000);
    static final int FIRST = NumberedLog.PER_BATCH;
    static final int MANY = 2000;

    final List<SourceDriver<Long>> drivers = new ArrayList<>();
    CommitSettings settings;
    Duration checkInterval = Duration.ofDays(1);

    @BeforeEach
    void declareTable() {
        restart(null);
        declare("{" + COLUMNS + "}");
    }

    @AfterEach
    void commitTheRest() {
        one.writer.beginStopping();
    }

    void restart(Duration queueDelay) {
        one.close();
        settings = new CommitSettings(Duration.ZERO, Duration.ofSeconds(30), queueDelay, LONG_INTERVAL);
        one = new Replica(faulty, clock, settings, SMALL, ThreadPools.writer(), new IngestSettings(true), journal);
    }

    /** A log whose first batch is stored. The id of each record is its offset plus {@code firstId}. */
    NumberedLog open(String name, long firstId) {
        NumberedLog log = open(new SourceId("kafka", name, name), () -> new TableDestination(one.ingest, NAME));
        log.message = offset -> row(firstId + offset, "");
        log.end = FIRST;
        finish(log);
        return log;
    }

    NumberedLog open(SourceId id, Supplier<Destination> destination) {
        NumberedLog log = new NumberedLog(id, NAME, one.tables, destination);
        drivers.add(new SourceDriver<>(
                log,
                new SourceLimits(one.budget, settings, clock).forOneSource(),
                SourceStatus.UNWATCHED,
                checkInterval));
        return log;
    }

    /** A log of which all but the first batch is staged. */
    NumberedLog staged() {
        NumberedLog log = open("a", 0);
        busy(one);
        int before = snapshots(TABLE);
        submit(log, MANY);
        assertThat(Replica.await(one.ingest.freeMemory(NAME))).isTrue();
        assertThat(snapshots(TABLE)).isEqualTo(before);
        return log;
    }

    static String row(long id, String kind) {
        return "{\"id\":%d,\"k\":\"%s\",\"text\":\"%s\"}".formatted(id, kind, TEXT);
    }

    void submit(NumberedLog log, long end) {
        log.end = end;
        stepUntil(() -> log.submitted == end);
    }

    void finish(NumberedLog log) {
        stepUntil(() -> {
            List.of(TABLE, TABLE + "_even", TABLE + "_odd").forEach(table -> one.ingest.flush(TableName.parse(table)));
            return log.stored == log.end;
        });
    }

    void stepUntil(BooleanSupplier condition) {
        await().atMost(Duration.ofMinutes(1))
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(2))
                .until(() -> {
                    drivers.forEach(SourceDriver::step);
                    return condition.getAsBoolean();
                });
    }

    void onNextSwap(Consumer<PreparedCommit> instead) {
        AtomicBoolean isDone = new AtomicBoolean();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                if (isDone.getAndSet(true)) {
                    swap.apply();
                } else {
                    instead.accept(swap);
                }
            }
        });
    }

    int snapshots(String table) {
        return Lists.newArrayList(two.table(table).snapshots()).size();
    }

    void assertStoredOnce(NumberedLog log) throws IOException {
        finish(log);
        assertThat(ids()).isEqualTo(LongStream.range(0, log.end).boxed().toList());
        assertNoFileIsLeftOver();
    }

    void assertNoFileIsLeftOver() throws IOException {
        assertThat(files(".parquet"))
                .hasSize(Integer.parseInt(
                        two.table(TABLE).currentSnapshot().summary().get("total-data-files")));
    }
}
