package dev.firn.table.scan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.LongVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.BufferUnderflowException;
import java.util.Arrays;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.deletes.Deletes;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.util.ContentFileUtil;

/**
 * Reads position delete files and deletion vectors. Its working memory is charged to the budget, and the positions are the
 * caller's to account for. One thread at a time may use it. It throws as {@link DataFileReader} does.
 */
public final class PositionDeleteReader {
    /** The columns of a position delete file. */
    public static final Schema SCHEMA = new Schema(MetadataColumns.DELETE_FILE_PATH, MetadataColumns.DELETE_FILE_POS);

    private static final long MAX_STEP_BYTES = 2 << 20;

    private final FileIO io;
    private final MemoryBudget budget;
    private final FileOpener opener;

    public PositionDeleteReader(Table table, MemoryBudget budget) {
        this.io = table.io();
        this.budget = budget;
        this.opener = new FileOpener(table, SCHEMA, budget);
    }

    /** An empty set of positions that can be added to. */
    public static PositionDeleteIndex newIndex() {
        return Deletes.toPositionIndex(CloseableIterable.<Long>empty());
    }

    /**
     * Adds the positions that {@code deletes} removes from {@code file}. After a failure some may have been added.
     * Iceberg's index keeps a reference to each deletion vector that is merged into it, so an index that is used for
     * ever would keep growing.
     */
    public void addTo(PositionDeleteIndex positions, DataFile file, DeleteFile deletes) {
        if (ContentFileUtil.isDV(deletes)) {
            positions.merge(readVector(io, deletes, budget));
            return;
        }
        byte[] path = file.location().getBytes(UTF_8);
        long stepBytes = Math.min(MAX_STEP_BYTES, OfBudget.DELETES_STEP.of(budget));
        opener.forEachBatch(deletes, Map.of(), stepBytes, (batch, first) -> {
            BytesVector paths = (BytesVector) batch.root().field(0);
            long[] values = ((LongVector) batch.root().field(1)).values();
            for (int row = 0; row < batch.rows(); row++) {
                if (values[row] >= 0
                        && values[row] < file.recordCount()
                        && Arrays.equals(paths.data(), paths.start(row), paths.end(row), path, 0, path.length)) {
                    positions.delete(values[row]);
                }
            }
        });
    }

    /** Reads a deletion vector, and checks it against its checksum and its entry. */
    public static PositionDeleteIndex readVector(FileIO io, DeleteFile vector, MemoryBudget budget) {
        try (Reservation memory = budget.reserve();
                SeekableInputStream in = io.newInputFile(vector.location(), vector.fileSizeInBytes())
                        .newStream()) {
            memory.grow(2 * vector.contentSizeInBytes());
            in.seek(vector.contentOffset());
            return PositionDeleteIndex.deserialize(in.readNBytes(Math.toIntExact(vector.contentSizeInBytes())), vector);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + vector.location(), e);
        } catch (IllegalArgumentException | IndexOutOfBoundsException | BufferUnderflowException e) {
            throw new UnreadableFileException(vector.location(), String.valueOf(e.getMessage()), e);
        }
    }
}
