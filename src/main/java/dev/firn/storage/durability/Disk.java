package dev.firn.storage.durability;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** The system calls that durability rests on. Tests override them to watch their order and to make them fail. */
public class Disk {
    /** Writes all of the bytes to the open file at this path. */
    public void write(Path path, FileChannel channel, ByteBuffer bytes) throws IOException {
        while (bytes.hasRemaining()) {
            channel.write(bytes);
        }
    }

    /** Forces the open file or directory at this path to stable storage. */
    public void sync(Path path, FileChannel channel) throws IOException {
        channel.force(true);
    }

    /** False on Windows, where only files can be synced. */
    public boolean canOpenDirectories() {
        return File.separatorChar == '/';
    }
}
