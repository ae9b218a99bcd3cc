package dev.firn.record.format;

/** A message that is one record, whatever its bytes hold. */
public final class SingleRecordReader implements RecordReader {
    private final Payload message;
    private final Runnable parser;
    private boolean read;

    /** The parser puts the record on the tape. */
    public SingleRecordReader(Payload message, Runnable parser) {
        this.message = message;
        this.parser = parser;
    }

    @Override
    public boolean next() {
        if (read) {
            return false;
        }
        read = true;
        parser.run();
        return true;
    }

    @Override
    public int rawLength() {
        return message.length();
    }

    @Override
    public Payload raw() {
        return message.detached();
    }
}
