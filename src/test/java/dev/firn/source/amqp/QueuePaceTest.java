package dev.firn.source.amqp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Envelope;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.declaration.IngestSettings;
import dev.firn.ingest.journal.JournalFixture;
import dev.firn.model.table.TableName;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.source.driver.Source;
import dev.firn.source.driver.SourceDriver;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.driver.SourceStatus;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.dedup.Progress;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A queue that feeds a busy table. */
class QueuePaceTest extends JournalFixture {
    private static final Duration LONG_INTERVAL = Duration.ofHours(1);
    private static final int PREFETCH = 10;

    private long delivered;
    private long acknowledged;
    private String padding = "";
    private boolean hasIds;
    private boolean deduplicates;
    private boolean isRedelivery;
    private PrefetchBuffer buffer;
    private QueueSource source;
    private SourceDriver<?> driver;

    @BeforeEach
    void declareTable() {
        declare("{'columns':[{'name':'id','type':'long'}]}");
    }

    @Test
    void fullPrefetchIsAcknowledgedFromTheJournal() {
        subscribeToBusyTable(null);

        for (int round = 0; round < 5; round++) {
            fillPrefetch();
        }

        assertThat(ids()).hasSize(PREFETCH);
        two.journal.flush(NAME);
        assertThat(ids()).isEqualTo(LongStream.rangeClosed(1, delivered).boxed().toList());
        assertThat(two.table(TABLE).snapshots()).hasSize(2);
    }

    @Test
    void badMessageInTheJournalBecomesADeadLetter() {
        subscribeToBusyTable(null);

        deliver("Dear queue");
        fillPrefetch();
        two.journal.flush(NAME);

        assertThat(two.deadLetters(TABLE))
                .extracting(DeadLetter::origin)
                .containsExactly("amqp queue orders, record 1");
    }

    @Test
    void fewMessagesAreGatheredForOneEntry() {
        subscribeToBusyTable(null);
        fillPrefetch();

        deliver("{\"id\":-1}");
        deliver("{\"id\":-2}");
        assertThat(source.poll(PREFETCH)).isEqualTo(Source.Polled.None.YET);
        clock.advance(Duration.ofSeconds(5));

        stepUntil(() -> acknowledged == delivered);
        assertThat(ids()).hasSize(PREFETCH);
    }

    @Test
    void queueThatIsNewToABusyTableCommitsOnceToRecordThatItFeedsIt() {
        subscribe(null, null);
        busy(one);

        fillPrefetch();
        int committed = ids().size();
        fillPrefetch();

        assertThat(one.tables.feedHistory().hasFed("amqp.orders", NAME)).isTrue();
        assertThat(ids()).isNotEmpty().hasSize(committed);
    }

    @Test
    void routedTablesAreAcknowledgedFromTheJournalOnceTheyAreBusy() {
        subscribe(null, "k");

        for (int round = 0; round < 40; round++) {
            fillPrefetch();
        }

        assertThat(two.table(TABLE + "_a").snapshots()).hasSizeLessThanOrEqualTo(30);
        two.journal.flush(TableName.parse(TABLE + "_a"));
        assertThat(two.column(TABLE + "_a", "id")).hasSize((int) delivered).doesNotHaveDuplicates();
    }

    @Test
    void messageWithAnIdIsAcknowledgedFromTheJournalAndItsRedeliveryIsSkipped() {
        hasIds = true;
        subscribeToBusyTable(null);
        fillPrefetch();
        assertThat(ids()).hasSize(PREFETCH);

        subscribe(null, null);
        busy(one);
        isRedelivery = true;
        delivered -= PREFETCH / 2;
        acknowledged = delivered;
        fillPrefetch();

        assertThat(ids()).isEqualTo(LongStream.rangeClosed(1, delivered).boxed().toList());
    }

    @Test
    void routeThatDeduplicatesIsAcknowledgedOnlyByCommits() {
        hasIds = true;
        deduplicates = true;
        subscribeToBusyTable(null);

        fillPrefetch();

        assertThat(ids()).hasSize(2 * PREFETCH);
    }

    @Test
    void changesAreAcknowledgedFromTheJournalAndTheNextReaderGoesBehindThem() {
        declare("{'key':['id']}");
        subscribeToBusyTable(null);
        fillPrefetch();
        assertThat(ids()).hasSize(PREFETCH);

        subscribe(null, null);
        busy(one);
        fillPrefetch();

        assertThat(ids()).hasSize(3 * PREFETCH);
        assertThat(two.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void changesThatReachTheJournalAfterTheNextReadersCommitBecomeDeadLetters() {
        declare("{'key':['id']}");
        subscribeToBusyTable(null);
        holdBackTheNextEntry();

        subscribe(null, null);
        fillPrefetch();
        execute("INSERT INTO firn_journal_entries SELECT * FROM late");
        two.journal.flush(NAME);

        assertThat(ids()).hasSize(2 * PREFETCH).doesNotContain(PREFETCH + 1L);
        assertThat(two.deadLetters(TABLE))
                .hasSize(PREFETCH)
                .allMatch(letter -> letter.reason().contains("had taken its queue over"));
    }

    @ParameterizedTest
    @CsvSource({"false, 10, 0", "true, 10, 0", "false, 4, 10"})
    void entryThatComesAfterTheRedeliveryOfItsMessagesDoublesNone(boolean hasKey, int redelivered, int deadLetters) {
        hasIds = true;
        padding = "x".repeat(30_000);
        declare(hasKey ? "{'key':['id']}" : "{}");
        subscribeToBusyTable(null);
        holdBackTheNextEntry();

        redeliver(redelivered);
        execute("INSERT INTO firn_journal_entries SELECT * FROM late");
        two.journal.flush(NAME);

        assertThat(ids())
                .isEqualTo(LongStream.rangeClosed(1, PREFETCH + redelivered)
                        .boxed()
                        .toList());
        assertThat(two.deadLetters(TABLE)).hasSize(deadLetters);
    }

    @Test
    void entryThatComesAfterTheRedeliveryOfOtherMessagesIsStored() {
        hasIds = true;
        subscribeToBusyTable(null);
        holdBackTheNextEntry();

        subscribe(null, null);
        isRedelivery = true;
        fillPrefetch();
        execute("INSERT INTO firn_journal_entries SELECT * FROM late");
        two.journal.flush(NAME);

        assertThat(ids()).isEqualTo(LongStream.rangeClosed(1, delivered).boxed().toList());
        assertThat(two.deadLetters(TABLE)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void subscriptionCommitsAfterAnothersRedeliveriesOnlyWhileItsChannelIsOpen(boolean isOpen) {
        Progress stalled = new ReaderFence("orders", () -> isOpen).of(true, false);
        hasIds = true;
        isRedelivery = true;
        subscribe(null, null);
        fillPrefetch();

        SourceBatch request = request(ChangeMode.DEFAULT, null, ErrorPolicy.DEAD_LETTER, "{'id':-1}");
        Outcome outcome = Replica.await(two.ingest.submit(
                new SourceBatch(
                        NAME,
                        new QueueOrigin("orders"),
                        clock.instant(),
                        request.messages(),
                        Map.of(),
                        List.of(stalled),
                        ErrorPolicy.DEAD_LETTER,
                        Pace.PROMPT),
                two.budget.reserve()));

        assertThat(outcome instanceof Outcome.Stored).isEqualTo(isOpen);
        assertThat(ids()).hasSize(isOpen ? PREFETCH + 1 : PREFETCH);
    }

    @Test
    void ownQueueDelayKeepsMessagesOutOfTheJournal() {
        subscribeToBusyTable(Duration.ofHours(1));

        fillPrefetch();

        assertThat(ids()).hasSize(2 * PREFETCH);
    }

    @Test
    void messageIsCommittedBeforeTheBrokerWouldTakeItBack() {
        deduplicates = true;
        subscribeToBusyTable(null);
        deliver("{\"id\":-1}");

        clock.advance(Duration.ofMinutes(10));

        stepUntil(() -> acknowledged == delivered);
    }

    private void holdBackTheNextEntry() {
        fillPrefetch();
        execute("CREATE TABLE late AS SELECT * FROM firn_journal_entries");
        execute("DELETE FROM firn_journal_entries");
    }

    /** A new subscription commits the first messages of the last prefetch. */
    private void redeliver(int messages) {
        subscribe(null, null);
        isRedelivery = true;
        delivered -= PREFETCH;
        acknowledged = delivered;
        IntStream.range(0, messages).forEach(message -> handNext());
        stepUntil(() -> {
            one.ingest.flush(NAME);
            return acknowledged == delivered;
        });
    }

    private void handNext() {
        hand("{\"id\":%d,\"k\":\"a\",\"text\":\"%s\"}".formatted(delivered + 1, padding));
    }

    private void subscribeToBusyTable(Duration queueDelay) {
        subscribe(queueDelay, null);
        fillPrefetch();
        busy(one);
    }

    private void subscribe(Duration queueDelay, String routeBy) {
        one.close();
        CommitSettings settings = new CommitSettings(Duration.ZERO, Duration.ofSeconds(30), queueDelay, LONG_INTERVAL);
        one = new Replica(
                faulty, clock, settings, Replica.LIMITS, ThreadPools.writer(), new IngestSettings(true), journal);
        SourceLimits limits = new SourceLimits(one.budget, settings, clock).forOneSource();
        AmqpRoute route =
                new AmqpRoute("orders", TABLE, AmqpRoute.BodyFormat.JSON, deduplicates, PREFETCH, routeBy, null, null);
        buffer = new PrefetchBuffer(
                Brokerless.channel(tag -> acknowledged = tag), limits, PREFETCH, limits.windowBytes(), false, false);
        source = new QueueSource(
                buffer,
                new AmqpMessageConverter(route, new BodyReader(Replica.LIMITS), clock),
                new QueueTables(route, one.ingest, one.tables, TestRouters.of(one)),
                limits);
        driver = new SourceDriver<>(source, limits, SourceStatus.UNWATCHED, Duration.ofDays(1));
        stepUntil(() -> driver.state() == SourceDriver.State.READING);
    }

    /** Delivers as many messages as the broker would, and waits until all are acknowledged. */
    private void fillPrefetch() {
        while (delivered - acknowledged < PREFETCH) {
            handNext();
        }
        stepUntil(() -> acknowledged == delivered);
    }

    private void deliver(String body) {
        hand(body);
        clock.advance(Duration.ofMillis(100));
        step();
    }

    private void hand(String body) {
        AMQP.BasicProperties properties = new AMQP.BasicProperties.Builder()
                .messageId(hasIds ? "m" + delivered : null)
                .build();
        buffer.handleDelivery(
                "firn", new Envelope(++delivered, isRedelivery, "", "orders"), properties, body.getBytes(UTF_8));
    }

    private void stepUntil(BooleanSupplier condition) {
        await().atMost(Duration.ofMinutes(1))
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(2))
                .until(() -> {
                    step();
                    return condition.getAsBoolean();
                });
    }

    private void step() {
        Brokerless.step(source, driver);
    }
}
