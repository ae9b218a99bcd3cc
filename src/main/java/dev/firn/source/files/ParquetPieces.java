package dev.firn.source.files;

import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.parquet.ParquetCutter;
import dev.firn.record.format.piece.PieceSizes;
import dev.firn.runtime.memory.TooLargeException;
import java.io.IOException;
import java.io.InputStream;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.InputFile;

/** Reads a Parquet file from a row on. Its footer is its last part, so a file that has one is not cut off. */
final class ParquetPieces implements PieceReader {
    private final FoundFile file;
    private final ParquetCutter rows;
    private FilePlace place;

    ParquetPieces(FoundFile file, FileContent content, FilePlace from, FileContext context) throws IOException {
        this.file = file;
        this.place = from;
        if (from.offset() > 0 && from.checksum() != checksum()) {
            throw new MalformedInputException(
                    "It has changed since rows of it were loaded: delete those rows, and retry the file from its start");
        }
        InputFile input = content.compression().isEmpty() ? content : expanded(content, context.sizes());
        this.rows = new ParquetCutter(
                input, context.sizes(), context.limits(), context.sourceLimits().budget());
    }

    @Override
    public FilePiece next() {
        if (place.offset() >= rows.rows()) {
            return FilePiece.end(file, place);
        }
        ParquetCutter.Rows piece = rows.read(place.offset());
        FilePlace from = place;
        place = new FilePlace(file.version(), piece.end(), checksum(), piece.end() == rows.rows());
        long bytesDone = (long) ((double) piece.end() / rows.rows() * file.size());
        return new FilePiece(
                piece.container(), new FilePiece.Extent(file, from, place, from.offset() + 1, 0, bytesDone), null);
    }

    @Override
    public void close() {
        rows.close();
    }

    /** Rows have no bytes of their own to compare, so only the same version of the file begins alike. */
    private int checksum() {
        return Long.hashCode(file.version());
    }

    /** Parquet is not read from front to back, so a file that is compressed as a whole must be held in memory. */
    private static InputFile expanded(FileContent content, PieceSizes sizes) throws IOException {
        try (InputStream in = content.decoded()) {
            byte[] bytes = in.readNBytes(sizes.recordBytes() / 2);
            if (in.read() >= 0) {
                throw new TooLargeException(
                        "Cannot hold this Parquet file, which is compressed as a whole: decompress it");
            }
            return new InMemoryInputFile(bytes);
        }
    }
}
