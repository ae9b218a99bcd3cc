package dev.firn.api.http;

import dev.firn.record.format.otlp.OtlpEncoding;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ProblemDetail;
import org.springframework.http.converter.HttpMessageConverter;
import org.springframework.http.server.ServerHttpRequest;
import org.springframework.http.server.ServerHttpResponse;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.servlet.mvc.method.annotation.ResponseBodyAdvice;

/** On OTLP's paths, writes a problem as the {@code Status} that exporters expect. */
@RestControllerAdvice
final class OtlpFailureAdvice implements ResponseBodyAdvice<Object> {
    @Override
    public boolean supports(MethodParameter returnType, Class<? extends HttpMessageConverter<?>> converter) {
        return true;
    }

    @Override
    public @Nullable Object beforeBodyWrite(
            @Nullable Object body,
            MethodParameter returnType,
            MediaType contentType,
            Class<? extends HttpMessageConverter<?>> converter,
            ServerHttpRequest request,
            ServerHttpResponse response) {
        if (!(body instanceof ProblemDetail problem)) {
            return body;
        }
        OtlpEncoding encoding = OtlpEncoding.ofReplyTo(
                request.getURI().getRawPath(), request.getHeaders().getFirst(HttpHeaders.CONTENT_TYPE));
        if (encoding == null) {
            return body;
        }
        // An OTLP exporter drops its batch after a 408, but sends it again after a 503.
        if (problem.getStatus() == HttpStatus.REQUEST_TIMEOUT.value()) {
            response.setStatusCode(HttpStatus.SERVICE_UNAVAILABLE);
        }
        byte[] status = encoding.status(problem.getDetail());
        response.getHeaders().set(HttpHeaders.CONTENT_TYPE, encoding.contentType());
        response.getHeaders().setContentLength(status.length);
        try {
            response.getBody().write(status);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return null;
    }
}
