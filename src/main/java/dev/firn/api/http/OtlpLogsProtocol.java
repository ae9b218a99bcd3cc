package dev.firn.api.http;

import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.otlp.OtlpEncoding;
import dev.firn.record.format.otlp.OtlpJsonTranscoder;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.text.Excerpts;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Objects;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Component;
import org.springframework.web.server.ResponseStatusException;

/** OTLP/HTTP for logs. {@link OtlpFailureAdvice} writes its failures. */
@Component
final class OtlpLogsProtocol implements AppendProtocol {
    private final BodyReader bodies;
    private final Limits limits;

    OtlpLogsProtocol(BodyReader bodies, Limits limits) {
        this.bodies = bodies;
        this.limits = limits;
    }

    @Override
    public String path() {
        return "/v1/tables/{table}/otlp/v1/logs";
    }

    @Override
    public Payload read(HttpServletRequest request, BodyBytes body, Reservation memory) {
        OtlpEncoding encoding = encodingOf(request);
        byte[] bytes = bodies.expand(
                        body, request.getHeader(HttpHeaders.CONTENT_ENCODING), new ScopedReservation(memory))
                .array();
        try {
            return Payload.of(
                    InputFormat.OTLP_LOGS,
                    encoding == OtlpEncoding.JSON ? OtlpJsonTranscoder.toProtobuf(bytes, limits, memory) : bytes);
        } catch (MalformedInputException e) {
            throw new ResponseStatusException(HttpStatus.BAD_REQUEST, e.reason());
        }
    }

    /** Warnings are left out, as exporters would log the one about nanoseconds for every batch. */
    @Override
    public Reply reply(HttpServletRequest request, Appended stored) {
        OtlpEncoding encoding = encodingOf(request);
        if (stored.rejected() == 0) {
            return new Reply(encoding.contentType(), encoding.success());
        }
        String first = stored.errors().stream()
                .findFirst()
                .map(error -> " Record " + error.record() + ": " + error.reason())
                .orElse("");
        String message = "Cannot store %d of the log records, which are kept as dead letters of %s.%s"
                .formatted(stored.rejected(), stored.table(), first);
        return new Reply(encoding.contentType(), encoding.partialSuccess(stored.rejected(), message));
    }

    private static OtlpEncoding encodingOf(HttpServletRequest request) {
        return OtlpEncoding.of(request.getContentType())
                .orElseThrow(() -> new ResponseStatusException(
                        HttpStatus.UNSUPPORTED_MEDIA_TYPE,
                        "Cannot read Content-Type %s as OTLP: send application/x-protobuf or application/json"
                                .formatted(Excerpts.of(Objects.toString(request.getContentType(), "(none)")))));
    }
}
