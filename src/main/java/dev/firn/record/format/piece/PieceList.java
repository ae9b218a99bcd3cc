package dev.firn.record.format.piece;

import dev.firn.runtime.memory.TooLargeException;
import java.util.ArrayList;
import java.util.List;

/** The pieces of one stream, which a format's cutter adds as it reads the stream from its start to its end. */
public final class PieceList {
    private static final int BYTES_A_PIECE = 80;

    private final PieceSizes sizes;
    private final long requiredCut;
    private final List<Piece> pieces = new ArrayList<>();
    private long heldBytes;
    private long from;
    private long firstLine = 1;
    private Enclosure beginsIn = Enclosure.NONE;

    /** A piece also ends at {@code requiredCut} if a record does, so that a load can go on from there. */
    public PieceList(PieceSizes sizes, long requiredCut) {
        this.sizes = sizes;
        this.requiredCut = requiredCut;
    }

    public PieceSizes sizes() {
        return sizes;
    }

    public List<Piece> pieces() {
        return pieces;
    }

    /** Says where the first piece begins, if a header comes before it. */
    public void begin(StreamMark start, Enclosure enclosure) {
        from = start.offset();
        firstLine = start.line();
        beginsIn = enclosure;
    }

    /** Whether a load has ended here. That is before a line end if the file had none at its end then. */
    public boolean isRequiredCut(long offset) {
        return offset == requiredCut && offset > from;
    }

    /** The open piece is to be cut after the first record that ends at this offset or later. */
    public long dueOffset() {
        long full = from + sizes.pieceBytes();
        return requiredCut > from ? Math.min(requiredCut, full) : full;
    }

    /**
     * Ends the open piece, unless it is empty, and begins the next.
     *
     * @param separatorBytes how many bytes after the end belong to neither
     */
    public void cut(StreamMark end, Enclosure endsIn, int separatorBytes) {
        if (end.offset() - from > (long) sizes.pieceBytes() + sizes.recordBytes()) {
            throw sizes.recordTooLarge(firstLine);
        }
        if (end.offset() > from) {
            charge(BYTES_A_PIECE);
            pieces.add(new Piece(from, firstLine, end, beginsIn, endsIn));
        }
        begin(end, endsIn);
        from += separatorBytes;
    }

    /** Counts memory that the pieces keep, such as that of an {@link Enclosure}. */
    public void charge(long bytes) {
        heldBytes += bytes;
        if (heldBytes > sizes.listBytes()) {
            throw new TooLargeException("Cannot keep track of so large a file: split it, or raise firn.limits.buffer");
        }
    }
}
