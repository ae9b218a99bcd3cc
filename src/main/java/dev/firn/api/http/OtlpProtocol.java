package dev.firn.api.http;

import dev.firn.model.table.TableName;
import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.otlp.OtlpEncoding;
import dev.firn.record.format.otlp.OtlpJsonTranscoder;
import dev.firn.record.format.otlp.OtlpSignal;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.text.Excerpts;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Map;
import java.util.Objects;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;

/** OTLP/HTTP for one signal on one route. {@link OtlpFailureAdvice} writes its failures. */
final class OtlpProtocol implements AppendProtocol {
    @Configuration(proxyBeanMethods = false)
    static class Routes {
        @Bean
        AppendProtocol otlpLogsOfAnyTable(BodyReader bodies, Limits limits) {
            return new OtlpProtocol("/v1/tables/{table}/otlp/v1/logs", OtlpSignal.LOGS, bodies, limits);
        }

        @Bean
        AppendProtocol otlpLogs(BodyReader bodies, Limits limits) {
            return new OtlpProtocol(OtlpSignal.LOGS.route(), OtlpSignal.LOGS, bodies, limits);
        }

        @Bean
        AppendProtocol otlpTraces(BodyReader bodies, Limits limits) {
            return new OtlpProtocol(OtlpSignal.TRACES.route(), OtlpSignal.TRACES, bodies, limits);
        }

        @Bean
        AppendProtocol otlpMetrics(BodyReader bodies, Limits limits) {
            return new OtlpProtocol(OtlpSignal.METRICS.route(), OtlpSignal.METRICS, bodies, limits);
        }
    }

    private final String path;
    private final OtlpSignal signal;
    private final BodyReader bodies;
    private final Limits limits;

    private OtlpProtocol(String path, OtlpSignal signal, BodyReader bodies, Limits limits) {
        this.path = path;
        this.signal = signal;
        this.bodies = bodies;
        this.limits = limits;
    }

    @Override
    public String path() {
        return path;
    }

    @Override
    public TableName table(Map<String, String> variables) {
        String namespace = variables.get("namespace");
        return namespace == null ? AppendProtocol.super.table(variables) : signal.tableIn(namespace);
    }

    @Override
    public Payload read(HttpServletRequest request, BodyBytes body, Reservation memory) {
        OtlpEncoding encoding = encodingOf(request);
        byte[] bytes = bodies.expand(
                        body, request.getHeader(HttpHeaders.CONTENT_ENCODING), new ScopedReservation(memory))
                .array();
        try {
            return Payload.of(
                    signal.format(),
                    encoding == OtlpEncoding.JSON
                            ? OtlpJsonTranscoder.toProtobuf(signal, bytes, limits, memory)
                            : bytes);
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
        String message = "Cannot store %d of the %ss, which are kept as dead letters of %s.%s"
                .formatted(stored.rejected(), signal.recordName(), stored.table(), first);
        return new Reply(encoding.contentType(), encoding.partialSuccess(signal, stored.rejected(), message));
    }

    private static OtlpEncoding encodingOf(HttpServletRequest request) {
        return OtlpEncoding.of(request.getContentType())
                .orElseThrow(() -> new ResponseStatusException(
                        HttpStatus.UNSUPPORTED_MEDIA_TYPE,
                        "Cannot read Content-Type %s as OTLP: send application/x-protobuf or application/json"
                                .formatted(Excerpts.of(Objects.toString(request.getContentType(), "(none)")))));
    }
}
