package dev.firn.api.http;

import dev.firn.api.access.WebhookDelivery;
import dev.firn.model.table.TableName;
import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Reservation;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import tools.jackson.databind.json.JsonMapper;

/** What differs between the routes that take batches: how a body is read, and what a stored batch is answered with. */
interface AppendProtocol {
    /** The body of a 200. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Reply(String contentType, byte[] body) {}

    /** The route's pattern. */
    String path();

    /** The table that the variables of the pattern name. */
    default TableName table(Map<String, String> variables) {
        return TableName.parse(Objects.requireNonNull(variables.get("table")));
    }

    /**
     * The webhook that a request is, whose body must be verified. Null on a route whose caller is authorized already.
     *
     * @param parameters the names in the request's query
     */
    default @Nullable WebhookDelivery delivery(TableName table, HttpServletRequest request, Set<String> parameters) {
        return null;
    }

    /**
     * Whether the body may be given in an array that is longer than it: see {@link BodyReader#isReadInPlace}. If not,
     * the array has exactly the body's length.
     */
    default boolean readsInPlace(HttpServletRequest request) {
        return false;
    }

    /** Turns a body into a message, or throws as {@link BodyReader#read} does. */
    Payload read(HttpServletRequest request, BodyBytes body, Reservation memory);

    default Reply reply(HttpServletRequest request, Appended stored) {
        return new Reply(MediaType.APPLICATION_JSON_VALUE, JsonMapper.shared().writeValueAsBytes(stored));
    }
}
