package dev.firn.api.http;

import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Reservation;
import jakarta.servlet.http.HttpServletRequest;

/** What differs between the routes that take batches: how a body is read, and what a stored batch is answered with. */
interface AppendProtocol {
    /** The body of a 200. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Reply(String contentType, byte[] body) {}

    /** The route's pattern, which has the variable {@code table}. */
    String path();

    /**
     * Whether the body may be given in an array that is longer than it: see {@link BodyReader#isReadInPlace}. If not,
     * the array has exactly the body's length.
     */
    default boolean readsInPlace(HttpServletRequest request) {
        return false;
    }

    /** Turns a body into a message, or throws as {@link BodyReader#read} does. */
    Payload read(HttpServletRequest request, BodyBytes body, Reservation memory);

    Reply reply(HttpServletRequest request, Appended stored);
}
