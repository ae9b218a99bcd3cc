package dev.firn.testing;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.durability.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;

/** A disk that dates its files by the time that has passed on a ticker. Jumps of the ticker's wall clock do not reach it. */
public class ClockedDisk extends Disk {
    private volatile Ticker ticker;

    public ClockedDisk(Ticker ticker) {
        this.ticker = ticker;
    }

    public void follow(Ticker next) {
        ticker = next;
    }

    @Override
    public void write(Path path, FileChannel channel, ByteBuffer bytes) throws IOException {
        super.write(path, channel, bytes);
        Files.setLastModifiedTime(path, FileTime.from(Instant.now().plusNanos(ticker.nanos() - System.nanoTime())));
    }
}
