package dev.firn.storage.io;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.durability.SyncGroup;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Remembers the files that one commit creates. Only local ones need a sync, as an object is durable once closed. */
final class TrackedUncommittedFiles implements UncommittedFiles {
    private static final Logger LOG = LoggerFactory.getLogger(TrackedUncommittedFiles.class);

    private final SyncGroup group;
    private final RoutingFileIO io;
    private final Set<String> created = ConcurrentHashMap.newKeySet();

    TrackedUncommittedFiles(
            TableName table,
            ManifestCache cache,
            SyncGroup group,
            Supplier<FileIO> remote,
            UnaryOperator<OutputFile> decorate) {
        this.group = group;
        this.io = new TableFileIO(table, cache, group.io(), remote, file -> new Tracked(decorate.apply(file), created));
    }

    @Override
    public FileIO io() {
        return io;
    }

    @Override
    public void sync() {
        try {
            group.sync();
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    @Override
    public void discard() {
        List<String> locations = List.copyOf(created);
        try {
            group.abandon();
            io.deleteFiles(locations);
            locations.forEach(created::remove);
        } catch (IOException | RuntimeException e) {
            LOG.warn(
                    "Cannot delete {} unused files, which are left to the orphan sweep: {}",
                    locations.size(),
                    e.toString());
        }
    }

    /**
     * Records its location only once it is created, so that a discard never deletes another's file of the same name.
     */
    private record Tracked(OutputFile file, Set<String> created) implements OutputFile {
        @Override
        public PositionOutputStream create() {
            // On an object store, create() would spend a request on checking that the name is free, which its UUID
            // ensures.
            return LocalFileIO.isLocal(location()) ? track(file.create()) : createOrOverwrite();
        }

        @Override
        public PositionOutputStream createOrOverwrite() {
            return track(file.createOrOverwrite());
        }

        @Override
        public String location() {
            return file.location();
        }

        @Override
        public InputFile toInputFile() {
            return file.toInputFile();
        }

        @Override
        public String toString() {
            return location();
        }

        private PositionOutputStream track(PositionOutputStream stream) {
            created.add(location());
            return stream;
        }
    }
}
