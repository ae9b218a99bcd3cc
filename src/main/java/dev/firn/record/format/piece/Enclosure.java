package dev.firn.record.format.piece;

/** The bytes around records that a piece must repeat to be a whole message, such as the brackets of an array. */
public final class Enclosure {
    public static final Enclosure NONE = new Enclosure(new byte[0]);

    private final byte[] opening;
    private byte[] closing = {};

    public Enclosure(byte[] opening) {
        this.opening = opening;
    }

    public byte[] opening() {
        return opening;
    }

    public byte[] closing() {
        return closing;
    }

    /** Sets what follows the records, which is known only once the stream has been read that far. */
    public void close(byte[] bytes) {
        closing = bytes;
    }
}
