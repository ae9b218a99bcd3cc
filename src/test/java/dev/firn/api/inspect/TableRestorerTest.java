package dev.firn.api.inspect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.journal.JournalFixture;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.iceberg.exceptions.ValidationException;
import org.junit.jupiter.api.Test;
import org.springframework.web.server.ResponseStatusException;

class TableRestorerTest extends JournalFixture {
    @Test
    void oldCatalogIsBroughtForwardWhetherOrNotItsFileStillExists() throws IOException {
        keyed(one, 1);
        String old = location();
        keyed(one, 2);
        keyed(one, 3);
        String newest = location();
        assertThat(verify().recovery()).isNull();

        store.store().repoint(NAME, newest, old);
        assertThat(verify().recovery().metadataLocation()).isEqualTo(newest);
        Files.delete(LocalFileIO.path(old));
        TableRestorer.Restored restored = restore(verify().recovery().metadataLocation());

        assertThat(restored.metadataLocation()).isEqualTo(newest).isEqualTo(location());
        assertThat(restored.lostSideFiles()).isEmpty();
        assertThat(keyed(two, 3).duplicate()).isTrue();
        assertThat(ids()).containsExactly(1L, 2L, 3L);
    }

    @Test
    void stepBackKeepsEarlierKeysAndVoidsLaterKeysAndDeadLetters() {
        keyed(one, 1);
        String earlier = location();
        keyed(one, 2);
        send(one, "{'id':'x'}");
        assertThat(two.deadLetters(TABLE)).hasSize(1);

        assertThat(restore(earlier).lostSideFiles()).isEmpty();

        assertThat(verify().intact()).isTrue();
        assertThat(verify().recovery()).isNull();
        assertThat(ids()).containsExactly(1L);
        assertThat(keyed(one, 1).duplicate()).isTrue();
        assertThat(keyed(one, 2).duplicate()).isFalse();
        assertThat(ids()).containsExactly(1L, 2L);
        assertThat(two.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void stepBackCanBeUndone() {
        keyed(one, 1);
        String earlier = location();
        keyed(one, 2);

        restore(restore(earlier).replaced());

        assertThat(keyed(one, 2).duplicate()).isTrue();
        assertThat(ids()).containsExactly(1L, 2L);
    }

    @Test
    void replicaWithAKeyIndexSeesTheRestoredRowsAndVersions() {
        declare(
                "{'key': ['id'], 'properties': {'firn.upsert.version-column': 'v'}, 'columns': [{'name':'id','type':'long'},{'name':'v','type':'long'}]}");
        send(one, "{'id':1,'v':1}", "{'id':2,'v':1}", "{'id':3,'v':1}");
        send(one, DELETE, null, "{'id':3,'v':5}");
        String earlier = location();
        send(one, DELETE, null, "{'id':2,'v':5}");
        send(one, "{'id':1,'v':5}");

        restore(earlier);
        send(one, "{'id':1,'v':2}", "{'id':2,'v':2}", "{'id':3,'v':2}");

        assertThat(ids()).containsExactly(1L, 2L);
        assertThat(two.column(TABLE, "v")).containsExactly(2L, 2L);
    }

    @Test
    void offsetsAreThoseOfTheFile() {
        fromTopic(0);
        String earlier = location();
        fromTopic(1);

        restore(earlier);
        fromTopic(1);

        assertThat(ids()).containsExactly(0L, 1L);
    }

    @Test
    void stepBackFromADamagedFileSaysWhichSideFilesAreLostAndTakesWritesAgain() throws IOException {
        keyed(one, 1);
        keyed(one, 2);
        Files.write(LocalFileIO.path(location()), new byte[0]);

        TableRestorer.Restored restored = restore(verify().recovery().metadataLocation());

        assertThat(restored.lostSideFiles()).singleElement().asString().contains("_firn-receipts");
        assertThat(verify().intact()).isTrue();
        assertThat(keyed(one, 2).duplicate()).isFalse();
        assertThat(ids()).containsExactly(1L, 2L);
    }

    @Test
    void waitingEntriesAreCommittedOnceAfterAStepBack() {
        keyed(one, 1);
        String earlier = location();
        busy(one);
        journal(one, "{'id':2}");
        one.journal.flush(NAME);
        journal(one, "{'id':3}");

        restore(earlier);
        journal(one, "{'id':4}");
        two.journal.flush(NAME);

        assertThat(ids()).containsExactly(1L, 3L, 4L);
    }

    @Test
    void waitingEntriesKeepTheirColumns() {
        keyed(one, 1);
        String earlier = location();
        send(one, "{'id':2,'more':1}");
        busy(one);
        journal(one, "{'id':3,'more':1}");

        assertThatThrownBy(() -> restore(earlier))
                .isInstanceOf(ValidationException.class)
                .hasMessageContaining("flush");
    }

    @Test
    void anyOtherFileOrPlaceIsRefused() throws IOException {
        keyed(one, 1);
        one.append("shop.returns", "{\"id\": 1}");
        String own = location();
        String folder = own.substring(0, own.lastIndexOf('/') + 1);
        String others = store.store()
                .pointer(TableName.parse("shop.returns"))
                .orElseThrow()
                .metadataLocation();
        Path outside = Files.copy(LocalFileIO.path(own), directory.resolve("00009-a.metadata.json"));
        Files.copy(LocalFileIO.path(others), LocalFileIO.path(folder + "00008-other.metadata.json"));
        Files.writeString(
                LocalFileIO.path(folder + "00007-copy.metadata.json"),
                Files.readString(outside).replace("/warehouse/", "/copy/"));

        for (String location : List.of(
                "",
                others,
                "file://" + outside,
                folder + "../../../../00009-a.metadata.json",
                folder + "00008-other.metadata.json",
                folder + "00007-copy.metadata.json",
                folder + "00006-absent.metadata.json",
                folder + "00006-\0.metadata.json")) {
            assertThatThrownBy(() -> restore(location)).as(location).isInstanceOf(ResponseStatusException.class);
        }
        assertThat(location()).isEqualTo(own);

        Files.delete(LocalFileIO.path(own));
        assertThat(verify().recovery()).isNull();
        assertThatThrownBy(() -> restore(folder + "00008-other.metadata.json")).hasMessageContaining("several tables");
    }

    @Test
    void fileWhoseRowsAreGoneIsRefusedAndVerifyNamesAnEarlierOne() throws IOException {
        keyed(one, 1);
        String earlier = location();
        keyed(one, 2);
        Files.delete(LocalFileIO.path(one.table(TABLE).currentSnapshot().manifestListLocation()));

        assertThatThrownBy(() -> restore(location()))
                .isInstanceOf(ValidationException.class)
                .hasMessageContaining("missing or damaged");
        assertThat(verify().recovery().metadataLocation()).isEqualTo(earlier);
    }

    private IngestResult keyed(Replica replica, int id) {
        return send(replica, ChangeMode.DEFAULT, "key" + id, "{'id':" + id + "}");
    }

    private void fromTopic(int offset) {
        OffsetRange range = new OffsetRange(
                new SourceId("kafka", "id", "test"), 0, offset == 0 ? OffsetRange.START : offset, offset + 1);
        Replica.await(one.submit(TABLE, Replica.Mode.URGENT_QUEUE, null, List.of(range), "{\"id\":" + offset + "}"));
    }

    private String location() {
        return store.store().pointer(NAME).orElseThrow().metadataLocation();
    }

    private Verification verify() {
        return new TableVerifier(store.store()).verify(NAME);
    }

    private TableRestorer.Restored restore(String location) {
        return new TableRestorer(store.store(), two.journal).restore(NAME, location);
    }
}
