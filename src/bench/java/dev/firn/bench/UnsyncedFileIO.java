package dev.firn.bench;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import org.apache.iceberg.Files;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/** Local files for the peers, with no fsync. Hadoop's would slow them with checksum files and a chmod process each. */
public final class UnsyncedFileIO implements FileIO {
    @Override
    public InputFile newInputFile(String location) {
        return Files.localInput(location);
    }

    @Override
    public OutputFile newOutputFile(String location) {
        return Files.localOutput(location);
    }

    @Override
    public void deleteFile(String location) {
        if (!new File(location).delete()) {
            throw new UncheckedIOException(new IOException("Cannot delete " + location));
        }
    }

    @Override
    public Map<String, String> properties() {
        return Map.of();
    }
}
