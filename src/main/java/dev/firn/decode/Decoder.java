package dev.firn.decode;

import dev.firn.batch.Limits;
import dev.firn.batch.Message;
import dev.firn.batch.Reservation;
import dev.firn.schema.Target;
import java.util.List;
import org.springframework.stereotype.Component;

/** Turns messages into rows. */
@Component
public final class Decoder {
    public Decoder(Limits limits) {}

    public Decoded decode(Target target, List<Message> messages, Reservation memory) {
        throw new UnsupportedOperationException("Cannot decode any format yet");
    }
}
