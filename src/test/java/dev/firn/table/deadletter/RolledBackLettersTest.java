package dev.firn.table.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Dead letters follow a rollback of their table: each record is still stored exactly once. */
class RolledBackLettersTest extends TwoReplicas {
    private static final long BIG = 3_000_000_000L;
    private static final String LETTERS = NAME.deadLetters().toString();

    @BeforeEach
    void narrowColumn() {
        declareId("int");
        one.append(TABLE, id(1));
    }

    @Test
    void batchThatIsSentAgainIsListedAndReplayedOnce() {
        one.append(TABLE, id(BIG));
        long standing = snapshot();
        one.appendKeyed(TABLE, "batch", id(2), id(BIG + 1), id(BIG + 2));

        rollBackTo(standing);
        assertWaiting(BIG);
        one.appendKeyed(TABLE, "batch", id(2), id(BIG + 1), id(BIG + 2));

        assertWaiting(BIG, BIG + 1, BIG + 2);
        assertThat(log().skipGap(1)).isEqualTo(3);
        widenAndReplay();
        assertThat(ids()).containsExactly(1L, 2L, BIG, BIG + 1, BIG + 2);
        assertThat(two.rows(LETTERS)).isEmpty();
    }

    @Test
    void lettersThatAreStillPendingBecomeVoidToo() {
        long standing = snapshot();
        onNextSwap(NAME.deadLetters(), swap -> {
            throw new NoSuchTableException("Dropped");
        });
        one.append(TABLE, id(BIG));

        rollBackTo(standing);

        assertWaiting();
        widenAndReplay();
        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void rollbackOfAReplayBringsItsLettersBack() {
        one.append(TABLE, id(BIG), "broken");
        List<DeadLetter> letters = two.deadLetters(TABLE);
        long standing = snapshot();
        widenAndReplay();

        rollBackTo(standing);
        one.append(TABLE, id(2));

        assertThat(two.deadLetters(TABLE)).usingRecursiveComparison().isEqualTo(letters);
        one.replay.run(NAME);
        assertThat(ids()).containsExactly(1L, 2L, BIG);
        assertThat(log().waiting()).isOne();
    }

    @Test
    void replayThatWasCutShortGivesBackOnlyThePagesThatAreRolledBack() {
        one.append(TABLE, id(BIG), id(BIG + 1), id(BIG + 2));
        declareId("long");
        replayPage(0, 1, id(BIG));
        long standing = snapshot();
        replayPage(1, 2, id(BIG + 1));

        rollBackTo(standing);
        one.replay.run(NAME);

        assertThat(ids()).containsExactly(1L, BIG, BIG + 1, BIG + 2);
    }

    @Test
    void replayedLetterWhoseOwnCommitIsRolledBackStaysAway() {
        one.append(TABLE, id(BIG));
        long standing = snapshot();
        one.append(TABLE, id(BIG + 1));
        widenAndReplay();

        rollBackTo(standing);
        one.replay.run(NAME);

        assertThat(ids()).containsExactly(1L, BIG);
    }

    @Test
    void lettersFollowRollbacksThatAreUndoneAndRepeated() {
        long empty = snapshot();
        one.append(TABLE, id(BIG));
        long withLetter = snapshot();
        rollBackTo(empty);
        // This passes over the void letter, and removes it.
        widenAndReplay();

        rollBackTo(withLetter);
        one.replay.run(NAME);
        assertThat(ids()).containsExactly(1L, BIG);
        long replayed = snapshot();

        rollBackTo(withLetter);
        one.deadLetterQueue.deliver(NAME);
        assertWaiting(BIG);

        rollBackTo(replayed);
        one.replay.run(NAME);
        assertThat(ids()).containsExactly(1L, BIG);
    }

    @Test
    void pageThatWasReadBeforeARollbackIsNotStoredAfterIt() {
        long standing = snapshot();
        one.append(TABLE, id(BIG));
        declareId("long");
        beforeNextSwap(() -> rollBackTo(standing));

        assertThatThrownBy(() -> one.replay.run(NAME)).isInstanceOf(CommitFailedException.class);

        one.replay.run(NAME);
        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void letterOfAnUpsertTableComesBackInItsPlaceAmongTheChanges() {
        String table = "shop.stock";
        one.declare(
                table,
                "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}, {\"name\": \"n\", \"type\": \"int\"}], \"key\": [\"id\"]}");
        one.append(table, "{\"id\":1,\"n\":3000000001}", "{\"id\":2,\"n\":3000000002}");
        one.append(table, "{\"id\":2,\"n\":7}");
        one.declare(table, "{\"columns\": [{\"name\": \"n\", \"type\": \"long\"}]}");
        long standing = two.table(table).currentSnapshot().snapshotId();
        one.replay.run(TableName.parse(table));

        store.table(table).manageSnapshots().rollbackTo(standing).commit();
        one.replay.run(TableName.parse(table));

        assertThat(two.column(table, "n")).containsExactlyInAnyOrder(3_000_000_001L, 7L);
        assertThat(two.deadLetters(table)).isEmpty();
    }

    @Test
    void copiesOfReplayedLettersGoWithTheSnapshotsThatCouldNeedThem() throws IOException {
        one.append(TABLE, id(BIG));
        long beforeReplay = snapshot();
        widenAndReplay();
        one.append(TABLE, id(2));
        assertThat(files("_firn-replayed-letters")).hasSize(1);

        store.table(TABLE)
                .expireSnapshots()
                .expireSnapshotId(beforeReplay)
                .cleanExpiredFiles(false)
                .commit();
        one.append(TABLE, id(3));

        assertThat(files("_firn-replayed-letters")).isEmpty();
    }

    @Test
    void lostCopyDoesNotHoldUpTheTable() throws IOException {
        one.append(TABLE, id(BIG));
        long standing = snapshot();
        widenAndReplay();
        Files.delete(files("_firn-replayed-letters").get(0));

        rollBackTo(standing);

        assertThat(one.append(TABLE, id(2)).accepted()).isOne();
    }

    @Test
    void payloadFileStaysForALetterThatComesBackAndGoesWithAVoidOne() throws IOException {
        long empty = snapshot();
        Path payload = LetterSamples.stageWithPayloadFile(one, NAME, "bytes");
        long withLetter = snapshot();
        one.replay.run(NAME);

        rollBackTo(withLetter);
        assertThat(one.replay.run(NAME).rejected()).isOne();
        assertThat(payload).exists();

        rollBackTo(empty);
        assertThat(one.replay.run(NAME).rejected()).isZero();
        assertThat(payload).doesNotExist();
    }

    private void assertWaiting(long... ids) {
        assertThat(two.deadLetters(TABLE))
                .map(letter -> new String(letter.raw().bytes(), UTF_8))
                .containsExactlyElementsOf(
                        LongStream.of(ids).mapToObj(each -> id(each)).toList());
        assertThat(log().waiting()).isEqualTo(ids.length);
    }

    private void replayPage(long after, long through, String record) {
        Replica.await(
                one.submit(TABLE, Replica.Mode.REQUEST, null, List.of(log().offsetRange(after, through)), record));
    }

    private DeadLetterReader log() {
        return DeadLetterReader.open(two.tables, two.deadLetterQueue, NAME);
    }

    private long snapshot() {
        return two.table(TABLE).currentSnapshot().snapshotId();
    }

    private void rollBackTo(long snapshotId) {
        store.table(TABLE).manageSnapshots().setCurrentSnapshot(snapshotId).commit();
    }

    private void widenAndReplay() {
        declareId("long");
        one.replay.run(NAME);
    }

    private void declareId(String type) {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"%s\"}]}".formatted(type));
    }
}
