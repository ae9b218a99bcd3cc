package dev.firn.storage.durability;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Objects;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.jspecify.annotations.Nullable;

/** A local file to write. Without a group, it is durable when closed. */
record LocalOutputFile(
        String location,
        Path path,
        DurabilityService service,
        @Nullable SyncGroup group) implements OutputFile {

    @Override
    public PositionOutputStream create() {
        return open(StandardOpenOption.CREATE_NEW);
    }

    @Override
    public PositionOutputStream createOrOverwrite() {
        return open(StandardOpenOption.CREATE);
    }

    @Override
    public InputFile toInputFile() {
        return new LocalInputFile(location, path);
    }

    @Override
    public String toString() {
        return location;
    }

    private PositionOutputStream open(StandardOpenOption creation) {
        try {
            service.createDirectories(Objects.requireNonNull(path.getParent()));
            FileChannel channel =
                    FileChannel.open(path, creation, StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING);
            return new LocalOutputStream(
                    path, channel, service.disk(), group != null ? group : service.newGroup(), group == null);
        } catch (FileAlreadyExistsException e) {
            throw new AlreadyExistsException(e, "Cannot create %s: it exists already", location);
        } catch (IOException e) {
            throw IoErrors.unchecked("create", path, e);
        }
    }
}
