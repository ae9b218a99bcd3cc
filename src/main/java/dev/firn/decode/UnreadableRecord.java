package dev.firn.decode;

import dev.firn.batch.Message;
import dev.firn.schema.Tape;
import java.util.Objects;

/** Bytes that a listener could not read: one bad record. */
final class UnreadableRecord implements Records {
    private final Message message;
    private final Tape tape;
    private boolean read;

    UnreadableRecord(Message message, Tape tape) {
        this.message = message;
        this.tape = tape;
    }

    @Override
    public boolean next() {
        if (read) {
            return false;
        }
        read = true;
        tape.begin(null);
        tape.refuse(Objects.requireNonNullElse(message.context(), "Cannot read this message"));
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
