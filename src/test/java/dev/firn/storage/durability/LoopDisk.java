package dev.firn.storage.durability;

import static org.awaitility.Awaitility.await;

import dev.firn.testing.Python;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** An ext4 image on a loop device that can lose all that was not synced, as in a power cut. It needs root. */
final class LoopDisk implements AutoCloseable {
    // The ioctl is EXT4_IOC_SHUTDOWN with EXT4_GOING_FLAGS_NOLOGFLUSH, which Java 17 cannot make.
    private static final String SHUT_DOWN = """
            import contextlib, fcntl, os, pathlib, signal, struct, sys
            root, pid = sys.argv[1], int(sys.argv[2])
            def runs(thread):
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    return (thread / "stat").read_text().rpartition(")")[2].split()[0] != "T"
            os.kill(pid, signal.SIGSTOP)
            signal.alarm(30)
            while any(runs(thread) for thread in pathlib.Path(f"/proc/{pid}/task").iterdir()):
                pass
            fcntl.ioctl(os.open(root, os.O_RDONLY), 0x8004587D, struct.pack("I", 2))
            os.kill(pid, signal.SIGCONT)
            """;

    private final String image;
    private final Path root;

    LoopDisk(Path directory) throws IOException {
        this.image = directory.resolve("disk.img").toString();
        this.root = Files.createDirectory(directory.resolve("mount"));
        ServerProcess.run("mkfs.ext4", "-q", "-m0", image, "1G");
        mount();
    }

    Path root() {
        return root;
    }

    /**
     * From now on nothing reaches the image, and every call fails. The process that writes is paused meanwhile: ext4
     * can report success for an fsync that overlaps the shutdown, and still drop its data. After a real power cut no
     * process is left to hear that answer.
     */
    void cutPower(long writerPid) {
        // On a directory where nothing is mounted, the call would stop the machine's own disk.
        ServerProcess.run("mountpoint", "-q", root.toString());
        Python.run(SHUT_DOWN, root.toString(), Long.toString(writerPid));
    }

    /** Mounts what the image really holds. No process may have a file of it open. */
    void restorePower() {
        close();
        mount();
    }

    @Override
    public void close() {
        await().untilAsserted(() -> ServerProcess.run("umount", root.toString()));
    }

    private void mount() {
        ServerProcess.run("mount", "-o", "loop", image, root.toString());
    }
}
