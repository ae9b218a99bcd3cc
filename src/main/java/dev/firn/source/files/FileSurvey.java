package dev.firn.source.files;

import dev.firn.record.format.ContentType;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.avro.AvroCutter;
import dev.firn.record.format.csv.CsvCutter;
import dev.firn.record.format.csv.CsvRecordReader;
import dev.firn.record.format.json.JsonCutter;
import dev.firn.record.format.json.NdjsonCutter;
import dev.firn.record.format.json.NdjsonReader;
import dev.firn.record.format.piece.Piece;
import dev.firn.record.format.piece.PieceList;
import dev.firn.record.format.piece.PieceSizes;
import dev.firn.record.format.piece.StreamWindow;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What one reading of a whole file has found, before any of it is loaded: that it is not cut off or damaged, how its text is to be
 * read, and where it is cut. So a file gets the decisions that a request makes from its whole body.
 *
 * @param context that of each piece's {@link Payload}
 * @param unwrap as for {@link FilePiece}
 * @param whole the decoded file, if it is small enough to have been in memory at once
 */
@SuppressWarnings("ArrayRecordComponent") // Surveys are never compared.
record FileSurvey(
        InputFormat format,
        @Nullable String context,
        List<Piece> pieces,
        @Nullable String unwrap,
        byte @Nullable [] whole) {

    /** One of the pieces ends at {@code place}, unless the file has no record that ends there. */
    static FileSurvey of(FileContent content, ContentType type, TableView table, FilePlace place, PieceSizes sizes)
            throws IOException {
        try (InputStream in = content.decoded()) {
            StreamWindow window = new StreamWindow(in, sizes);
            byte[] whole = window.isLast() ? window.bytes() : null;
            InputFormat format = type.format() == InputFormat.NDJSON
                            && NdjsonReader.isIndentedJson(Payload.of(type.format(), window.bytes()))
                    ? InputFormat.JSON
                    : type.format();
            PieceList pieces =
                    new PieceList(format == InputFormat.AVRO ? AvroCutter.sizes(sizes) : sizes, place.offset());
            String context = null;
            String unwrap = format == InputFormat.JSON ? table.unwrap() : null;
            switch (format) {
                case JSON ->
                    JsonCutter.cut(
                            window,
                            unwrap == null ? List.of() : List.of(unwrap.strip().split("\\.")),
                            pieces);
                case NDJSON -> NdjsonCutter.cut(window, pieces);
                case AVRO -> AvroCutter.cut(window, pieces);
                default ->
                    context = CsvCutter.cut(
                                    window,
                                    type,
                                    CsvRecordReader.senderColumns(table.target().schema()),
                                    pieces)
                            .text();
            }
            return new FileSurvey(format, context, pieces.pieces(), unwrap, whole);
        }
    }

    /** The index of the first piece after this place, if the file up to there is what was loaded. */
    OptionalInt indexAfter(FilePlace place) {
        if (place.offset() == 0) {
            return OptionalInt.of(0);
        }
        return IntStream.rangeClosed(1, pieces.size())
                .filter(next -> pieces.get(next - 1).end().offset() == place.offset()
                        && pieces.get(next - 1).end().checksum() == place.checksum())
                .findFirst();
    }

    /** Whether a reader may go on from this place of the same version without a new survey. */
    boolean serves(FilePlace place, TableView table) {
        return indexAfter(place).isPresent() && (format != InputFormat.JSON || Objects.equals(unwrap, table.unwrap()));
    }
}
