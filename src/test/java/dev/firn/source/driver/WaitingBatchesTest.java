package dev.firn.source.driver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.apache.iceberg.TableMetadata;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Another replica changes a busy table while a log's batches wait for their commit. */
class WaitingBatchesTest extends StagingFixture {
    private static final Duration CHECK = Duration.ofSeconds(10);

    private NumberedLog log;

    @BeforeEach
    void stage() {
        checkInterval = CHECK;
        log = staged();
    }

    @Test
    void commitThatChangesNothingForThemLeavesThemWaiting() {
        two.append(TABLE, row(-1, ""));
        TableMetadata table = two.tables.get(NAME).refresh();

        clock.advance(CHECK);
        stepUntil(
                () -> one.tables.get(NAME).lastSeen().orElseThrow().lastSequenceNumber() == table.lastSequenceNumber());
        submit(log, MANY + FIRST);

        assertThat(Replica.await(one.ingest.freeMemory(NAME))).isTrue();
        assertThat(log.stored).isEqualTo(FIRST);
    }

    @Test
    void pauseSendsThemBackAtTheNextCheck() {
        two.declare(TABLE, "{\"properties\": {\"firn.ingest.paused\": \"true\"}}");

        clock.advance(CHECK);

        stepUntil(() -> drivers.get(0).state() != SourceDriver.State.READING);
        assertThat(ids()).hasSize(FIRST);
    }

    @Test
    void filesWithADroppedColumnAreDeletedAtTheNextCheck() throws IOException {
        List<?> before = files(".parquet");
        two.declare(TABLE, "{\"columns\": [{\"name\": \"text\", \"drop\": true}]}");
        log.end = FIRST;

        clock.advance(CHECK);

        stepUntil(() -> log.rewinds == 2);
        assertThat(files(".parquet")).hasSizeLessThan(before.size());
        assertNoFileIsLeftOver();
    }

    @Test
    void newOffsetIsFollowedAtTheNextCheck() {
        Replica.await(two.submit(
                TABLE,
                Replica.Mode.URGENT_QUEUE,
                null,
                List.of(new OffsetRange(new SourceId("kafka", "a", "a"), 0, FIRST, MANY)),
                row(-1, "")));

        clock.advance(CHECK);

        stepUntil(() -> log.rewinds == 2);
        assertThat(ids()).hasSize(FIRST + 1);
    }
}
