package dev.firn.api.http;

import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Reservation;
import jakarta.servlet.http.HttpServletRequest;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpHeaders;
import org.springframework.stereotype.Component;

/** Firn's own route for batches, in any format that a Content-Type names. */
@Component
@Order(Ordered.HIGHEST_PRECEDENCE)
final class RecordsProtocol implements AppendProtocol {
    private final BodyReader bodies;

    RecordsProtocol(BodyReader bodies) {
        this.bodies = bodies;
    }

    @Override
    public String path() {
        return "/v1/tables/{table}/records";
    }

    @Override
    public boolean readsInPlace(HttpServletRequest request) {
        return BodyReader.isReadInPlace(request.getContentType(), request.getHeader(HttpHeaders.CONTENT_ENCODING));
    }

    @Override
    public Payload read(HttpServletRequest request, BodyBytes body, Reservation memory) {
        return bodies.read(body, request.getContentType(), request.getHeader(HttpHeaders.CONTENT_ENCODING), memory);
    }
}
