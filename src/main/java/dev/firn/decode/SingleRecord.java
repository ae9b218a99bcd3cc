package dev.firn.decode;

import dev.firn.batch.Message;

/** A message that is one record, whatever its bytes hold. */
final class SingleRecord implements Records {
    private final Message message;
    private final Runnable parser;
    private boolean read;

    /** The parser puts the record on the tape. */
    SingleRecord(Message message, Runnable parser) {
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
        return message.bytes().length;
    }

    @Override
    public Message raw() {
        return message;
    }
}
