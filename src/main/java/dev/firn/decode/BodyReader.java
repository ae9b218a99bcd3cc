package dev.firn.decode;

import dev.firn.batch.Limits;
import dev.firn.batch.Message;
import dev.firn.batch.Reservation;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Turns a request body into a message. */
@Component
public final class BodyReader {
    public BodyReader(Limits limits) {}

    public Message read(
            InputStream body,
            long contentLength,
            @Nullable String contentType,
            @Nullable String contentEncoding,
            Reservation memory)
            throws IOException {
        throw new UnreadableBodyException("Cannot read any content type yet", true);
    }
}
