package dev.firn.table.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.model.table.TableName;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.HeadOnlyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class UnknownOutcomeTest extends TwoReplicas {
    @BeforeEach
    void firstRow() {
        one.append(TABLE, id(0));
    }

    @Test
    void lostReplyIsRecognisedAfterItsSnapshotHasExpired() {
        onNextSwap(NAME, swap -> {
            swap.apply();
            two.append(TABLE, id(2));
            store.table(TABLE).expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
            throw unknown();
        });

        one.append(TABLE, id(1));

        assertThat(ids()).containsExactly(0L, 1L, 2L);
        assertThat(commits(one, "unknown")).isOne();
    }

    @Test
    void lostRequestThatAnotherWriterOvertakesIsDraftedAgain() {
        onNextSwap(NAME, swap -> {
            two.append(TABLE, id(2));
            throw unknown();
        });

        one.append(TABLE, id(1));

        assertThat(ids()).containsExactly(0L, 1L, 2L);
    }

    @Test
    void whileTheOutcomeIsUnknownTheSameSwapIsRepeatedAndNothingIsDeleted() {
        List<PreparedCommit> sent = loseAllSwaps();
        CompletableFuture<IngestResult> result = one.submit(TABLE, Replica.Mode.REQUEST, null, List.of(), id(1));
        await().until(() -> sent.size() >= 3);
        assertThat(result).isNotDone();

        sent.get(0).apply();

        assertThat(Replica.await(result).accepted()).isOne();
        assertThat(sent).containsOnly(sent.get(0));
        assertThat(ids()).containsExactly(0L, 1L);
    }

    @Test
    void swapThatIsGivenUpOnKeepsItsFilesAndMayStillLand() {
        List<PreparedCommit> sent = loseAllSwaps();
        CompletableFuture<IngestResult> result = one.submit(TABLE, Replica.Mode.REQUEST, "key", List.of(), id(1));
        await().until(() -> !sent.isEmpty());
        clock.advance(Duration.ofHours(13));

        assertThatThrownBy(() -> Replica.await(result)).isInstanceOf(CommitStateUnknownException.class);
        sent.get(0).apply();

        assertThat(ids()).containsExactly(0L, 1L);
    }

    @Test
    void conflictReusesTheDataFileAndLeavesNoManifestBehind() throws IOException {
        List<Path> dataFiles = new ArrayList<>();
        beforeNextSwap(() -> {
            two.append(TABLE, id(2));
            try {
                dataFiles.addAll(files(".parquet"));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });

        one.append(TABLE, id(1));

        assertThat(ids()).containsExactly(0L, 1L, 2L);
        assertThat(commits(one, "conflict")).isOne();
        assertThat(files(".parquet")).hasSize(3).containsExactlyInAnyOrderElementsOf(dataFiles);
        assertThat(files(".avro")).as("a manifest and a list for each commit").hasSize(6);
    }

    @ParameterizedTest
    @EnumSource(names = {"REFRESH", "WRITE", "SYNC"})
    void failedStepStoresNothingAndWritingResumes(FaultyCatalog.Step failing) throws IOException {
        List<Path> before = files("");
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (step == failing) {
                    throw new UncheckedIOException(new IOException("No space left on device"));
                }
            }
        });

        assertThatThrownBy(() -> one.append(TABLE, id(1))).hasRootCauseMessage("No space left on device");
        assertThat(files("")).containsExactlyInAnyOrderElementsOf(before);
        assertThat(one.budget.usedBytes()).isZero();

        faulty.inject(FaultyCatalog.NONE);
        one.append(TABLE, id(2));
        assertThat(ids()).containsExactly(0L, 2L);
    }

    @Test
    void marksOfWritersThatAreLongGoneArePruned() {
        clock.advance(Duration.ofHours(25));

        two.append(TABLE, id(1));

        assertThat(store.table(TABLE).properties().keySet())
                .filteredOn(key -> key.startsWith("firn.state.writer."))
                .hasSize(1);
    }

    @Test
    void swapThatARestCatalogAppliesTwiceCannotHideALaterOne() {
        FaultyCatalog rest = new FaultyCatalog(new HeadOnlyCatalog(store.store()));
        List<PreparedCommit> sent = new ArrayList<>();
        rest.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                sent.add(swap);
                if (sent.size() == 1) {
                    throw unknown();
                }
                swap.apply();
                if (sent.size() == 3) {
                    sent.get(0).apply();
                    throw unknown();
                }
            }
        });
        try (Replica replica = new Replica(rest, clock)) {
            replica.declare(TABLE, "{\"properties\": {\"owner\": \"shop\"}}");

            replica.append(TABLE, id(1));
        }

        assertThat(sent).hasSize(3);
        assertThat(ids()).containsExactly(0L, 1L);
    }

    @Test
    void stateOfANewerVersionIsLeftAlone() {
        store.table(TABLE).updateProperties().set("firn.state.version", "4").commit();
        Map<String, String> before = store.table(TABLE).properties();

        assertThatThrownBy(() -> one.append(TABLE, id(1))).hasMessageContaining("upgrade this Firn");

        assertThat(store.table(TABLE).properties()).isEqualTo(before);
    }

    private List<PreparedCommit> loseAllSwaps() {
        List<PreparedCommit> sent = new CopyOnWriteArrayList<>();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                sent.add(swap);
                throw unknown();
            }
        });
        return sent;
    }

    private static CommitStateUnknownException unknown() {
        return new CommitStateUnknownException(new IOException("Connection reset"));
    }
}
