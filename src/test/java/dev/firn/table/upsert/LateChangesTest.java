package dev.firn.table.upsert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.record.format.ChangeMode.Operation;
import dev.firn.table.deadletter.DeadLetter;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.iceberg.Files;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Changes that come after a patch with a higher version. */
class LateChangesTest extends UpsertFixture {
    @BeforeEach
    void declareWithARow() {
        declare("""
                {'columns': [{'name': 'id', 'type': 'int'}, {'name': 'v', 'type': 'int'}, {'name': 'a', 'type': 'int'},
                  {'name': 'b', 'type': 'int'}, {'name': 's', 'type': 'struct<x: int, y: int>'}],
                 'key': ['id'], 'properties': {'firn.upsert.version-column': 'v'}}""");
        upsert("{'id':1,'v':2,'a':2,'b':2,'s':{'x':2,'y':2}}");
    }

    @Test
    void latePatchChangesTheFieldsThatNoNewerChangeGave() {
        patch("{'id':1,'v':6,'a':6,'s':{'x':6}}");

        IngestResult late = send(two, Operation.PATCH, "{'id':1,'v':5,'a':5,'b':5,'s':{'x':5,'y':5}}");

        assertThat(late.superseded() + late.rejected()).isZero();
        assertThat(rows()).containsExactly("(1, 6, 6, 5, (6, 5))");
    }

    @Test
    void lateUpsertReplacesTheFieldsThatNoNewerPatchGave() {
        patch("{'id':1,'v':6,'a':6}");

        upsert("{'id':1,'v':4,'a':4,'s':{'y':4}}");

        assertThat(patch("{'id':1,'v':3,'b':3}").superseded()).isOne();
        assertThat(rows()).containsExactly("(1, 6, 6, null, (null, 4))");
    }

    @Test
    void lateUpsertReplacesOlderRescuedValuesThatHaveNoColumn() {
        declare("{'properties': {'firn.schema.on-mismatch': 'adapt'}}");
        upsert("{'id':1,'v':3,'':3}");
        patch("{'id':1,'v':6,'a':6}");
        assertThat(rows()).containsExactly("(1, 6, 6, null, null, {'/':3})");

        upsert("{'id':1,'v':4,'b':4}");

        assertThat(rows()).containsExactly("(1, 6, 6, 4, null, null)");
    }

    @Test
    void stateHasTheDocumentedForm() throws Exception {
        patch("{'id':1,'v':6,'a':6}");

        ByteBuffer key = ByteBuffer.wrap(DigestUtils.sha256(
                ByteBuffer.allocate(20).putInt(2).putInt(1).putInt(8).putLong(1).array()));
        long high = key.getLong();
        long low = key.getLong();
        List<Long> stored = new ArrayList<>();
        KeyLogFile.read(Files.localInput(files("_firn-patched-keys").get(0).toFile()), 2, stored::add);
        assertThat(stored).containsExactly(high, low, 2L, 2L, high, low ^ (1L << 32 | 0b1110), 6L, 2L);
        assertThat(two.table(TABLE).properties())
                .containsEntry("firn.state.keys", "[{\"key\":{\"fieldIds\":[1],\"versionId\":2},\"since\":0}]");
    }

    @Test
    void changesThatAreSentAgainAreSuperseded() {
        patch("{'id':1,'v':3,'a':3}", "{'id':1,'b':0}", "{'id':1,'v':4,'a':4,'b':4}", "{'id':1,'v':5,'s':null}");

        IngestResult patches =
                patch("{'id':1,'v':1,'b':1}", "{'id':1,'v':3,'a':3}", "{'id':1,'v':4,'a':4,'b':4,'s':{'x':4}}");
        IngestResult whole = upsert("{'id':1,'v':2,'a':2,'b':2,'s':{'x':2,'y':2}}");

        assertThat(List.of(patches.superseded(), whole.superseded())).containsExactly(3, 1);
        assertThat(rows()).containsExactly("(1, 5, 4, 4, null)");
    }

    @Test
    void upsertWithTheVersionOfAPatchSupersedesAllOlderPatches() {
        patch("{'id':1,'v':6,'a':6}");
        upsert("{'id':1,'v':6,'b':6}");

        assertThat(patch("{'id':1,'v':5,'b':5}").superseded()).isOne();
        assertThat(rows()).containsExactly("(1, 6, null, 6, null)");
    }

    @Test
    void patchesOfARowThatIsGoneDoNotCount() {
        patch("{'id':1,'v':6,'a':6}");
        store.table(TABLE)
                .newDelete()
                .deleteFromRowFilter(Expressions.alwaysTrue())
                .commit();
        upsert("{'id':1,'v':3,'a':3}");
        patch("{'id':1,'v':6,'b':6}", "{'id':1,'v':4,'a':4}");

        assertThat(rows()).containsExactly("(1, 6, 4, 6, null)");
    }

    @Test
    void patchThatWasRolledBackOvertakesNothing() {
        long standing = patch("{'id':1,'v':6,'a':6}").snapshotId();
        patch("{'id':1,'v':7,'b':7}");
        store.table(TABLE).manageSnapshots().rollbackTo(standing).commit();

        patch("{'id':1,'v':5,'b':5}");

        assertThat(rows()).containsExactly("(1, 6, 6, 5, (2, 2))");
    }

    @Test
    void anyOrderOfTheSameChangesGivesTheSameRow() {
        List<String> fields = List.of("'a':%d", "'b':%d", "'s':{'x':%d}", "'a':%1$d,'s':{'y':%1$d}");
        List<List<String>> rounds = new ArrayList<>();
        IntStream.range(0, 3).forEach(round -> rounds.add(new ArrayList<>()));
        Random random = new Random(1);
        for (int id = 2; id < 40; id++) {
            List<Integer> versions =
                    new ArrayList<>(IntStream.range(4, 12).boxed().toList());
            Collections.shuffle(versions, random);
            for (int v : versions) {
                rounds.get(random.nextInt(3))
                        .add("{'id':%d,'v':%d,%s}"
                                .formatted(id, v, fields.get(v % 4).formatted(v)));
            }
        }
        upsert(IntStream.range(2, 40).mapToObj("{'id':%d,'v':1}"::formatted).toArray(String[]::new));

        rounds.forEach(round -> patch(round.toArray(String[]::new)));

        assertThat(rows())
                .filteredOn(row -> row.endsWith(", 11, 11, 9, (10, 11))"))
                .hasSize(38);
    }

    @Test
    void lateChangeThatCannotBeMergedStaysADeadLetter() {
        patch("{'id':1,'v':6,'s':{'x':6}}");

        assertThat(upsert("{'id':1,'v':5,'b':5}").rejected()).isOne();
        one.replay.run(NAME);
        clock.advance(Duration.ofDays(8));
        upsert("{'id':2,'v':1}");
        one.replay.run(NAME);

        assertThat(rows()).startsWith("(1, 6, 2, 2, (6, 2))");
        assertThat(one.deadLetters(TABLE))
                .singleElement()
                .extracting(DeadLetter::reason)
                .asString()
                .contains("Cannot merge");
    }

    @Test
    void latePatchNeverUndoesAPatchThatIsNoLongerKnown() {
        patch("{'id':1,'v':4,'b':4}");
        clock.advance(Duration.ofDays(8));
        patch("{'id':1,'v':5,'a':5}");
        patch("{'id':1,'v':7,'a':7}");
        patch("{'id':1,'v':6,'s':{'x':6}}");

        assertThat(patch("{'id':1,'v':3,'b':3}").rejected()).isOne();

        assertThat(rows()).containsExactly("(1, 7, 7, 4, (6, 2))");
    }

    @Test
    void latePatchUndoesNoPatchOfAColumnThatWasConvertedSince() {
        patch("{'id':1,'v':6,'a':6}");
        declare("{'columns': [{'name': 'a', 'type': 'string', 'convert': true}]}");
        one.conversions.finishIfSmall(NAME);

        assertThat(patch("{'id':1,'v':5,'a':'5'}").rejected()).isOne();
        assertThat(rows()).singleElement().asString().startsWith("(1, 6, 6, 2");
    }

    @Test
    void latePatchWithARescuedValueIsKeptUnlessItWasAppliedBefore() {
        declare("{'properties': {'firn.schema.on-mismatch': 'adapt'}}");
        patch("{'id':1,'v':3,'a':'three'}", "{'id':1,'v':6,'a':6}");

        IngestResult late = patch("{'id':1,'v':3,'a':'three'}", "{'id':1,'v':5,'a':'five','b':5}");

        assertThat(List.of(late.superseded(), late.rejected())).containsExactly(1, 1);
        assertThat(rows()).containsExactly("(1, 6, 6, 2, (2, 2), null)");
    }
}
