package dev.firn.table.dedup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReceiptStoreTest extends TwoReplicas {
    @Test
    void repeatOnAnotherReplicaGetsTheFirstCounts() {
        IngestResult first = one.appendKeyed(TABLE, "k", id(1), "broken", id(2));

        IngestResult repeat = two.appendKeyed(TABLE, "k", id(1), "broken", id(2));

        assertThat(repeat).isEqualTo(new IngestResult(2, 1, true, first.snapshotId(), List.of()));
        assertThat(ids()).containsExactly(1L, 2L);
        assertThat(two.deadLetters(TABLE)).hasSize(1);
    }

    @Test
    void keyWithAnotherBodyIsRefusedAndAddsNoColumn() {
        one.appendKeyed(TABLE, "k", id(1));

        assertThatThrownBy(() -> two.appendKeyed(TABLE, "k", "{\"id\":2,\"other\":3}"))
                .isInstanceOfSatisfying(
                        BatchRejectedException.class,
                        e -> assertThat(e.why()).isEqualTo(BatchRejectedException.Cause.KEY_REUSED));

        assertThat(ids()).containsExactly(1L);
        assertThat(store.table(TABLE).schema().columns()).hasSize(1);
    }

    @Test
    void repeatInTheSameGroupLandsOnce() {
        one.append(TABLE, id(0));
        CompletableFuture<IngestResult> first = one.submit(TABLE, Replica.Mode.QUEUE, "k", List.of(), id(1));

        IngestResult repeat = one.appendKeyed(TABLE, "k", id(1));

        assertThat(repeat)
                .isEqualTo(new IngestResult(1, 0, true, Replica.await(first).snapshotId(), List.of()));
        assertThat(ids()).containsExactly(0L, 1L);
    }

    @Test
    void commitIsRebuiltWithoutABatchThatAnotherReplicaStoredMeanwhile() throws IOException {
        one.append(TABLE, id(0));
        CompletableFuture<IngestResult> raced = one.submit(TABLE, Replica.Mode.QUEUE, "k", List.of(), id(1));
        beforeNextSwap(() -> two.appendKeyed(TABLE, "k", id(1)));

        one.append(TABLE, id(2));

        assertThat(Replica.await(raced).duplicate()).isTrue();
        assertThat(ids()).containsExactly(0L, 1L, 2L);
        assertThat(files(".parquet")).hasSize(3);
    }

    @Test
    void repeatGetsItsFirstAnswerEvenIfItsRecordsWouldNowBeRefused() {
        Replica.await(one.submit(TABLE, Replica.Mode.STRICT_REQUEST, "k", List.of(), "{\"id\":1,\"n\":2}"));
        store.table(TABLE).updateSchema().deleteColumn("n").commit();
        store.table(TABLE)
                .updateProperties()
                .set("firn.schema.evolution", "reject")
                .commit();

        IngestResult repeat =
                Replica.await(two.submit(TABLE, Replica.Mode.STRICT_REQUEST, "k", List.of(), "{\"id\":1,\"n\":2}"));

        assertThat(repeat.duplicate()).isTrue();
    }

    @Test
    void onlyTheRepeatedMessagesOfADeliveryAreLeftOut() {
        deliver(one, 1, 2, 2);

        IngestResult result = deliver(two, 2, 3, 1, 3);

        assertThat(result.accepted()).isOne();
        assertThat(ids()).containsExactly(1L, 2L, 3L);
        assertThat(two.registry
                        .get("firn.records")
                        .tag("outcome", "duplicate")
                        .counter()
                        .count())
                .isEqualTo(3);
    }

    @Test
    void keyIsForgottenAfterTheWindowAndItsFileDeleted() throws IOException {
        one.appendKeyed(TABLE, "k", id(1));
        clock.advance(Duration.ofMinutes(59));
        assertThat(one.appendKeyed(TABLE, "k", id(1)).duplicate()).isTrue();

        clock.advance(Duration.ofMinutes(2));
        one.append(TABLE, id(2));

        assertThat(files("_firn-receipts")).isEmpty();
        assertThat(one.appendKeyed(TABLE, "k", id(1)).duplicate()).isFalse();
    }

    @Test
    void webhookIsKnownForThreeDaysWhateverItsBody() throws IOException {
        webhook(one, id(1));
        clock.advance(Duration.ofHours(71));
        two.append(TABLE, id(2));
        assertThat(webhook(two, id(3)).duplicate()).isTrue();

        clock.advance(Duration.ofHours(2));
        one.append(TABLE, id(4));

        assertThat(files("_firn-receipts")).isEmpty();
        assertThat(ids()).containsExactly(1L, 2L, 4L);
    }

    @Test
    void storedKeysOfWebhooksStayTheSame() {
        assertThat(IdempotencyKey.ofDelivery("stripe:evt_1"))
                .isEqualTo(new IdempotencyKey(0x5062802984de1d82L, 0xef5bf51890192300L, 0x574542484f4f4b31L));
    }

    private IngestResult webhook(Replica replica, String body) {
        SourceBatch batch = new RequestOrigin("test")
                .batch(
                        TableName.parse(TABLE),
                        clock.instant(),
                        DecodingTable.message(InputFormat.JSON, body),
                        ChangeMode.DEFAULT,
                        null,
                        ErrorPolicy.REJECT_MALFORMED);
        return Replica.await(replica.submit(batch.withKey(IdempotencyKey.ofDelivery("d-1")), MemoryBudget.unlimited()));
    }

    @Test
    void fullWindowKeepsTheNewestKeysInFewSmallFiles() throws IOException {
        one.append(TABLE, id(-1));
        store.table(TABLE)
                .updateProperties()
                .set("firn.idempotency.max-keys", "2400")
                .commit();
        for (long first = 0; first < 4000; first += 40) {
            deliver(one, LongStream.range(first, first + 40).toArray());
            clock.advance(Duration.ofSeconds(11));
        }

        assertThat(files("_firn-receipts"))
                .hasSizeBetween(24, 48)
                .allMatch(file -> file.toFile().length() <= 100 * 56 + 12);
        assertThat(one.registry.get("firn.idempotency.window").gauge().value()).isBetween(59 * 11.0, 63 * 11.0);
        assertThat(deliver(two, LongStream.range(1600, 4000).toArray()).duplicate())
                .isTrue();
        assertThat(deliver(two, 1400).duplicate()).isFalse();
    }

    @Test
    void rollbackVoidsTheKeysOfTheRowsThatItRemoved() {
        long kept = one.appendKeyed(TABLE, "kept", id(1)).snapshotId();
        one.appendKeyed(TABLE, "undone", id(2));
        store.table(TABLE).manageSnapshots().rollbackTo(kept).commit();
        two.append(TABLE, id(3));

        assertThat(one.appendKeyed(TABLE, "kept", id(1)).duplicate()).isTrue();
        assertThat(one.appendKeyed(TABLE, "undone", id(2)).duplicate()).isFalse();
        assertThat(ids()).containsExactly(1L, 2L, 3L);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void lostReceiptFileStopsOnlyKeyedWritesAndCountsAgainOnceRestored(boolean missing) throws IOException {
        one.appendKeyed(TABLE, "k", id(1));
        Path file = files("_firn-receipts").get(0);
        byte[] whole = Files.readAllBytes(file);
        byte[] damaged = whole.clone();
        damaged[20] ^= 1;
        Files.write(file, damaged);
        if (missing) {
            Files.delete(file);
        }

        assertThatThrownBy(() -> two.appendKeyed(TABLE, "k", id(1)))
                .hasMessageContaining(missing ? "Cannot find receipt file" : "Invalid receipt file")
                .hasMessageContaining(file.toString());
        two.append(TABLE, id(2));
        Files.write(file, whole);

        assertThat(two.appendKeyed(TABLE, "k", id(1)).duplicate()).isTrue();
        assertThat(ids()).containsExactly(1L, 2L);
    }

    @Test
    void keysOfALostFileAreGivenUpByShorteningTheWindow() throws IOException {
        one.appendKeyed(TABLE, "k", id(1));
        Files.delete(files("_firn-receipts").get(0));
        clock.advance(Duration.ofMinutes(1));

        two.declare(TABLE, "{\"properties\": {\"firn.idempotency.window\": \"1s\"}}");
        two.maintenance(Replica.MAINTENANCE).runAll(NAME);
        two.declare(TABLE, "{\"properties\": {\"firn.idempotency.window\": null}}");

        assertThat(two.appendKeyed(TABLE, "other", id(2)).accepted()).isOne();
    }

    @Test
    void keysCountAgainWhenARollbackIsUndone() {
        long first = one.append(TABLE, id(1)).snapshotId();
        long second = one.appendKeyed(TABLE, "k", id(2)).snapshotId();
        store.table(TABLE).manageSnapshots().rollbackTo(first).commit();
        one.appendKeyed(TABLE, "other", id(3));
        store.table(TABLE).manageSnapshots().setCurrentSnapshot(second).commit();

        assertThat(two.appendKeyed(TABLE, "k", id(2)).duplicate()).isTrue();
        assertThat(two.appendKeyed(TABLE, "other", id(3)).duplicate()).isFalse();
        assertThat(ids()).containsExactly(1L, 2L, 3L);
    }

    @Test
    void lostFileDoesNotHoldUpARollback() throws IOException {
        long kept = one.append(TABLE, id(1)).snapshotId();
        one.appendKeyed(TABLE, "k", id(2));
        Files.delete(files("_firn-receipts").get(0));
        store.table(TABLE).manageSnapshots().rollbackTo(kept).commit();

        assertThat(two.appendKeyed(TABLE, "k", id(2)).duplicate()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"1", "2"})
    void replacingTheTableVoidsItsKeys(String formatVersion) {
        one.declare(TABLE, "{\"properties\": {\"format-version\": \"%s\"}}".formatted(formatVersion));
        one.appendKeyed(TABLE, "k", id(1));
        Transaction replace = store.catalog()
                .buildTable(NAME.identifier(), store.table(TABLE).schema())
                .createOrReplaceTransaction();
        replace.newAppend().commit();
        replace.commitTransaction();
        store.table(TABLE).newAppend().commit();

        assertThat(one.appendKeyed(TABLE, "k", id(1)).duplicate()).isFalse();
        assertThat(two.appendKeyed(TABLE, "k", id(1)).duplicate()).isTrue();
        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void tableWithCopiedPropertiesLeavesTheOriginalsFilesAlone() {
        one.appendKeyed(TABLE, "k", id(1));
        Table original = store.table(TABLE);
        store.create("shop.copy", original.schema(), original.spec(), original.properties());

        assertThat(one.appendKeyed("shop.copy", "k", id(1)).duplicate()).isFalse();

        assertThat(two.appendKeyed(TABLE, "k", id(1)).duplicate()).isTrue();
    }

    @Test
    void noTableKeepsMoreKeysThanTheHeapHolds() {
        IdempotencySettings settings = new IdempotencySettings(Duration.ofHours(1), 10)
                .overriddenBy(Map.of("firn.idempotency.max-keys", Integer.toString(Integer.MAX_VALUE)));

        assertThat(settings.maxKeys() * 56L)
                .isBetween(200_000 * 56L, Runtime.getRuntime().maxMemory() / 2);
    }

    @Test
    void digestsOfKeysNeverChange() {
        // printf 'key:batch-1' | sha256sum, and the same of '{}'.
        assertThat(IdempotencyKey.ofKeyAndBody("batch-1", "{}".getBytes(StandardCharsets.UTF_8)))
                .isEqualTo(new IdempotencyKey(0x33f7797ce7b088f4L, 0x1b4ea90afc35db9eL, 0x44136fa355b3678aL));
    }

    private IngestResult deliver(Replica replica, long... ids) {
        MessageArena messages = new MessageArena();
        Map<Integer, IdempotencyKey> keys = new HashMap<>();
        for (long id : ids) {
            byte[] body = id(id).getBytes(StandardCharsets.UTF_8);
            keys.put(messages.size(), IdempotencyKey.ofIdAndBody("message-" + id, body));
            messages.add(Payload.of(InputFormat.JSON, body), null, MessageArena.NO_TIMESTAMP);
        }
        return Replica.await(replica.submit(TABLE, Replica.Mode.URGENT_QUEUE, messages, keys, List.of()));
    }
}
