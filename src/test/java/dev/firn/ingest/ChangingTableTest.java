package dev.firn.ingest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;

class ChangingTableTest extends TwoReplicas {
    private static final Schema IDS = new Schema(Types.NestedField.optional(1, "id", Types.LongType.get()));

    @Test
    void twoReplicasAddDifferentColumnsAtOnce() {
        one.append(TABLE, id(0));
        beforeNextSwap(() -> two.append(TABLE, "{\"id\":2,\"theirs\":\"b\"}"));

        one.append(TABLE, "{\"id\":1,\"ours\":\"a\"}");

        assertThat(rows("id", "ours", "theirs"))
                .containsExactlyInAnyOrder(tuple(0L, null, null), tuple(1L, "a", null), tuple(2L, null, "b"));
    }

    @Test
    void tableThatAnotherReplicaHasMendedTakesRecordsAgain() {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");
        two.tables.get(NAME).commit(attempt -> {
            attempt.table()
                    .updateProperties()
                    .set(FirnTableProperties.WRITE_MODE, "upsert")
                    .commit();
            return true;
        });
        one.tables.refresh(NAME);
        assertThatThrownBy(() -> one.append(TABLE, id(1))).hasMessageContaining("has no key");

        two.declare(TABLE, "{\"key\": [\"id\"]}");
        one.append(TABLE, id(2));

        assertThat(ids()).containsExactly(2L);
    }

    @Test
    void requestsInFlightEachAddAColumn() {
        List<CompletableFuture<IngestResult>> results = IntStream.range(0, 24)
                .mapToObj(i -> (i % 2 == 0 ? one : two)
                        .submit(
                                TABLE,
                                Replica.Mode.REQUEST,
                                null,
                                List.of(),
                                "{\"id\":%d,\"o\":{\"c%d\":%d}}".formatted(i, i, i)))
                .toList();
        results.forEach(Replica::await);

        assertThat(two.rows(TABLE))
                .hasSize(24)
                .allMatch(row ->
                        row.getField("id").equals(((Record) row.getField("o")).getField("c" + row.getField("id"))));
    }

    @Test
    void valueGoesToTheColumnThatHasItsNameNow() {
        one.append(TABLE, "{\"a\":1}");
        beforeNextSwap(() -> {
            store.table(TABLE).updateSchema().renameColumn("a", "old").commit();
            store.table(TABLE)
                    .updateSchema()
                    .addColumn("a", Types.StringType.get())
                    .commit();
        });

        one.append(TABLE, "{\"a\":2}");

        assertThat(rows("old", "a")).containsExactlyInAnyOrder(tuple(1L, null), tuple(null, "2"));
    }

    @Test
    void valueOfADroppedColumnIsNotLostUnderIt() {
        one.append(TABLE, "{\"id\":1,\"note\":\"old\"}");
        store.table(TABLE).updateSchema().deleteColumn("note").commit();

        one.append(TABLE, "{\"id\":2,\"note\":\"new\"}");

        assertThat(rows("id", "note")).containsExactlyInAnyOrder(tuple(1L, null), tuple(2L, "new"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"REQUEST", "STRICT_REQUEST"})
    void columnWidenedElsewhereTakesTheNextRecord(Replica.Mode mode) {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}]}");
        one.append(TABLE, id(1));
        store.table(TABLE)
                .updateSchema()
                .updateColumn("id", Types.LongType.get())
                .commit();

        Replica.await(one.submit(TABLE, mode, null, List.of(), id(3_000_000_000L)));

        assertThat(ids()).containsExactly(1L, 3_000_000_000L);
        assertThat(one.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void newPartitionSpecIsUsedAtOnce() {
        one.append(TABLE, id(0));
        beforeNextSwap(() -> store.table(TABLE).updateSpec().addField("id").commit());

        one.append(TABLE, id(1), id(2));

        Table table = store.table(TABLE);
        assertThat(table.currentSnapshot().addedDataFiles(table.io()))
                .extracting(DataFile::specId, file -> file.partition().get(0, Long.class))
                .containsExactlyInAnyOrder(tuple(1, 1L), tuple(1, 2L));
    }

    @Test
    void tableDroppedAndCreatedAgainGetsTheValuesByName() {
        one.appendKeyed(TABLE, "k", "{\"a\":1,\"id\":2}");
        beforeNextSwap(() -> {
            store.catalog().dropTable(NAME.identifier(), true);
            store.catalog().createTable(NAME.identifier(), IDS);
        });

        one.append(TABLE, "{\"a\":3,\"id\":4}");

        assertThat(rows("a", "id")).containsExactly(tuple(3L, 4L));
        assertThat(one.appendKeyed(TABLE, "k", "{\"a\":1,\"id\":2}").duplicate())
                .isFalse();
    }

    @Test
    void droppedTableIsCreatedAgain() {
        one.append(TABLE, id(1));
        store.catalog().dropTable(NAME.identifier(), true);

        one.append(TABLE, id(2));

        assertThat(ids()).containsExactly(2L);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void tableOfAnyFormatVersionIsAppendedToAndKeepsItsVersion(int version) {
        store.create(TABLE, IDS, PartitionSpec.unpartitioned(), Map.of("format-version", "" + version));

        one.appendKeyed(TABLE, "k", id(1), "broken");
        two.append(TABLE, "{\"id\":2,\"more\":true}");

        assertThat(rows("id", "more")).containsExactlyInAnyOrder(tuple(1L, null), tuple(2L, true));
        assertThat(TableUtil.formatVersion(store.table(TABLE))).isEqualTo(version);
        assertThat(store.table(TABLE).properties()).doesNotContainKey("firn.maintenance.enabled");
    }

    @Test
    void recordsWithNoTypedValueAreRowsOfNulls() {
        assertThat(one.append(TABLE, "{}", "{\"id\":null}").accepted()).isEqualTo(2);

        one.append(TABLE, id(1));

        assertThat(two.column(TABLE, "id")).containsExactlyInAnyOrder(null, null, 1L);
    }

    @Test
    void refusedRequestCreatesNoTableAndAddsNoColumn() {
        assertThatThrownBy(() -> strict(id(1), "broken")).isInstanceOf(BatchRejectedException.class);
        assertThat(one.tables.list()).isEmpty();

        strict(id(1));
        assertThatThrownBy(() -> strict("{\"more\":1}", "broken")).hasMessageContaining("Record 2");

        assertThat(store.table(TABLE).schema().columns()).hasSize(1);
        await().until(() -> one.budget.usedBytes() == 0);
    }

    @Test
    void onlyAutoCreatedTablesCountTowardTheLimit() {
        store.create("other.engine", IDS, PartitionSpec.unpartitioned(), Map.of());
        one.append("shop.first", "broken");
        Limits twoTables = new Limits(DataSize.ofMegabytes(1), DataSize.ofMegabytes(1), 64, 10, 2, null);
        try (Replica replica = new Replica(store.store(), clock, Replica.UNPACED, twoTables)) {
            replica.append("shop.second", id(1));

            assertThatThrownBy(() -> replica.append("shop.third", id(1))).hasMessageContaining("firn.limits.tables");

            replica.declare("shop.third", "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");
            assertThat(replica.append("shop.third", id(1)).accepted()).isOne();
        }
    }

    @Test
    void schemaIdThatATableGivesOutTwiceMisleadsNoReplica() {
        one.append(TABLE, id(0));
        String earlier = one.tables.get(NAME).refresh().metadataFileLocation();
        one.append(TABLE, "{\"x\":1}");
        store.catalog().dropTable(NAME.identifier(), false);
        store.catalog().registerTable(NAME.identifier(), earlier);
        two.append(TABLE, "{\"y\":2}");

        one.append(TABLE, "{\"x\":3}");

        assertThat(rows("x", "y")).containsExactlyInAnyOrder(tuple(null, null), tuple(null, 2L), tuple(3L, null));
    }

    @Test
    void propertyThatAnotherEngineMendsTakesEffect() {
        one.append(TABLE, id(0));
        store.table(TABLE)
                .updateProperties()
                .set("write.target-file-size-bytes", "large")
                .commit();
        one.tables.refresh(TableName.parse(TABLE));
        assertThatThrownBy(() -> one.append(TABLE, id(1))).hasMessageContaining("write.target-file-size-bytes");

        store.table(TABLE)
                .updateProperties()
                .remove("write.target-file-size-bytes")
                .commit();

        assertThat(one.append(TABLE, id(2)).accepted()).isOne();
    }

    @Test
    void batchWithMorePartitionsThanMemoryHoldsIsRefusedBeforeAnyFile() throws IOException {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"partitionBy\": [\"id\"]}");
        String[] records = IntStream.range(0, 300_000).mapToObj(n -> id(n)).toArray(String[]::new);

        assertThatThrownBy(() -> one.append(TABLE, records)).isInstanceOf(TooLargeException.class);

        assertThat(files(".parquet")).isEmpty();
    }

    private void strict(String... lines) {
        Replica.await(one.submit(TABLE, Replica.Mode.STRICT_REQUEST, null, List.of(), lines));
    }

    private List<Tuple> rows(String... columns) {
        return two.rows(TABLE).stream()
                .map(row -> tuple(Arrays.stream(columns).map(row::getField).toArray()))
                .toList();
    }
}
