package dev.firn.storage.parquet;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.storage.parquet.reader.StoredPageDecoder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.Schema;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.jspecify.annotations.Nullable;

/**
 * Writes one partition's rows as Parquet data files, with field ids and the metrics that Iceberg's own writer gives. It
 * begins another file whenever one is full. Between calls it holds no rows, only the open file's footer.
 *
 * <p>A file's partition is recorded in its manifest entry and not in its path. No value from a record can then shape a
 * path, and a commit syncs one data directory instead of one for each partition.
 */
public final class RollingFileWriter implements AutoCloseable {
    private record OpenFile(String location, FileOutput output, ParquetFile parquet) {}

    private interface RowGroupWriting {
        void writeTo(ParquetFile file) throws IOException;
    }

    private final FileLayout layout;
    private final WriteSettings settings;
    private final int maxRowGroups;
    private final DataFiles.Builder entry;
    private final LocationProvider locations;
    private final FileIO io;
    private final List<DataFile> files = new ArrayList<>();
    private @Nullable OpenFile open;

    /**
     * Prepares to write batches of one schema.
     *
     * @param entry has the partition, and whatever else the files' manifest entries share
     */
    public RollingFileWriter(
            Schema schema, WriteSettings settings, DataFiles.Builder entry, LocationProvider locations, FileIO io) {
        this(
                FileLayout.of(schema, settings.metricsProperties()),
                settings.maxRowGroups(schema),
                settings,
                entry,
                locations,
                io);
    }

    RollingFileWriter(
            FileLayout layout,
            int maxRowGroups,
            WriteSettings settings,
            DataFiles.Builder entry,
            LocationProvider locations,
            FileIO io) {
        this.layout = layout;
        this.maxRowGroups = maxRowGroups;
        this.settings = settings;
        this.entry = entry.withFormat(FileFormat.PARQUET);
        this.locations = locations;
        this.io = io;
    }

    /** Writes the batches as one row group, or as several if the table's size for one demands it. */
    public void write(List<ColumnBatch> batches) {
        List<StructVector> roots = batches.stream()
                .map(ColumnBatch::root)
                .filter(root -> root.size() > 0)
                .toList();
        if (!roots.isEmpty()) {
            write(new RowGroupSplitter(layout, roots, settings), RowRanges.all(roots));
        }
    }

    /** Writes the stored row groups as one. */
    void join(List<StoredRowGroup> groups, StoredPageDecoder decoder) {
        addRowGroup(file -> file.joinRowGroups(groups, decoder, settings), settings.fileBytes());
    }

    /** Closes the last file, and gives all that were written. */
    public List<DataFile> finish() {
        if (open != null) {
            try {
                finish(open);
            } catch (IOException e) {
                throw cannotWrite(open.location(), e);
            }
        }
        return files;
    }

    /** Lets go of a file that is not finished. The caller discards it. */
    @Override
    public void close() {
        if (open != null) {
            try {
                open.output().close();
            } catch (IOException e) {
                throw cannotWrite(open.location(), e);
            }
        }
    }

    void write(RowGroupSplitter splitter, RowRanges rows) {
        for (RowRanges group : splitter.cut(rows)) {
            addRowGroup(
                    file -> file.writeRowGroup(group, splitter.settings()),
                    splitter.settings().fileBytes());
        }
    }

    /** A file is finished once another row group of this one's size would take it past its target, or once it has the most allowed. */
    private void addRowGroup(RowGroupWriting writing, long fileBytes) {
        String location = open != null ? open.location() : locations.newDataLocation(UUID.randomUUID() + ".parquet");
        try {
            if (open == null) {
                FileOutput output = new FileOutput(io.newOutputFile(location).create());
                open = new OpenFile(location, output, new ParquetFile(output, layout));
            }
            long before = open.output().getPos();
            writing.writeTo(open.parquet());
            long after = open.output().getPos();
            if (after + (after - before) > fileBytes || open.parquet().rowGroups() == maxRowGroups) {
                finish(open);
            }
        } catch (IOException e) {
            throw cannotWrite(location, e);
        }
    }

    private void finish(OpenFile file) throws IOException {
        files.add(file.parquet().finish(entry.withPath(file.location()), settings));
        open = null;
    }

    private static UncheckedIOException cannotWrite(String location, IOException cause) {
        return new UncheckedIOException("Cannot write %s: %s".formatted(location, cause.getMessage()), cause);
    }
}
