package dev.firn.source.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

class FileLedgerTest extends TwoReplicas {
    private static final FilePlace DONE = new FilePlace(7, 1234, -5, true);
    // What version 1 writes for /data/a.csv at DONE, in commit 3.
    private static final String STORED_RUN =
            "4646494c0000000141998143faa481bceb9d75bc9a0f99b40000000000000003000000000000000700000000000004d2fffffffb019c69f888";
    private static final String STORED_HEAD = "[{\"version\":1,\"entries\":1,\"retries\":0,\"acceptedAt\":0}]";

    @Test
    void storedFormsOpen() {
        byte[] bytes = HexFormat.of().parseHex(STORED_RUN);
        two.append(TABLE, id(1));
        record(0, 1);

        assertThat(LedgerRun.read(new InMemoryInputFile(bytes)).newest(FileKey.of("/data/a.csv"), entry -> true))
                .isEqualTo(new LedgerRun.Entry(3, DONE));
        assertThat(two.table(TABLE).properties()).containsEntry("firn.state.files-head", STORED_HEAD);
        bytes[30]++;
        assertThatThrownBy(() -> LedgerRun.read(new InMemoryInputFile(bytes)))
                .hasMessageStartingWith("Invalid side file");
    }

    @Test
    void sideFilesAreMergedAndEveryFileIsStillFound() throws IOException {
        two.append(TABLE, id(1));
        for (int commit = 0; commit < 12; commit++) {
            record(commit * 100, commit * 100 + 100);
        }

        FileLedger ledger = TableView.read(NAME, one.tables, one.ddl).ledger();

        assertThat(IntStream.range(0, 1300)
                        .filter(file -> ledger.find(key(file)).place().equals(DONE)))
                .isEqualTo(IntStream.range(0, 1200).boxed().toList());
        assertThat(files("_firn-files")).hasSizeBetween(1, 3);
    }

    @Test
    void ledgerThatHasLostASideFileIsRefused() {
        two.append(TABLE, id(1));
        record(0, 1);
        store.catalog()
                .loadTable(NAME.identifier())
                .updateProperties()
                .remove("firn.state.files")
                .commit();

        assertThatThrownBy(() -> TableView.read(NAME, one.tables, one.ddl))
                .hasMessageContaining("Cannot tell which files are loaded");
    }

    @Test
    void progressSurvivesItsWayToAnotherReplica() {
        FileProgress progress =
                new FileProgress(List.of(new FileProgress.Move(key(1), FilePlace.START, DONE)), "Records");

        assertThat(JsonMapper.shared().readValue(JsonMapper.shared().writeValueAsBytes(progress), FileProgress.class))
                .isEqualTo(progress);
    }

    private void record(int from, int to) {
        two.tables.get(NAME).commit(attempt -> {
            FileLedger ledger = new FileLedger(attempt.base(), attempt.io());
            IntStream.range(from, to).forEach(file -> ledger.move(key(file), DONE));
            ledger.stage(attempt);
            return true;
        });
    }

    private static FileKey key(int file) {
        return FileKey.of("/data/" + file);
    }
}
