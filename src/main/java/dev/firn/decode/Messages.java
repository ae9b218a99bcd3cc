package dev.firn.decode;

import dev.firn.convert.Tape;
import dev.firn.format.Payload;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The messages of one batch, as the decoder reads them. */
public interface Messages {
    int size();

    /** The length of all payloads together. */
    long payloadBytes();

    Payload payload(int message);

    /** Adds the fields that the source gives each record of this message to the object on a tape, if it gives any. */
    default @Nullable Consumer<Tape> metadataFields(int message) {
        return null;
    }
}
