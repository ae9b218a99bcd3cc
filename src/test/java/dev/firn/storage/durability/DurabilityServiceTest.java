package dev.firn.storage.durability;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.WatchedDisk;
import dev.firn.testing.WatchedDisk.Call;
import dev.firn.testing.WatchedDisk.Kind;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.apache.iceberg.io.FileIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DurabilityServiceTest {
    private final WatchedDisk disk = new WatchedDisk();
    private final MeterRegistry registry = new SimpleMeterRegistry();
    private final DurabilityService service = new DurabilityService(registry, disk);

    @TempDir
    Path root;

    private static void write(FileIO io, Path file) throws IOException {
        try (OutputStream out = io.newOutputFile(file.toString()).create()) {
            out.write(new byte[] {1, 2, 3});
        }
    }

    private List<Path> syncedDirectories() {
        return WatchedDisk.paths(disk.drain(), Kind.SYNC_DIRECTORY);
    }

    private double failures(String target) {
        return registry.get("firn.fsync.failures")
                .tag("target", target)
                .counter()
                .count();
    }

    @Test
    void closeSyncsTheFileAfterItsWritesAndEveryNewDirectory() throws IOException {
        Path file = root.resolve("a/b/file");
        write(service.io(), file);

        List<Call> calls = disk.drain();
        assertThat(calls).containsSubsequence(new Call(Kind.WRITE, file), new Call(Kind.SYNC_FILE, file));
        assertThat(WatchedDisk.paths(calls, Kind.SYNC_DIRECTORY))
                .contains(root.resolve("a/b"), root.resolve("a"), root)
                .doesNotHaveDuplicates();
        assertThat(registry.get("firn.fsync").tag("target", "file").timer().count())
                .isEqualTo(1);
        assertThat(failures("file") + failures("directory")).isZero();
    }

    @Test
    void directoryLeftByAnEarlierProcessHasItsParentSyncedOnce() throws IOException {
        Path left = Files.createDirectories(root.resolve("left/behind"));
        write(service.io(), left.resolve("first"));
        assertThat(syncedDirectories()).contains(left, left.getParent(), root);

        write(service.io(), left.resolve("second"));
        assertThat(syncedDirectories()).containsExactly(left);
    }

    @Test
    void directoryThatIsMadeAgainHasItsParentSyncedAgain() throws IOException {
        Path file = root.resolve("again/file");
        write(service.io(), file);
        Files.delete(file);
        Files.delete(file.getParent());
        disk.drain();

        write(service.io(), file);
        assertThat(syncedDirectories()).containsExactlyInAnyOrder(file.getParent(), root);
    }

    @Test
    void groupSyncsEachFileAndEachDirectoryOnce() throws IOException {
        service.makeDurable(root);
        disk.drain();
        SyncGroup group = service.newGroup();
        List<Path> files = IntStream.range(0, 30)
                .mapToObj(i -> root.resolve(i % 2 + "/" + i))
                .toList();
        for (Path file : files) {
            write(group.io(), file);
        }
        group.sync();
        group.sync();

        List<Call> calls = disk.drain();
        assertThat(WatchedDisk.paths(calls, Kind.SYNC_FILE)).containsExactlyInAnyOrderElementsOf(files);
        assertThat(WatchedDisk.paths(calls, Kind.SYNC_DIRECTORY))
                .containsExactlyInAnyOrder(root, root.resolve("0"), root.resolve("1"));
    }

    @Test
    void stalledSyncsRunSideBySideAndHoldABoundedNumberOfFilesOpen() throws Exception {
        CompletableFuture<Void> release = new CompletableFuture<>();
        Set<Thread> syncing = ConcurrentHashMap.newKeySet();
        Set<FileChannel> channels = ConcurrentHashMap.newKeySet();
        Disk stalled = new Disk() {
            @Override
            public void write(Path path, FileChannel channel, ByteBuffer bytes) {
                channels.add(channel);
            }

            @Override
            public void sync(Path path, FileChannel channel) {
                syncing.add(Thread.currentThread());
                release.join();
            }
        };
        SyncGroup group = new DurabilityService(registry, stalled).newGroup();
        FutureTask<Void> writing = new FutureTask<>(() -> {
            for (int i = 0; i < 5000; i++) {
                write(group.io(), root.resolve("file" + i));
            }
            group.sync();
            return null;
        });
        Thread writer = new Thread(writing);
        writer.start();
        try {
            await().until(() -> syncing.contains(writer) && syncing.size() > 8);
            assertThat(channels).hasSizeLessThan(100);
        } finally {
            release.complete(null);
        }
        writing.get();
        assertThat(channels).hasSize(5000).noneMatch(FileChannel::isOpen);
    }

    @ParameterizedTest
    @EnumSource(Kind.class)
    void failureIsFinalForItsGroupAndNamesTheCause(Kind step) throws IOException {
        Path file = root.resolve("new/file");
        SyncGroup group = service.newGroup();
        disk.fail(call -> call.kind() == step && call.path().startsWith(file.getParent()));
        assertThatThrownBy(() -> {
                    write(group.io(), file);
                    group.sync();
                })
                .hasMessageContainingAll(file.getParent().toString(), "No space left on device");
        assertThat(failures("file")).isEqualTo(step == Kind.SYNC_FILE ? 1 : 0);
        assertThat(failures("directory")).isEqualTo(step == Kind.SYNC_DIRECTORY ? 1 : 0);

        disk.heal();
        assertThatThrownBy(group::sync).hasMessageContaining("No space left on device");
        write(service.io(), root.resolve("new/other"));
    }

    @Test
    void directoryWhoseParentFailedToSyncIsNotTakenForDurable() throws IOException {
        disk.fail(call -> call.path().equals(root));
        assertThatThrownBy(() -> write(service.io(), root.resolve("new/first"))).isInstanceOf(IOException.class);
        disk.heal();
        disk.drain();

        write(service.io(), root.resolve("new/second"));
        assertThat(syncedDirectories()).contains(root);
    }

    @Test
    void streamStaysFailedAfterAFailedWrite() {
        OutputStream out = service.io().newOutputFile(root + "/file").create();
        disk.fail(call -> true);
        assertThatThrownBy(() -> out.write(new byte[100_000])).hasMessageContaining("No space");
        disk.heal();
        assertThatThrownBy(() -> out.write(1)).hasMessageContaining("No space");
        assertThatThrownBy(out::close).hasMessageContaining("No space");
    }

    @Test
    void secondCloseSyncsNothing() throws IOException {
        OutputStream out = service.io().newOutputFile(root + "/file").create();
        out.close();
        disk.drain();
        out.close();
        assertThat(disk.drain()).isEmpty();
    }

    @Test
    void onlyFilesAreSyncedWhereDirectoriesCannotBeOpened() throws IOException {
        List<Path> synced = new CopyOnWriteArrayList<>();
        Disk windows = new Disk() {
            @Override
            public void sync(Path path, FileChannel channel) {
                synced.add(path);
            }

            @Override
            public boolean canOpenDirectories() {
                return false;
            }
        };
        write(new DurabilityService(registry, windows).io(), root.resolve("a/file"));
        assertThat(synced).containsExactly(root.resolve("a/file"));
    }
}
