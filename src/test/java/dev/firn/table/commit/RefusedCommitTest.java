package dev.firn.table.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.HeadOnlyCatalog;
import dev.firn.testing.OneSnapshotCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of a commit that a REST catalog answers with a 4xx. This one lists a single snapshot, as Nessie does. */
class RefusedCommitTest extends TwoReplicas {
    private final List<Duration> pauses = new ArrayList<>();
    private Replica rest;

    @BeforeEach
    void connect() {
        faulty = new FaultyCatalog(new OneSnapshotCatalog(new HeadOnlyCatalog(store.store())));
        rest = new Replica(faulty, new Ticker() {
            @Override
            public Instant instant() {
                return clock.instant();
            }

            @Override
            public long nanos() {
                return clock.nanos();
            }

            @Override
            public void sleep(long nanos) {
                pauses.add(Duration.ofNanos(nanos));
                clock.advance(Duration.ofNanos(nanos));
            }
        });
        rest.append(TABLE, id(0));
    }

    @AfterEach
    void disconnect() {
        rest.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {409, 403, 429})
    void answerToTheClientsRepeatDoesNotUndoTheFirstCopy(int status) {
        onNextSwap(NAME, swap -> {
            swap.apply();
            two.append(TABLE, id(2));
            if (status != 409) {
                throw refusal(status);
            }
            swap.apply();
        });

        rest.append(TABLE, id(1));

        assertThat(ids()).containsExactly(0L, 1L, 2L);
    }

    @Test
    void tableThatIsRenamedBetweenTheTwoCopiesKeepsTheFilesOfTheFirst() {
        TableName renamed = TableName.parse("shop.sales");
        onNextSwap(NAME, swap -> {
            swap.apply();
            two.tables.rename(NAME, renamed);
            throw new NoSuchTableException("Answers the repeat");
        });

        assertThatThrownBy(() -> rest.append(TABLE, id(1))).isInstanceOf(CommitStateUnknownException.class);

        assertThat(two.column(renamed.toString(), "id")).containsExactlyInAnyOrder(0L, 1L);
    }

    @Test
    void conflictForTheRepeatDoesNotUndoAFirstCopyThatLandsAfterIt() {
        List<PreparedCommit> sent = new ArrayList<>();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                sent.add(swap);
                if (sent.size() == 1) {
                    throw new CommitFailedException("The table is locked by the first copy");
                } else if (sent.size() == 2) {
                    sent.get(0).apply();
                }
                swap.apply();
            }
        });

        rest.append(TABLE, id(1));

        assertThat(ids()).containsExactly(0L, 1L);
    }

    @Test
    void conflictsThatTheTableDoesNotShowEndAtTheTimeoutAndKeepTheFiles() {
        List<PreparedCommit> sent = answerSwaps(count -> new CommitFailedException("Locked"));

        assertThatThrownBy(() -> rest.append(TABLE, id(1))).isInstanceOf(CommitStateUnknownException.class);

        sent.get(0).apply();
        faulty.inject(FaultyCatalog.NONE);
        rest.append(TABLE, id(2));
        assertThat(ids()).containsExactly(0L, 1L, 2L);
    }

    @Test
    void refusalStoresNothingAndTheTableGoesOn() throws IOException {
        onNextSwap(NAME, swap -> {
            throw refusal(413);
        });

        assertThatThrownBy(() -> rest.append(TABLE, id(1))).isInstanceOf(CatalogRefusalException.class);

        assertThat(files(".parquet")).hasSize(1);
        assertThat(commits(rest, "unknown")).isZero();
        rest.append(TABLE, id(2));
        assertThat(ids()).containsExactly(0L, 2L);
    }

    @Test
    void refusalThatMayAnswerARepeatKeepsTheFilesForAFirstCopyThatLandsLater() {
        List<PreparedCommit> sent = answerSwaps(count -> {
            clock.advance(Duration.ofSeconds(1));
            return refusal(401);
        });

        assertThatThrownBy(() -> rest.append(TABLE, id(1))).isInstanceOf(CommitStateUnknownException.class);

        sent.get(0).apply();
        assertThat(ids()).containsExactly(0L, 1L);
    }

    @Test
    void throttledSwapIsSentEverMoreSeldomUntilTheTimeoutAndThenTheTableGoesOn() {
        List<PreparedCommit> sent = answerSwaps(count -> refusal(429));

        assertThatThrownBy(() -> rest.append(TABLE, id(1))).hasCauseInstanceOf(CatalogRefusalException.class);

        assertThat(sent).containsOnly(sent.get(0)).hasSizeBetween(5, 20);
        assertThat(pauses.get(pauses.size() - 1)).isGreaterThan(Duration.ofSeconds(1));
        assertThat(commits(rest, "unknown")).isZero();
        faulty.inject(FaultyCatalog.NONE);
        rest.append(TABLE, id(2));
        assertThat(ids()).containsExactly(0L, 2L);
    }

    @Test
    void refusalAfterALostReplyEndsTheWaitAndKeepsTheFiles() {
        List<PreparedCommit> sent = answerSwaps(
                count -> count == 1 ? new CommitStateUnknownException(new IOException("Reset")) : refusal(413));

        assertThatThrownBy(() -> rest.append(TABLE, id(1))).isInstanceOf(CommitStateUnknownException.class);

        assertThat(sent).hasSize(2);
        sent.get(0).apply();
        assertThat(ids()).containsExactly(0L, 1L);
    }

    private List<PreparedCommit> answerSwaps(Function<Integer, RuntimeException> answer) {
        List<PreparedCommit> sent = new ArrayList<>();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                sent.add(swap);
                throw answer.apply(sent.size());
            }
        });
        return sent;
    }

    private static CatalogRefusalException refusal(int status) {
        return new CatalogRefusalException("commit", status, new IOException("Refused"));
    }
}
