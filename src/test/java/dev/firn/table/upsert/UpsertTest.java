package dev.firn.table.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.api.inspect.TableVerifier;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.record.format.ChangeMode.Operation;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;

class UpsertTest extends UpsertFixture {
    private static final String COLUMNS =
            "'columns': [{'name': 'id', 'type': 'int'}, {'name': 'n', 'type': 'long'}], 'key': ['id']";
    private static final String VERSIONED = "{" + COLUMNS + ", 'properties': {'firn.upsert.version-column': 'n'}}";

    @ParameterizedTest
    @CsvSource({"2, 2, parquet", "3, 1, puffin"})
    void changesBecomePositionDeletes(int version, String deleteFiles, String format) {
        declare("{" + COLUMNS + ", 'properties': {'format-version': '" + version + "'}}");
        upsert("{'id':1,'n':1}", "{'id':2,'n':1}", "{'id':3,'n':1}", "{'id':1,'n':2}");
        assertThat(two.table(TABLE).currentSnapshot().operation()).isEqualTo("append");
        assertThat(summary("added-records")).isEqualTo("3");

        upsert("{'id':1,'n':3}");
        assertThat(delete("{'id':2}").deleted()).isEqualTo(1);

        assertThat(rows()).containsExactly("(1, 3)", "(3, 1)");
        assertThat(summary("total-equality-deletes")).isEqualTo("0");
        assertThat(summary("total-delete-files")).isEqualTo(deleteFiles);
        assertThat(two.table(TABLE).newScan().planFiles())
                .flatMap(FileScanTask::deletes)
                .allMatch(file -> file.location().endsWith(format));
        assertThat(indexedRows(one)).as("each row is read once").isEqualTo(4);

        delete("{'id':3}");
        assertThat(List.of(summary("total-data-files"), summary("total-delete-files")))
                .containsExactly("1", "0");
        assertThat(one.budget.usedBytes()).isZero();
    }

    @Test
    void keysAreResolvedAgainAfterALostSwap() {
        declare("{" + COLUMNS + "}");
        upsert("{'id':1,'n':1}", "{'id':2,'n':1}", "{'id':9,'n':1}");
        beforeNextSwap(() -> send(two, Operation.UPSERT, "{'id':1,'n':2}", "{'id':3,'n':2}"));

        upsert("{'id':1,'n':3}", "{'id':3,'n':3}");

        assertThat(commits(one, "conflict")).isEqualTo(1);
        assertThat(rows()).containsExactly("(1, 3)", "(2, 1)", "(3, 3)", "(9, 1)");
    }

    @Test
    void partsOfAKeyDoNotRunTogether() {
        declare(
                "{'columns': [{'name': 'a', 'type': 'string'}, {'name': 's', 'type': 'struct<b: string>'}, {'name': 'n', 'type': 'int'}], 'key': ['a', 's.b']}");
        upsert("{'a':'x','s':{'b':'yz'},'n':1}", "{'a':'xy','s':{'b':'z'},'n':1}");

        assertThat(upsert("{'a':'xy','s':{'b':'z'},'n':2}", "{'a':'x','n':3}").rejected())
                .isEqualTo(1);
        assertThat(rows()).containsExactly("(x, (yz), 1)", "(xy, (z), 2)");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            int            | long           | 7
            decimal(9, 2)  | decimal(20, 2) | -7.50
            decimal(22, 0) | decimal(38, 0) | 1000000000000000000007""")
    void keyKeepsItsRowAndItsVersionWhenItIsWidened(String narrow, String wide, String id) {
        declare(VERSIONED.replace("'int'", "'" + narrow + "'"));
        upsert("{'id':" + id + ",'n':1}");
        delete("{'id':5,'n':9}");
        declare("{'columns': [{'name': 'id', 'type': '" + wide + "'}]}");

        assertThat(upsert("{'id':" + id + ",'n':2}", "{'id':5,'n':8}").superseded())
                .isEqualTo(1);
        assertThat(rows()).containsExactly("(" + id + ", 2)");
    }

    @Test
    void keyIsWidenedByTheDeclarationThatItsDeadLetterNames() {
        declare(VERSIONED);
        upsert("{'id':7,'n':1}");

        declare("{'columns': [{'name': 'id', 'type': 'long', 'convert': true}]}");

        upsert("{'id':7,'n':2}", "{'id':5000000000,'n':1}");
        assertThat(rows()).containsExactlyInAnyOrder("(7, 2)", "(5000000000, 1)");
    }

    @Test
    void highestVersionWinsAndATieGoesToTheLater() {
        declare(VERSIONED);
        upsert("{'id':1,'n':5,'note':'first'}", "{'id':2,'n':5}", "{'id':3,'n':5}");
        assertThat(delete("{'id':1,'n':4}", "{'id':2,'n':7}", "{'id':3}", "{'id':4,'n':7}"))
                .extracting(IngestResult::deleted, IngestResult::superseded)
                .containsExactly(3, 1);

        IngestResult late = send(
                two,
                Operation.UPSERT,
                "{'id':1,'n':5,'note':'tie'}",
                "{'id':1,'n':4}",
                "{'id':2,'n':6}",
                "{'id':3,'n':4}",
                "{'id':4,'n':6}");

        assertThat(late.superseded()).isEqualTo(4);
        assertThat(rows()).containsExactly("(1, 5, tie)");
    }

    @Test
    void deletedKeysAreKeptForSevenDays() throws IOException {
        declare(VERSIONED);
        IntStream.range(0, 12).forEach(id -> delete("{'id':" + id + ",'n':9}"));
        assertThat(files("_firn-deleted-keys")).hasSizeBetween(1, 3);

        clock.advance(Duration.ofDays(6));
        upsert("{'id':20,'n':1}");
        assertThat(send(two, Operation.UPSERT, "{'id':0,'n':1}", "{'id':11,'n':1}")
                        .superseded())
                .isEqualTo(2);

        clock.advance(Duration.ofDays(2));
        upsert("{'id':20,'n':1}");
        assertThat(files("_firn-deleted-keys")).isEmpty();
    }

    @Test
    void damagedKeyLogStopsUpsertsAndIsNamed() throws IOException {
        declare(VERSIONED);
        delete("{'id':1,'n':9}");
        Path log = files("_firn-deleted-keys").get(0);
        byte[] whole = Files.readAllBytes(log);
        byte[] damaged = whole.clone();
        damaged[30]++;
        Files.write(log, damaged);

        assertThatThrownBy(() -> send(two, Operation.UPSERT, "{'id':1,'n':1}"))
                .hasMessageContaining(log.getFileName().toString());
        assertThat(new TableVerifier(store.store()).verify(NAME).intact()).isFalse();

        Files.write(log, whole);
        assertThat(send(two, Operation.UPSERT, "{'id':1,'n':1}").superseded()).isEqualTo(1);
    }

    @Test
    void keyLogHasTheDocumentedBytes() throws Exception {
        declare(VERSIONED);
        delete("{'id':7,'n':9}");

        byte[] key =
                ByteBuffer.allocate(20).putInt(2).putInt(1).putInt(8).putLong(7).array();
        ByteBuffer expected = ByteBuffer.allocate(44)
                .put("FKEY".getBytes(UTF_8))
                .putInt(1)
                .put(MessageDigest.getInstance("SHA-256").digest(key), 0, 16)
                .putLong(9)
                .putLong(1);
        CRC32C checksum = new CRC32C();
        checksum.update(expected.array(), 0, 40);
        assertThat(files("_firn-deleted-keys").get(0))
                .hasBinaryContent(expected.putInt((int) checksum.getValue()).array());
    }

    @Test
    void patchKeepsWhatItDoesNotGive() {
        declare("""
                {'columns': [{'name': 'id', 'type': 'int'}, {'name': 'must', 'type': 'string', 'required': true},
                  {'name': 'geo', 'type': 'struct<lat: int, lon: int>'}, {'name': 'tags', 'type': 'list<string>'}],
                 'key': ['id'], 'partitionBy': ['must']}""");
        String rest = ",'must':'a','geo':{'lat':1,'lon':2},'tags':['x','y']}";
        upsert("{'id':1" + rest, "{'id':2" + rest, "{'id':3" + rest, "{'id':4" + rest);

        IngestResult result = patch(
                "{'id':1,'geo':{'lat':5}}",
                "{'id':2,'geo':null,'must':'b'}",
                "{'id':9,'must':'b'}",
                "{'id':2,'geo':{'lon':6}}",
                "{'id':3,'tags':['z'],'more':true}",
                "{'id':1,'tags':null}");

        assertThat(result.errors()).singleElement().satisfies(error -> {
            assertThat(error.record()).isEqualTo(3);
            assertThat(error.reason()).contains("Cannot patch a row that the table does not have");
        });
        assertThat(rows())
                .containsExactly(
                        "(1, a, (5, 2), null, null)",
                        "(2, b, (null, 6), [x, y], null)",
                        "(3, a, (1, 2), [z], true)",
                        "(4, a, (1, 2), [x, y], null)");
        assertThat(one.budget.usedBytes()).isZero();
    }

    @Test
    void patchThatGivesEveryColumnNeedsOnlyARow() {
        declare("{" + COLUMNS + "}");
        upsert("{'id':1,'n':1}", "{'id':2,'n':1}");
        patch("{'id':2,'n':2}");

        assertThat(rows()).containsExactly("(1, 1)", "(2, 2)");
    }

    @Test
    void patchKeepsRescuedValuesUntilItGivesTheirField() {
        declare(
                "{'columns': [{'name': 'id', 'type': 'int'}, {'name': 'a', 'type': 'int'}, {'name': 's', 'type': 'struct<b: int, c: int>'}], 'key': ['id'], 'properties': {'firn.schema.on-mismatch': 'adapt'}}");
        upsert("{'id':1,'a':'one','s':{'b':[1.50, 1e3],'c':'x'}}", "{'id':2,'a':{'k':'v'},'s':{'b':true}}");

        patch("{'id':1,'a':1,'s':{'c':'y'}}", "{'id':2,'s':null}");

        assertThat(rows())
                .containsExactly(
                        "(1, 1, (null, null), {'/s/b':[1.50,1e3],'/s/c':'y'})", "(2, null, null, {'/a':{'k':'v'}})");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"/k~1é":[1.50,"\\u0001\\n"],"/n":"x"} | {"/k~1é":[1.50,"\\u0001\\n"]}
            no JSON                               | {"/_rescued":"no JSON"}
            {"n":1}                               | {"/_rescued":"{\\"n\\":1}"}""")
    void patchKeepsWhatAnotherEngineHasStoredAsRescued(String stored, String kept) throws IOException {
        declare("{" + COLUMNS.replace("}]", "}, {'name': '_rescued', 'type': 'string'}]") + "}");
        Table table = store.table(TABLE);
        Record row = GenericRecord.create(table.schema()).copy("id", 1, "_rescued", stored);
        table.newAppend()
                .appendFile(OtherEnginesTest.write(table, List.of(row)))
                .commit();

        patch("{'id':1,'n':2}");

        assertThat(two.rows(TABLE)).singleElement().matches(patched -> kept.equals(patched.getField("_rescued")));
    }

    @Test
    void smallPatchesOfLargeRowsFitAnyBudget() {
        declare("{" + COLUMNS + "}");
        String large = "x".repeat(100_000);
        upsert(IntStream.range(0, 100)
                .mapToObj(id -> "{'id':%d,'text':'%s%d'}".formatted(id, large, id))
                .toArray(String[]::new));
        Limits small =
                new Limits(DataSize.ofMegabytes(1), DataSize.ofMegabytes(1), 64, 2000, 1000, DataSize.ofMegabytes(4));

        try (Replica replica = new Replica(store.store(), clock, Replica.UNPACED, small)) {
            send(
                    replica,
                    Operation.PATCH,
                    IntStream.range(0, 100)
                            .mapToObj(id -> "{'id':" + id + ",'n':1}")
                            .toArray(String[]::new));
        }

        assertThat(two.rows(TABLE))
                .hasSize(100)
                .allMatch(row ->
                        row.getField("n").equals(1L) && row.getField("text").equals(large + row.getField("id")));
    }

    @Test
    void patchThatWouldMakeItsRowTooLargeIsABadRecord() {
        declare("{" + COLUMNS + "}");
        String large = "x".repeat(700_000);
        upsert("{'id':1,'a':'" + large + "'}", "{'id':2}");
        Limits small =
                new Limits(DataSize.ofMegabytes(1), DataSize.ofMegabytes(1), 64, 2000, 1000, DataSize.ofMegabytes(4));

        try (Replica replica = new Replica(store.store(), clock, Replica.UNPACED, small)) {
            IngestResult result =
                    send(replica, Operation.PATCH, "{'id':1,'b':'" + large.substring(200_000) + "'}", "{'id':2,'n':2}");
            assertThat(result.errors())
                    .singleElement()
                    .extracting(IngestResult.RecordError::reason)
                    .asString()
                    .contains("a quarter of firn.limits.buffer");
        }

        assertThat(rows()).containsExactly("(1, null, " + large + ", null)", "(2, 2, null, null)");
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void rowsAreReplacedAfterTheirPartitionColumnIsWidened(int version) {
        declare("{" + COLUMNS.replace("'long'", "'int'") + ", 'partitionBy': ['n'], 'properties': {'format-version': '"
                + version + "'}}");
        upsert("{'id':1,'n':1}", "{'id':2,'n':1}", "{'id':3,'n':1}");
        upsert("{'id':1,'n':2}");
        declare("{'columns': [{'name': 'n', 'type': 'long'}]}");

        upsert("{'id':2,'n':3}");

        assertThat(rows()).containsExactly("(1, 2)", "(2, 3)", "(3, 1)");
    }

    @Test
    void versionOfADeleteCountsExactlyWhileItsCommitStands() {
        declare(VERSIONED);
        long before = upsert("{'id':3,'n':1}").snapshotId();
        long deleted = delete("{'id':1,'n':9}", "{'id':2,'n':9}").snapshotId();

        store.table(TABLE).manageSnapshots().rollbackTo(before).commit();
        assertThat(upsert("{'id':1,'n':8}").superseded()).isZero();
        store.table(TABLE).manageSnapshots().setCurrentSnapshot(deleted).commit();

        assertThat(upsert("{'id':2,'n':8}").superseded()).isEqualTo(1);
    }

    @Test
    void commitDoesNotWaitForAFullBudget() {
        declare("{" + COLUMNS + "}");
        upsert("{'id':1,'n':1}", "{'id':2,'n':1}");
        CompletableFuture<IngestResult> waiting =
                one.submit(TABLE, Replica.Mode.QUEUE, null, List.of(), "{\"id\":1,\"n\":2}");
        try (Reservation others = one.budget.reserve()) {
            others.grow(one.budget.capacityBytes() - one.budget.usedBytes());
            one.ingest.flush(NAME);
            Replica.await(waiting);
        }

        assertThat(rows()).containsExactly("(1, 2)", "(2, 1)");
    }

    @Test
    void tableWhoseKeyIsRemovedAppendsAgain() {
        declare("{" + COLUMNS + "}");
        upsert("{'id':1}");

        declare("{'key': []}");
        assertThat(two.table(TABLE).properties()).containsEntry("firn.state.version", "3");
        one.append(TABLE, id(1));
        assertThat(ids()).containsExactly(1, 1);
    }
}
