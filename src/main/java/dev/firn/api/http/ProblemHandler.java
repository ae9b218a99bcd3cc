package dev.firn.api.http;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.TablePausedException;
import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.table.TableName;
import dev.firn.record.format.UnreadableBodyException;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.source.routing.PartlyStoredException;
import dev.firn.storage.io.Failures;
import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.table.journal.JournalFullException;
import jakarta.servlet.http.HttpServletRequest;
import java.util.concurrent.TimeoutException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.web.ErrorResponseException;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.servlet.mvc.method.annotation.ResponseEntityExceptionHandler;

/** Turns every failure into an RFC 9457 problem. A temporary one is a 429 or a 503, which producers retry. */
@RestControllerAdvice
final class ProblemHandler extends ResponseEntityExceptionHandler {
    private static final Logger LOG = LoggerFactory.getLogger(ProblemHandler.class);
    private static final String LARGE_FILES = "To load a large file, run java -jar firn.jar load <file> <table>.";
    private static final String RETRY =
            "Send the request again; with the same Idempotency-Key, a batch lands only once.";
    private static final String VERIFY =
            "If this lasts, verify the table (POST /v1/tables/{table}/verify), which names missing and damaged files.";

    @ExceptionHandler({TableName.InvalidException.class, InvalidDeclarationException.class})
    ResponseEntity<ProblemDetail> invalid(RuntimeException e) {
        return reply(HttpStatus.BAD_REQUEST, e);
    }

    @ExceptionHandler
    ResponseEntity<ProblemDetail> unreadable(UnreadableBodyException e) {
        return reply(e.unsupported() ? HttpStatus.UNSUPPORTED_MEDIA_TYPE : HttpStatus.BAD_REQUEST, e);
    }

    @ExceptionHandler
    ResponseEntity<ProblemDetail> absent(NoSuchTableException e) {
        return reply(HttpStatus.NOT_FOUND, e);
    }

    @ExceptionHandler
    ResponseEntity<ProblemDetail> incompatible(IncompatibleDeclarationException e) {
        return reply(HttpStatus.CONFLICT, e);
    }

    @ExceptionHandler
    ResponseEntity<ProblemDetail> tooLarge(TooLargeException e, HttpServletRequest request) {
        String recipe = request.getRequestURI().endsWith("/records") ? ". " + LARGE_FILES : "";
        return reply(ProblemDetail.forStatusAndDetail(HttpStatus.CONTENT_TOO_LARGE, e.getMessage() + recipe));
    }

    @ExceptionHandler
    ResponseEntity<ProblemDetail> paused(TablePausedException e) {
        return reply(HttpStatus.SERVICE_UNAVAILABLE, e);
    }

    @ExceptionHandler({BudgetFullException.class, JournalFullException.class})
    ResponseEntity<ProblemDetail> full(RuntimeException e) {
        return reply(HttpStatus.TOO_MANY_REQUESTS, e);
    }

    @ExceptionHandler
    ResponseEntity<ProblemDetail> refused(BatchRejectedException e) {
        HttpStatus status = switch (e.why()) {
            case MALFORMED, NO_KEY -> HttpStatus.BAD_REQUEST;
            case MIRROR, UNMASKED -> HttpStatus.CONFLICT;
            case BAD_RECORDS, KEY_REUSED, TOO_MANY_TABLES, UNORDERED_TRUNCATE -> HttpStatus.UNPROCESSABLE_CONTENT;
            case SOURCE_CHANGED, ROLLED_BACK -> HttpStatus.CONFLICT;
            case OFFSET_MISMATCH, TABLE_GONE, MESSAGES_NEEDED, OUT_OF_TURN, MIGRATING -> HttpStatus.SERVICE_UNAVAILABLE;
        };
        ProblemDetail problem = ProblemDetail.forStatusAndDetail(status, e.getMessage());
        if (!e.errors().isEmpty()) {
            problem.setProperty("errors", e.errors());
        }
        return reply(problem);
    }

    @ExceptionHandler
    ResponseEntity<ProblemDetail> partlyStored(PartlyStoredException e) {
        if (!e.isPermanent()) {
            LOG.warn("{}", Futures.describe(e));
            return unavailable(Failures.publicMessage(e), RETRY);
        }
        ProblemDetail problem = ProblemDetail.forStatusAndDetail(
                HttpStatus.UNPROCESSABLE_CONTENT,
                e.getMessage() + ". " + e.failure().getMessage());
        problem.setProperty(
                "stored", e.stored().stream().map(TableName::toString).toList());
        if (e.failure() instanceof BatchRejectedException rejected
                && !rejected.errors().isEmpty()) {
            problem.setProperty("errors", rejected.errors());
        }
        return reply(problem);
    }

    @ExceptionHandler
    ResponseEntity<ProblemDetail> other(Exception thrown, HttpServletRequest request) {
        Throwable e = Futures.unwrap(thrown);
        if (e instanceof TimeoutException) {
            return unavailable("Cannot confirm the commit within firn.commit.timeout", remedy(request));
        }
        // ValidationException and CatalogRefusalException have no @ExceptionHandler of their own. Spring would also
        // pick such a handler for another failure that one of them has caused, and that failure may have stored
        // something.
        if (e instanceof ValidationException invalid) {
            return reply(HttpStatus.CONFLICT, invalid);
        }
        if (e instanceof CatalogRefusalException refusal && refusal.isPermanent()) {
            LOG.warn("{}", Futures.describe(e));
            return reply(HttpStatus.UNPROCESSABLE_CONTENT, refusal);
        }
        if (e instanceof CatalogRefusalException || Failures.isOperational(e)) {
            LOG.warn("Cannot serve a request: {}", Futures.describe(e));
            return unavailable(Failures.publicMessage(e), remedy(request));
        }
        LOG.error("Cannot serve a request", e);
        return reply(ProblemDetail.forStatusAndDetail(
                HttpStatus.INTERNAL_SERVER_ERROR, "Cannot serve the request, for a cause that is in Firn's log"));
    }

    /** A 429, for a limit other than the memory budget. */
    static ErrorResponseException busy(String cause) {
        ErrorResponseException busy = new ErrorResponseException(HttpStatus.TOO_MANY_REQUESTS);
        busy.setDetail(cause + ": send it again shortly");
        busy.getHeaders().set(HttpHeaders.RETRY_AFTER, "1");
        return busy;
    }

    private static String remedy(HttpServletRequest request) {
        String path = request.getRequestURI();
        if (HttpMethod.GET.matches(request.getMethod()) && path.contains("/v1/tables/")) {
            return VERIFY;
        }
        return path.endsWith("/records") ? RETRY : "Send the request again.";
    }

    private static ResponseEntity<ProblemDetail> unavailable(String cause, String remedy) {
        return reply(ProblemDetail.forStatusAndDetail(HttpStatus.SERVICE_UNAVAILABLE, cause + ". " + remedy));
    }

    private static ResponseEntity<ProblemDetail> reply(HttpStatus status, RuntimeException e) {
        return reply(ProblemDetail.forStatusAndDetail(status, e.getMessage()));
    }

    private static ResponseEntity<ProblemDetail> reply(ProblemDetail problem) {
        ResponseEntity.BodyBuilder reply =
                ResponseEntity.status(problem.getStatus()).contentType(MediaType.APPLICATION_PROBLEM_JSON);
        if (problem.getStatus() == HttpStatus.TOO_MANY_REQUESTS.value()
                || problem.getStatus() == HttpStatus.SERVICE_UNAVAILABLE.value()) {
            reply.header(HttpHeaders.RETRY_AFTER, "1");
        }
        return reply.body(problem);
    }
}
