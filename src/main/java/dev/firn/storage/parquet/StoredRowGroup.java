package dev.firn.storage.parquet;

import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.reader.StoredChunk;
import dev.firn.storage.parquet.reader.StoredFile;
import java.util.List;

/** The pages of a row group, with a chunk for each column of the file that they are copied into, and the memory that they hold. */
record StoredRowGroup(StoredFile.Extent extent, List<StoredChunk> chunks, Reservation memory) {
    long rows() {
        return extent.rows();
    }
}
