package dev.firn.api.access;

import dev.firn.model.table.TableName;
import dev.firn.record.format.otlp.OtlpEncoding;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.authentication.AuthenticationServiceException;
import org.springframework.security.core.AuthenticationException;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import tools.jackson.databind.json.JsonMapper;

/** Writes authentication and authorization errors: as Iceberg's REST errors under {@code /iceberg}, as OTLP's on its paths, and as RFC 9457 problems elsewhere. */
@RestControllerAdvice
@Order(Ordered.HIGHEST_PRECEDENCE)
final class AuthErrorWriter {
    private record ProblemBody(
            String title, int status, @Nullable String detail) {}

    private record CatalogError(@Nullable String message, String type, int code) {}

    void noToken(HttpServletRequest request, HttpServletResponse response) throws IOException {
        response.setHeader(HttpHeaders.WWW_AUTHENTICATE, "Bearer realm=\"firn\"");
        write(
                request,
                response,
                HttpStatus.UNAUTHORIZED,
                "Cannot tell who is calling: send the header Authorization: Bearer TOKEN");
    }

    void badToken(HttpServletRequest request, HttpServletResponse response, AuthenticationException cause)
            throws IOException {
        if (cause instanceof AuthenticationServiceException) {
            // The token could not be checked, and may well be good. A 401 would make producers drop their batch.
            response.setHeader(HttpHeaders.RETRY_AFTER, "5");
            write(request, response, HttpStatus.SERVICE_UNAVAILABLE, cause.getMessage());
        } else {
            response.setHeader(HttpHeaders.WWW_AUTHENTICATE, "Bearer realm=\"firn\", error=\"invalid_token\"");
            write(request, response, HttpStatus.UNAUTHORIZED, cause.getMessage());
        }
    }

    void denied(HttpServletRequest request, HttpServletResponse response, AccessDeniedException cause)
            throws IOException {
        boolean invalidName = cause.getCause() instanceof TableName.InvalidException;
        write(request, response, invalidName ? HttpStatus.BAD_REQUEST : HttpStatus.FORBIDDEN, cause.getMessage());
    }

    void ambiguous(HttpServletRequest request, HttpServletResponse response) throws IOException {
        write(
                request,
                response,
                HttpStatus.BAD_REQUEST,
                "Invalid request: use a standard method, and a path without //, dot segments, semicolons, line breaks,"
                        + " or encoded slashes and percent signs");
    }

    @ExceptionHandler
    void deniedInController(HttpServletRequest request, HttpServletResponse response, Authorizer.DeniedException cause)
            throws IOException {
        write(request, response, HttpStatus.FORBIDDEN, cause.getReason());
    }

    private static void write(
            HttpServletRequest request, HttpServletResponse response, HttpStatus status, @Nullable String detail)
            throws IOException {
        response.setStatus(status.value());
        OtlpEncoding otlp = OtlpEncoding.ofReplyTo(request.getRequestURI(), request.getContentType());
        if (otlp != null) {
            response.setContentType(otlp.contentType());
            response.getOutputStream().write(otlp.status(detail));
            return;
        }
        boolean catalog = request.getRequestURI().startsWith(request.getContextPath() + "/iceberg/");
        Object body = catalog
                ? Map.of("error", new CatalogError(detail, catalogType(status), status.value()))
                : new ProblemBody(status.getReasonPhrase(), status.value(), detail);
        response.setContentType(catalog ? MediaType.APPLICATION_JSON_VALUE : MediaType.APPLICATION_PROBLEM_JSON_VALUE);
        response.getOutputStream().write(JsonMapper.shared().writeValueAsBytes(body));
    }

    private static String catalogType(HttpStatus status) {
        return switch (status) {
            case UNAUTHORIZED -> "NotAuthorizedException";
            case FORBIDDEN -> "ForbiddenException";
            case SERVICE_UNAVAILABLE -> "ServiceUnavailableException";
            default -> "BadRequestException";
        };
    }
}
