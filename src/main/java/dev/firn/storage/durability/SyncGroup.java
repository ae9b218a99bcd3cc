package dev.firn.storage.durability;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** Files that become durable together. Closing one only starts its sync. Several threads may write them at once. */
public final class SyncGroup {
    private final DurabilityService service;
    private final Set<FileChannel> writing = ConcurrentHashMap.newKeySet();
    private final Queue<Closed> closed = new ConcurrentLinkedQueue<>();
    private volatile @Nullable IOException failure;

    private record Closed(Path directory, CompletableFuture<Void> sync) {}

    SyncGroup(DurabilityService service) {
        this.service = service;
    }

    /** A FileIO that adds the files it creates to this group. */
    public LocalFileIO io() {
        return new LocalFileIO(service, this);
    }

    /**
     * Returns once every closed file of the group, and its directory entry, would survive a power cut.
     *
     * @throws IOException now and on every later call, if a write or sync of the group has failed
     */
    public synchronized void sync() throws IOException {
        // A failed fsync may have dropped the dirty pages, so a second call could report success for lost data.
        IOException earlier = failure;
        if (earlier != null) {
            throw new IOException(earlier.getMessage(), earlier);
        }
        Set<Path> directories = new HashSet<>();
        List<CompletableFuture<Void>> syncs = new ArrayList<>();
        for (Closed file = closed.poll(); file != null; file = closed.poll()) {
            directories.add(file.directory());
            syncs.add(file.sync());
        }
        try {
            service.syncDirectories(directories);
            DurabilityService.awaitAll(syncs);
        } catch (IOException e) {
            failure = e;
            throw e;
        }
    }

    /** Closes the files that a failed writer left open, so that deleting them frees their space. */
    public void abandon() throws IOException {
        for (FileChannel channel : writing) {
            channel.close();
        }
    }

    void opened(FileChannel channel) {
        writing.add(channel);
    }

    void written(Path file, FileChannel channel) {
        writing.remove(channel);
        closed.add(new Closed(Objects.requireNonNull(file.getParent()), service.syncAndClose(file, channel)));
    }

    void failed(FileChannel channel, IOException cause) throws IOException {
        failure = cause;
        writing.remove(channel);
        channel.close();
    }
}
