package dev.firn.source.files;

import dev.firn.record.format.Payload;
import dev.firn.record.format.piece.Piece;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.apache.commons.io.IOUtils;

/** Reads the pieces that a {@link FileSurvey} has found. A compressed file is decompressed from its start to get to the first. */
final class SurveyedPieces implements PieceReader {
    private final FoundFile file;
    private final FileSurvey survey;
    private final InputStream in;
    private int next;
    private FilePlace place;
    private long offset;

    SurveyedPieces(FoundFile file, FileContent content, FileSurvey survey, FilePlace from) throws IOException {
        this.file = file;
        this.survey = survey;
        this.next = survey.indexAfter(from).orElseThrow(PieceReader::beginsOtherwise);
        this.place = from;
        this.in = survey.whole() == null ? content.decoded() : new ByteArrayInputStream(survey.whole());
    }

    @Override
    public FilePiece next() throws IOException {
        List<Piece> pieces = survey.pieces();
        if (next == pieces.size()) {
            return FilePiece.end(file, place);
        }
        Piece piece = pieces.get(next++);
        in.skipNBytes(piece.from() - offset);
        Payload message = new Payload(survey.format(), piece.read(in), survey.context(), null);
        offset = piece.end().offset();
        FilePlace from = place;
        place = new FilePlace(file.version(), offset, piece.end().checksum(), next == pieces.size());
        double share = (double) offset / pieces.get(pieces.size() - 1).end().offset();
        return new FilePiece(
                message,
                new FilePiece.Extent(
                        file, from, place, piece.firstLine(), piece.beginsIn().opening().length, (long)
                                (share * file.size())),
                survey.unwrap());
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(in);
    }
}
