package dev.firn.storage.durability;

import static org.awaitility.Awaitility.await;

import dev.firn.testing.Python;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** An ext4 image on a loop device that can lose all that was not synced, as in a power cut. It needs root. */
final class LoopDisk implements AutoCloseable {
    // EXT4_IOC_SHUTDOWN with EXT4_GOING_FLAGS_NOLOGFLUSH. Java 17 cannot make an ioctl.
    private static final String SHUT_DOWN =
            "import fcntl, os, struct, sys; fcntl.ioctl(os.open(sys.argv[1], os.O_RDONLY), 0x8004587D, struct.pack('I', 2))";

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

    /** From now on nothing reaches the image, and every call fails. */
    void cutPower() {
        // On a directory where nothing is mounted, the call would stop the machine's own disk.
        ServerProcess.run("mountpoint", "-q", root.toString());
        Python.run(SHUT_DOWN, root.toString());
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
