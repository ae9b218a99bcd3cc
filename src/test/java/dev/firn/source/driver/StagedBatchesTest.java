package dev.firn.source.driver;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.LongStream;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

/** A log that is read into a busy table, with several times as many records as fit in memory. */
class StagedBatchesTest extends StagingFixture {
    @Test
    void fullBufferCommitsNothingUntilTheIntervalHasPassed() throws IOException {
        NumberedLog log = open("a", 0);
        busy(one);

        submit(log, MANY);

        assertThat(log.stored).isEqualTo(FIRST);
        assertThat(snapshots(TABLE)).isOne();
        assertThat(files(".parquet")).hasSizeGreaterThan(2);

        clock.advance(LONG_INTERVAL);
        submit(log, MANY + 1);
        stepUntil(() -> log.stored >= MANY);

        assertThat(snapshots(TABLE)).isEqualTo(2);
        assertStoredOnce(log);
        assertThat(log.accepted).isEqualTo(MANY + 1);
        assertThat(log.rewinds).isOne();
    }

    @Test
    void quietTableCommitsWhenItsBufferIsFull() {
        NumberedLog log = open("a", 0);

        submit(log, MANY);

        assertThat(log.stored).isGreaterThan(FIRST);
    }

    @Test
    void ownQueueDelayCommitsWhenTheBufferIsFull() {
        restart(Duration.ofHours(1));
        NumberedLog log = open("a", 0);
        busy(one);

        submit(log, MANY);

        assertThat(log.stored).isGreaterThan(FIRST);
    }

    @Test
    void upsertTableKeepsOnlyKeysUntilItsCommit() throws IOException {
        declare("{" + COLUMNS + ",'key':['id']}");
        NumberedLog log = staged();

        int before = snapshots(TABLE);
        assertStoredOnce(log);
        assertThat(snapshots(TABLE)).isEqualTo(before + 1);
        assertThat(two.column(TABLE, "text")).containsOnly(TEXT);
        assertThat(log.rewinds).isOne();
        assertThat(files("_firn-waiting-")).isEmpty();
    }

    @Test
    void stagedChangesAreOrderedByTheirVersions() {
        declare("{" + COLUMNS.replace("]", ",{'name':'v','type':'long'}]")
                + ",'key':['id'],'properties':{'%s':'v'}}".formatted(FirnTableProperties.VERSION_COLUMN));
        NumberedLog log = open("a", 0);
        busy(one);
        // Each key's highest version comes in the middle of the log.
        log.message = offset -> row(offset % FIRST, "at " + offset)
                .replace("}", ",\"v\":%d}".formatted(-Math.abs(offset / FIRST - 20)));

        submit(log, MANY);
        assertThat(log.stored).isEqualTo(FIRST);
        finish(log);

        assertThat(two.column(TABLE, "k"))
                .containsExactlyInAnyOrderElementsOf(LongStream.range(20 * FIRST, 21 * FIRST)
                        .mapToObj(offset -> "at " + offset)
                        .toList());
    }

    @Test
    void patchOfAStagedRowKeepsItsOtherFields() {
        declare("{" + COLUMNS + ",'key':['id']}");
        NumberedLog log = staged();

        SourceBatch patch = request(PATCH, null, ErrorPolicy.REJECT, "{'id':200,'k':'patched'}");
        Replica.await(one.submit(patch, one.budget.reserve()));
        finish(log);

        assertThat(two.column(TABLE, "k")).contains("patched");
        assertThat(two.column(TABLE, "text")).hasSize(MANY).containsOnly(TEXT);
    }

    @Test
    void newColumnOfAnUpsertTableWaitsForTheStagedChanges() throws IOException {
        declare("{" + COLUMNS + ",'key':['id']}");
        NumberedLog log = staged();
        log.message = offset -> row(offset, "").replace("}", ",\"more\":1}");

        submit(log, MANY + 1);

        assertStoredOnce(log);
        assertThat(log.rewinds).isOne();
    }

    @Test
    void deadLettersWaitWithTheirOffsets() {
        NumberedLog log = open("a", 0);
        busy(one);
        log.message = offset -> offset % FIRST == 7 ? "bad " + offset : row(offset, "");

        submit(log, MANY);
        assertThat(snapshots(TABLE)).isOne();
        assertThat(two.deadLetters(TABLE)).isEmpty();
        finish(log);

        assertThat(two.deadLetters(TABLE))
                .extracting(letter -> new String(letter.raw().bytes(), UTF_8))
                .isEqualTo(LongStream.iterate(FIRST + 7, offset -> offset < MANY, offset -> offset + FIRST)
                        .mapToObj(offset -> "bad " + offset)
                        .toList());
        assertThat(ids()).hasSize(MANY - MANY / FIRST + 1).doesNotHaveDuplicates();
    }

    @Test
    void tableCommitsOnceWhatStaysOfItsStagedBatchesIsTooMuch() {
        NumberedLog log = open("a", 0);
        busy(one);
        log.message = offset -> offset % 5 == 0 ? "bad " + TEXT : row(offset, "");

        submit(log, MANY);

        assertThat(log.stored).isGreaterThan(FIRST);
    }

    @Test
    void batchThatAnotherReplicaHasStoredTakesNoRowOfItsFileIntoTheTable() throws IOException {
        NumberedLog overtaken = open("a", 0);
        NumberedLog other = open("b", MANY);
        busy(one);
        for (int end = 2 * FIRST; end <= 4 * FIRST; end += FIRST) {
            submit(other, end);
            submit(overtaken, end);
            assertThat(Replica.await(one.ingest.freeMemory(NAME))).isTrue();
        }

        Replica.await(two.submit(
                TABLE,
                Replica.Mode.URGENT_QUEUE,
                null,
                List.of(new OffsetRange(overtaken.id, 0, FIRST, FIRST + 1)),
                row(FIRST, "")));
        finish(overtaken);
        finish(other);

        assertThat(ids())
                .isEqualTo(LongStream.concat(LongStream.range(0, 4 * FIRST), LongStream.range(MANY, MANY + 4 * FIRST))
                        .boxed()
                        .toList());
        assertThat(other.rewinds).isEqualTo(2);
        assertNoFileIsLeftOver();
    }

    @Test
    void newColumnSendsNoStagedBatchBack() throws IOException {
        NumberedLog log = staged();

        two.tables.get(NAME).commit(attempt -> {
            attempt.table().updateSchema().addColumn("n", Types.LongType.get()).commit();
            return true;
        });

        assertStoredOnce(log);
        assertThat(log.rewinds).isOne();
    }

    @Test
    void newKeyHasStagedBatchesReadAgain() throws IOException {
        NumberedLog log = staged();

        declare("{" + COLUMNS + ",'key':['id']}");

        assertStoredOnce(log);
        assertThat(log.rewinds).isGreaterThan(1);
    }

    @Test
    void failedCommitDeletesTheStagedFiles() throws IOException {
        NumberedLog log = staged();

        onNextSwap(swap -> {
            throw new IllegalStateException("Cannot swap");
        });

        assertStoredOnce(log);
        assertThat(log.rewinds).isEqualTo(2);
    }

    @Test
    void commitThatLandsWithoutAnAnswerKeepsTheStagedFiles() throws IOException {
        NumberedLog log = staged();

        onNextSwap(swap -> {
            swap.apply();
            throw new CommitStateUnknownException(new IOException("No answer"));
        });

        assertStoredOnce(log);
    }

    @Test
    void errorAfterTheSwapKeepsTheStagedFiles() throws IOException {
        NumberedLog log = staged();

        onNextSwap(swap -> {
            swap.apply();
            throw new OutOfMemoryError("For a test");
        });

        assertStoredOnce(log);
    }

    @Test
    void batchesWhoseFilesCannotBeSyncedAreCommittedFromMemory() throws IOException {
        NumberedLog log = open("a", 0);
        busy(one);
        submit(log, 2 * FIRST);
        AtomicBoolean hasFailed = new AtomicBoolean();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (step == FaultyCatalog.Step.SYNC && !hasFailed.getAndSet(true)) {
                    throw new UncheckedIOException(new IOException("Cannot sync"));
                }
            }
        });

        assertThat(Replica.await(one.ingest.freeMemory(NAME))).isFalse();
        stepUntil(() -> log.stored == log.end);

        assertStoredOnce(log);
        assertThat(log.rewinds).isOne();
    }

    @Test
    void interruptionCommitsWhatIsStaged() {
        NumberedLog log = staged();

        drivers.get(0).interrupt();

        stepUntil(() -> log.stored == MANY);
    }

    @Test
    void shutdownCommitsWhatIsStaged() {
        staged();

        one.close();

        assertThat(ids()).hasSize(MANY);
    }

    @Test
    void largeMessageIsStagedSoThatItsSourceReadsOn() {
        NumberedLog log = open("a", 0);
        busy(one);
        log.hasLargeMessages = true;

        submit(log, FIRST + 1);

        stepUntil(() -> !drivers.get(0).holdsLargeMessage());
        assertThat(snapshots(TABLE)).isOne();
    }

    @Test
    void routedTablesStageTheirParts() {
        SourceId id = new SourceId("kafka", "a", "a");
        NumberedLog log = open(id, () -> TestRouters.forOffsets(one, "k", NAME, id));
        log.message = offset -> row(offset, offset % 2 == 0 ? "even" : "odd");
        // Each flush costs both tables one of their 30 commits.
        for (int round = 1; round <= 32; round++) {
            log.end = 2L * round;
            finish(log);
        }
        int before = snapshots(TABLE + "_odd");

        submit(log, MANY);

        assertThat(snapshots(TABLE + "_odd")).isEqualTo(before);
        assertThat(log.stored).isEqualTo(64);
        finish(log);
        assertThat(two.column(TABLE + "_odd", "id")).hasSize(MANY / 2).doesNotHaveDuplicates();
        assertThat(two.column(TABLE + "_even", "id")).hasSize(MANY / 2).doesNotHaveDuplicates();
    }

    @Test
    void rivalReadersStoreEachRecordOnceWhateverIsStagedOrFails() throws IOException {
        List<NumberedLog> logs = List.of(open("a", 0), open("a", 0), open("b", MANY));
        busy(one);
        Random random = new Random(27);

        for (int step = 0; step < 200; step++) {
            int reader = random.nextInt(logs.size());
            switch (random.nextInt(12)) {
                case 0 -> one.ingest.flush(NAME);
                case 1 -> drivers.get(reader).cancel();
                case 2 ->
                    onNextSwap(swap -> {
                        throw new IllegalStateException("Cannot swap");
                    });
                case 3, 4, 5 -> Replica.await(one.ingest.freeMemory(NAME));
                default -> logs.get(reader).end += 1 + random.nextInt(20);
            }
            clock.advance(Duration.ofSeconds(5));
            drivers.forEach(SourceDriver::step);
        }
        faulty.inject(FaultyCatalog.NONE);
        logs.forEach(log -> log.end = 1000);
        stepUntil(() -> {
            clock.advance(Duration.ofSeconds(1));
            one.ingest.flush(NAME);
            return logs.stream().allMatch(log -> log.stored == log.end);
        });

        assertThat(ids())
                .isEqualTo(LongStream.concat(LongStream.range(0, 1000), LongStream.range(MANY, MANY + 1000))
                        .boxed()
                        .toList());
        assertNoFileIsLeftOver();
    }
}
