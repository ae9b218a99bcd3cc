package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.testing.TestCatalog;
import dev.firn.testing.WatchedDisk;
import dev.firn.testing.WatchedDisk.Call;
import dev.firn.testing.WatchedDisk.Kind;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.io.OutputFile;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Pins the writes and fsyncs of one commit, and fails each of them in turn. */
class CommitFilesTest {
    private final WatchedDisk disk = new WatchedDisk();

    @TempDir
    Path directory;

    @AutoClose
    TestCatalog store;

    @BeforeEach
    void open() {
        store = new TestCatalog(directory.resolve("new/data"), disk);
    }

    @Test
    void startMakesTheDataDirectoryAndTheCatalogsEntryDurable() {
        Path data = store.directory();
        List<Path> synced = WatchedDisk.paths(disk.drain(), Kind.SYNC_DIRECTORY);
        assertThat(synced).contains(directory, data.getParent()).containsSubsequence(data, data);
    }

    @Test
    void createdTableIsSyncedUpToTheDataDirectory() {
        disk.drain();
        Path file = LocalFileIO.path(
                Commits.create(store, "shop.orders", Map.of()).current().metadataFileLocation());

        List<Call> calls = disk.drain();
        assertThat(WatchedDisk.paths(calls, Kind.SYNC_FILE)).containsExactly(file);
        assertThat(WatchedDisk.paths(calls, Kind.SYNC_DIRECTORY))
                .map(path -> store.directory().relativize(path).toString())
                .containsExactlyInAnyOrder(
                        "", "warehouse", "warehouse/shop", "warehouse/shop/orders", "warehouse/shop/orders/metadata");
    }

    @Test
    void tableWhoseMetadataFailsToSyncIsNotCreated() {
        disk.fail(call -> call.kind() == Kind.SYNC_FILE);
        assertThatThrownBy(() -> Commits.create(store, "shop.orders", Map.of()))
                .hasRootCauseMessage("No space left on device");
        assertThat(store.store().list()).isEmpty();
    }

    @Test
    void appendSyncsThreeFilesAndTheirDirectoryOnce() {
        TablePointer handle = Commits.create(store, "shop.orders", Map.of());
        disk.drain();
        Commits.Prepared prepared = Commits.prepareAppend(handle);
        prepared.files().sync();
        List<Call> beforeSwap = disk.drain();
        prepared.swap().apply();

        Snapshot snapshot = handle.current().currentSnapshot();
        Path metadata = LocalFileIO.path(handle.current().metadataFileLocation());
        assertThat(WatchedDisk.paths(beforeSwap, Kind.SYNC_FILE))
                .containsExactlyInAnyOrder(
                        LocalFileIO.path(snapshot.allManifests(prepared.files().io())
                                .get(0)
                                .path()),
                        LocalFileIO.path(snapshot.manifestListLocation()),
                        metadata);
        assertThat(WatchedDisk.paths(beforeSwap, Kind.SYNC_DIRECTORY)).containsExactly(metadata.getParent());
        assertThat(disk.drain()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "WRITE, -m0.avro", "WRITE, /snap-", "WRITE, .metadata.json",
        "SYNC_FILE, -m0.avro", "SYNC_FILE, /snap-", "SYNC_FILE, .metadata.json",
        "SYNC_DIRECTORY, /metadata"
    })
    void failureAtAnyStepLeavesTheTableIntactAndWritable(Kind step, String file) throws IOException {
        TablePointer handle = Commits.create(store, "shop.orders", Map.of());
        Commits.append(handle);
        String before = handle.current().metadataFileLocation();

        disk.fail(call -> call.kind() == step && call.path().toString().contains(file));
        assertThatThrownBy(() -> Commits.append(handle)).hasRootCauseMessage("No space left on device");
        assertThat(handle.refresh().metadataFileLocation()).isEqualTo(before);

        disk.heal();
        Commits.append(handle);
        assertThat(Commits.dataFiles(store.table("shop.orders"))).isEqualTo(2);
    }

    @Test
    void discardClosesAndDeletesAFileThatWasLeftOpen() {
        TablePointer handle = Commits.create(store, "shop.orders", Map.of());
        UncommittedFiles files = handle.newFiles();
        OutputFile file = files.io().newOutputFile(handle.current().location() + "/data/half.parquet");
        OutputStream out = file.create();
        files.discard();
        assertThat(file.toInputFile().exists()).isFalse();
        assertThatThrownBy(() -> out.write(new byte[100_000])).isInstanceOf(IOException.class);
    }
}
