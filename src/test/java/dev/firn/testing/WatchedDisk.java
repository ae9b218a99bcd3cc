package dev.firn.testing;

import dev.firn.storage.durability.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A real disk that records each finished write and sync, and fails those that it is told to. */
public final class WatchedDisk extends Disk {
    /** What a call does. */
    public enum Kind {
        WRITE,
        SYNC_FILE,
        SYNC_DIRECTORY
    }

    /** One system call. */
    public record Call(Kind kind, Path path) {}

    private final Queue<Call> calls = new ConcurrentLinkedQueue<>();
    private volatile Predicate<Call> failing = call -> false;

    /** Fails the matching calls as a full disk would, until {@link #heal}. */
    public void fail(Predicate<Call> which) {
        failing = which;
    }

    public void heal() {
        failing = call -> false;
    }

    /** The calls that have succeeded since the last time that this was asked, in the order in which they returned. */
    public List<Call> drain() {
        return Stream.generate(calls::poll).takeWhile(Objects::nonNull).toList();
    }

    public static List<Path> paths(List<Call> calls, Kind kind) {
        return calls.stream()
                .filter(call -> call.kind() == kind)
                .map(Call::path)
                .toList();
    }

    @Override
    public void write(Path path, FileChannel channel, ByteBuffer bytes) throws IOException {
        Call call = attempt(Kind.WRITE, path);
        super.write(path, channel, bytes);
        calls.add(call);
    }

    @Override
    public void sync(Path path, FileChannel channel) throws IOException {
        Call call = attempt(Files.isDirectory(path) ? Kind.SYNC_DIRECTORY : Kind.SYNC_FILE, path);
        super.sync(path, channel);
        calls.add(call);
    }

    private Call attempt(Kind kind, Path path) throws IOException {
        Call call = new Call(kind, path);
        if (failing.test(call)) {
            throw new IOException("No space left on device");
        }
        return call;
    }
}
