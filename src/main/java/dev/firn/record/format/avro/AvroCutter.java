package dev.firn.record.format.avro;

import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.piece.Enclosure;
import dev.firn.record.format.piece.PieceList;
import dev.firn.record.format.piece.PieceSizes;
import dev.firn.record.format.piece.StreamMark;
import dev.firn.record.format.piece.StreamWindow;
import java.io.IOException;
import java.util.Arrays;
import org.apache.avro.file.DataFileConstants;

/** Cuts an Avro container between its blocks, and gives each piece the header. A piece's first line is its first record. */
public final class AvroCutter {
    // Blocks are mostly compressed, so a piece takes this part of the usual size.
    private static final int EXPANSION = 4;

    private final StreamWindow window;
    private final PieceList pieces;
    private byte[] marker = {};
    private long nextRecord = 1;
    private Enclosure header = Enclosure.NONE;

    private AvroCutter(StreamWindow window, PieceList pieces) {
        this.window = window;
        this.pieces = pieces;
    }

    /** The sizes to make the {@link PieceList} with. */
    public static PieceSizes sizes(PieceSizes usual) {
        return new PieceSizes(
                Math.max(1, usual.pieceBytes() / EXPANSION),
                usual.windowBytes(),
                usual.recordBytes(),
                usual.listBytes());
    }

    /**
     * Reads the whole stream.
     *
     * @throws MalformedInputException if it is no container, or is cut off
     */
    public static void cut(StreamWindow window, PieceList pieces) throws IOException {
        AvroCutter cutter = new AvroCutter(window, pieces);
        for (int at = 0; at < window.bytes().length || !window.isLast(); ) {
            AvroInput in = new AvroInput(window.bytes(), at, window.bytes().length);
            try {
                cutter.take(in);
                at = in.position();
            } catch (MalformedInputException e) {
                // The window may just end too early. A real fault is still there when it can grow no more.
                if (!window.canSlide(at)) {
                    throw new MalformedInputException(
                            "Invalid Avro container after byte %d: %s. Use a whole file, with blocks of at most %d bytes"
                                    .formatted(
                                            window.offset() + at,
                                            e.reason(),
                                            pieces.sizes().recordBytes()));
                }
                window.slide(at);
                at = 0;
            }
        }
        cutter.cutAt(window.bytes().length);
    }

    private void take(AvroInput in) {
        if (header == Enclosure.NONE) {
            takeHeader(in);
            return;
        }
        long records = in.readLong();
        in.skipSized();
        if (!in.matchesFrom(in.skip(marker.length), marker)) {
            throw new MalformedInputException("a block does not end with the file's sync marker");
        }
        nextRecord += records;
        if (window.offset() + in.position() >= pieces.dueOffset()) {
            cutAt(in.position());
        }
    }

    private void takeHeader(AvroInput in) {
        if (!in.matchesFrom(in.skip(DataFileConstants.MAGIC.length), DataFileConstants.MAGIC)) {
            throw new MalformedInputException("it does not start with Obj");
        }
        for (long count = in.readCount(); count > 0; count = in.readCount()) {
            for (long entry = 0; entry < count; entry++) {
                in.skipSized();
                in.skipSized();
            }
        }
        marker = Arrays.copyOfRange(in.bytes(), in.skip(DataFileConstants.SYNC_SIZE), in.position());
        header = new Enclosure(Arrays.copyOf(in.bytes(), in.position()));
        pieces.begin(markAt(in.position()), header);
    }

    private void cutAt(int index) {
        pieces.cut(markAt(index), header, 0);
    }

    private StreamMark markAt(int index) {
        StreamMark mark = window.mark(index);
        return new StreamMark(mark.offset(), nextRecord, mark.checksum());
    }
}
