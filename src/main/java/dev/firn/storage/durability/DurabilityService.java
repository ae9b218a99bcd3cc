package dev.firn.storage.durability;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.stereotype.Component;

/** Syncs local files and directories, and knows which directories would already survive a power cut. */
@Component
public final class DurabilityService {
    private static final int REMEMBERED_DIRECTORIES = 50_000;

    private final Disk disk;
    private final SyncMeters fileMeters;
    private final SyncMeters directoryMeters;
    private final ExecutorService pool = ThreadPools.fsync();

    // Directories whose own entry, and that of each ancestor, this process has synced. Existing is not enough: an
    // earlier process may have died between its mkdir and its fsync.
    private final Cache<Path, Boolean> anchored = Caffeine.newBuilder()
            .maximumSize(REMEMBERED_DIRECTORIES)
            .executor(Runnable::run)
            .build();

    @Autowired
    public DurabilityService(MeterRegistry registry) {
        this(registry, new Disk());
    }

    public DurabilityService(MeterRegistry registry, Disk disk) {
        this.disk = disk;
        this.fileMeters = SyncMeters.of(registry, "file");
        this.directoryMeters = SyncMeters.of(registry, "directory");
    }

    /** A FileIO whose files, with their directory entries, are durable when closed. */
    public LocalFileIO io() {
        return new LocalFileIO(this, null);
    }

    /** Begins a group of files that are synced side by side. */
    public SyncGroup newGroup() {
        return new SyncGroup(this);
    }

    /** Creates the directory if need be, and returns once it and its present entries would survive a power cut. */
    public void makeDurable(Path directory) throws IOException {
        Path absolute = directory.toAbsolutePath();
        createDirectories(absolute);
        syncDirectories(Set.of(absolute));
    }

    /** Returns once these files, which another process wrote and closed, would survive a power cut with their paths. */
    public void syncExisting(Collection<Path> files) throws IOException {
        Set<Path> directories = new HashSet<>();
        List<CompletableFuture<Void>> syncs = new ArrayList<>();
        for (Path file : files) {
            directories.add(Objects.requireNonNull(file.getParent()));
            syncs.add(syncAndClose(file, FileChannel.open(file, StandardOpenOption.READ)));
        }
        // The other process may have deleted and recreated a directory that is remembered here as durable, so forget
        // these directories and their ancestors.
        for (Path directory : directories) {
            Stream.iterate(directory, Objects::nonNull, Path::getParent).forEach(anchored::invalidate);
        }
        syncDirectories(directories);
        awaitAll(syncs);
    }

    Disk disk() {
        return disk;
    }

    void createDirectories(Path directory) throws IOException {
        if (Files.isDirectory(directory)) {
            return;
        }
        Path parent = directory.getParent();
        if (parent != null) {
            createDirectories(parent);
        }
        anchored.invalidate(directory);
        try {
            Files.createDirectory(directory);
        } catch (FileAlreadyExistsException e) {
            if (!Files.isDirectory(directory)) {
                throw new FileSystemException(directory.toString(), null, "Not a directory");
            }
        }
    }

    /** Syncs the file through the descriptor that wrote it, which alone is sure to see its errors, and closes it. */
    CompletableFuture<Void> syncAndClose(Path file, FileChannel channel) {
        return CompletableFuture.runAsync(
                () -> {
                    try (channel) {
                        sync(file, channel, fileMeters);
                    } catch (IOException e) {
                        throw IoErrors.unchecked("sync", file, e);
                    }
                },
                pool);
    }

    /** Syncs each directory once, and with them the parent of every ancestor that is not yet known to be durable. */
    void syncDirectories(Set<Path> directories) throws IOException {
        if (!disk.canOpenDirectories()) {
            return;
        }
        Set<Path> targets = new HashSet<>(directories);
        Set<Path> anchoring = new HashSet<>();
        for (Path directory : directories) {
            Path child = directory;
            while (anchored.getIfPresent(child) == null && anchoring.add(child)) {
                Path parent = child.getParent();
                // Firn cannot have made an entry in a directory that it may not write to, such as a read-only root.
                if (parent == null || !Files.isWritable(parent) || !Files.isReadable(parent)) {
                    break;
                }
                targets.add(parent);
                child = parent;
            }
        }
        awaitAll(targets.stream()
                .map(target -> CompletableFuture.runAsync(() -> syncDirectory(target), pool))
                .toList());
        anchoring.forEach(directory -> anchored.put(directory, true));
    }

    static void awaitAll(List<CompletableFuture<Void>> syncs) throws IOException {
        try {
            CompletableFuture.allOf(syncs.toArray(CompletableFuture<?>[]::new)).join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof UncheckedIOException failure) {
                throw new IOException(failure.getMessage(), failure.getCause());
            }
            throw new IOException("Cannot sync: " + e.getCause(), e);
        }
    }

    private void syncDirectory(Path directory) {
        try (FileChannel channel = FileChannel.open(directory, StandardOpenOption.READ)) {
            sync(directory, channel, directoryMeters);
        } catch (IOException e) {
            throw IoErrors.unchecked("sync directory", directory, e);
        }
    }

    private void sync(Path path, FileChannel channel, SyncMeters meters) throws IOException {
        long start = Ticker.SYSTEM.nanos();
        try {
            disk.sync(path, channel);
        } catch (IOException e) {
            meters.failures().increment();
            throw e;
        } finally {
            meters.latency().record(Ticker.SYSTEM.nanos() - start, TimeUnit.NANOSECONDS);
        }
    }

    private record SyncMeters(Timer latency, Counter failures) {
        static SyncMeters of(MeterRegistry registry, String target) {
            return new SyncMeters(
                    Timer.builder("firn.fsync")
                            .description("Time that one fsync took")
                            .tag("target", target)
                            .serviceLevelObjectives(LongStream.of(1, 5, 10, 25, 100, 250, 1000, 5000)
                                    .mapToObj(Duration::ofMillis)
                                    .toArray(Duration[]::new))
                            .register(registry),
                    Counter.builder("firn.fsync.failures")
                            .description("Calls of fsync that failed")
                            .tag("target", target)
                            .register(registry));
        }
    }
}
