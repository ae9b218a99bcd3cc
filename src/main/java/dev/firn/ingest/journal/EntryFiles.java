package dev.firn.ingest.journal;

import dev.firn.ingest.writer.StagedStreams;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.RowChangesCodec;
import dev.firn.model.vector.VectorCodec;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.JsonUtil;

/**
 * Finds the staged files that an entry names, as {@link BatchEncoder} wrote it.
 *
 * @param mayOpen whether to look into a batch's own file for the data files that it names in turn
 */
record EntryFiles(FileIO io, Predicate<String> mayOpen, Consumer<String> action) {
    void list(byte[] entry) {
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(entry))) {
            EntryLayout layout = EntryLayout.parse(EntryLayout.readHeader(in));
            while (in.available() > 0) {
                BatchHeader.read(in);
                boolean hasOwnFile = in.readBoolean();
                if (hasOwnFile) {
                    listOwnFile(readText(in), layout);
                } else {
                    // Only a small batch has its rows in an entry.
                    skipRest(in, layout, listDataFiles(in), MemoryBudget.unlimited());
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot tell which files an entry of the journal names", e);
        }
    }

    /** Passes over what follows a batch's data files: its rows, their kinds of change and its dead letters. */
    static void skipRest(DataInputStream in, EntryLayout layout, int files, Reservation memory) throws IOException {
        ColumnBatch rows = ColumnBatch.empty(layout.schema(), memory);
        if (files == 0) {
            VectorCodec.read(in, rows);
        }
        if (layout.isUpsert()) {
            RowChangesCodec.read(in, new RowChanges(memory), 0, rows.rows(), given -> {});
        }
        int letters = in.readInt();
        in.skipNBytes(letters == 0 ? 0 : in.readInt() + (long) Integer.BYTES * letters);
    }

    static String readText(DataInputStream in) throws IOException {
        return new String(in.readNBytes(in.readInt()), StandardCharsets.UTF_8);
    }

    private void listOwnFile(String location, EntryLayout layout) throws IOException {
        action.accept(location);
        if (layout.isUpsert() || !mayOpen.test(location)) {
            return;
        }
        try (DataInputStream file = StagedStreams.open(io, location)) {
            listDataFiles(file);
        } catch (NotFoundException e) {
            // A round has just committed the batch and deleted this file. The table now refers to its data files.
        }
    }

    /** Returns how many there are. */
    private int listDataFiles(DataInputStream in) throws IOException {
        int files = in.readInt();
        for (int file = 0; file < files; file++) {
            action.accept(
                    JsonUtil.mapper().readTree(readText(in)).path("file-path").asText());
        }
        return files;
    }
}
