package dev.firn.source.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.Origin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.schema.ColumnDefinition;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.lang.ref.SoftReference;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The pieces of files that are a batch's messages. */
final class FileOrigin implements Origin {
    private static final String LOCATION = "_file_location";
    private static final String MODIFIED = "_file_modified";
    private static final byte[] LOCATION_NAME = LOCATION.getBytes(UTF_8);
    private static final byte[] MODIFIED_NAME = MODIFIED.getBytes(UTF_8);
    private static final List<ColumnDefinition> COLUMNS = List.of(
            new ColumnDefinition(LOCATION, "string", null, null, null, null, null),
            new ColumnDefinition(MODIFIED, "timestamptz", null, null, null, null, null));

    private final List<FilePiece.Extent> pieces;
    private final boolean metadataColumns;
    private final boolean isUnwrapped;
    // Dead letters are described in order, so one message's lines are all that is worth keeping.
    private int countedMessage = -1;
    private SoftReference<int[]> lines = new SoftReference<>(new int[0]);

    /** @param isUnwrapped whether the table's records are items within the file's values, whose lines are not known */
    FileOrigin(List<FilePiece.Extent> pieces, boolean metadataColumns, boolean isUnwrapped) {
        this.pieces = pieces;
        this.metadataColumns = metadataColumns;
        this.isUnwrapped = isUnwrapped;
    }

    @Override
    public String type() {
        return FileRoute.SOURCE;
    }

    @Override
    public synchronized String describe(SourceBatch batch, int message, int record) {
        FilePiece.Extent piece = pieces.get(message);
        String file = "file " + piece.file().location();
        Payload payload = batch.payload(message);
        if (!isUnwrapped && payload.format() == InputFormat.AVRO) {
            return file + ", record " + (piece.firstLine() + record - 1);
        }
        int[] known = isUnwrapped ? new int[0] : countedMessage == message ? lines.get() : null;
        if (known == null) {
            known = RecordLines.of(payload, piece.openingBytes());
            countedMessage = message;
            lines = new SoftReference<>(known);
        }
        if (record >= 1 && record <= known.length) {
            return file + ", line " + (piece.firstLine() + known[record - 1]);
        }
        // All of a large object may stand in one line.
        String part = payload.format().isBinary()
                ? " from record %d on".formatted(piece.firstLine())
                : " after byte %d, in or after line %d".formatted(piece.from().offset(), piece.firstLine());
        return file + ", record " + record + (piece.from().offset() == 0 ? "" : part);
    }

    @Override
    public List<ColumnDefinition> columns() {
        return metadataColumns ? COLUMNS : List.of();
    }

    @Override
    public void addColumnValues(Tape tape, SourceBatch batch, int message) {
        FoundFile file = pieces.get(message).file();
        tape.addName(LOCATION_NAME, 0);
        tape.add(TokenType.TEXT, file.location());
        tape.addName(MODIFIED_NAME, 0);
        tape.add(TokenType.INSTANT, TimeUnit.MILLISECONDS.toMicros(file.modifiedMillis()));
        tape.end(0);
    }
}
