package dev.firn.http;

import dev.firn.commit.CommitSettings;
import dev.firn.concurrent.Futures;
import dev.firn.format.BodyReader;
import dev.firn.format.Payload;
import dev.firn.ingest.ErrorPolicy;
import dev.firn.ingest.IngestService;
import dev.firn.ingest.SourceBatch;
import dev.firn.memory.MemoryBudget;
import dev.firn.memory.Reservation;
import dev.firn.table.TableName;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Clock;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.context.annotation.Lazy;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.security.web.servlet.util.matcher.PathPatternRequestMatcher;
import org.springframework.security.web.util.matcher.RequestMatcher;
import org.springframework.stereotype.Component;
import org.springframework.web.filter.ServerHttpObservationFilter;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.util.UriComponentsBuilder;
import tools.jackson.databind.json.JsonMapper;

/**
 * Takes batches. A request holds a servlet thread while its body is read and decoded, but not while it commits.
 *
 * <p>This is the last filter, behind Spring Security's, and not a controller: Spring MVC would send each request through
 * all filters and its dispatcher twice, which costs several times as much as storing a small batch.
 */
@Component
final class AppendFilter extends HttpFilter {
    private static final String PATH = "/v1/tables/{table}/records";
    private static final RequestMatcher ROUTE = PathPatternRequestMatcher.pathPattern(HttpMethod.POST, PATH);
    private static final Logger LOG = LoggerFactory.getLogger(AppendFilter.class);
    private static final String IDEMPOTENCY_KEY = "Idempotency-Key";

    private final BodyReader bodies;
    private final IngestService ingest;
    private final MemoryBudget budget;
    private final RequestAdmission server;
    private final CommitSettings settings;
    private final Clock clock;
    private final HandlerExceptionResolver problems;

    AppendFilter(
            BodyReader bodies,
            IngestService ingest,
            MemoryBudget budget,
            RequestAdmission server,
            CommitSettings settings,
            Clock clock,
            @Lazy @Qualifier("handlerExceptionResolver") HandlerExceptionResolver problems) {
        this.bodies = bodies;
        this.ingest = ingest;
        this.budget = budget;
        this.server = server;
        this.settings = settings;
        this.clock = clock;
        this.problems = problems;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Both kinds of outcome go into the reply.
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        String table = ROUTE.matcher(request).getVariables().get("table");
        if (table == null) {
            chain.doFilter(request, response);
            return;
        }
        ServerHttpObservationFilter.findObservationContext(request).ifPresent(timed -> timed.setPathPattern(PATH));
        CompletableFuture<Appended> reply;
        try {
            reply = admitted(table, request);
        } catch (RuntimeException e) {
            refuse(request, response, e);
            return;
        }
        AsyncContext waiting = request.startAsync(request, response);
        waiting.setTimeout(0);
        // On one of the server's threads, so that a client which does not read cannot hold up the writer.
        reply.whenCompleteAsync((stored, failure) -> answer(waiting, stored, failure), waiting::start);
    }

    private void answer(AsyncContext waiting, Appended stored, @Nullable Throwable failure) {
        HttpServletResponse response = (HttpServletResponse) waiting.getResponse();
        try {
            if (failure == null) {
                byte[] json = JsonMapper.shared().writeValueAsBytes(stored);
                response.setContentType(MediaType.APPLICATION_JSON_VALUE);
                response.setContentLength(json.length);
                response.getOutputStream().write(json);
            } else {
                refuse((HttpServletRequest) waiting.getRequest(), response, failure);
            }
        } catch (IOException e) {
            LOG.debug("Cannot answer a client that has gone", e);
        } finally {
            waiting.complete();
        }
    }

    private void refuse(HttpServletRequest request, HttpServletResponse response, Throwable failure) {
        Throwable cause = Futures.unwrap(failure);
        // Whatever becomes of the problem's body, the status must not stay 200.
        response.setStatus(HttpStatus.INTERNAL_SERVER_ERROR.value());
        problems.resolveException(
                request, response, null, cause instanceof Exception e ? e : new ServletException(cause));
    }

    private CompletableFuture<Appended> admitted(String table, HttpServletRequest request) {
        Runnable leave = server.admit();
        try {
            return append(table, request).whenComplete((stored, failure) -> leave.run());
        } catch (RuntimeException | Error e) {
            leave.run();
            throw e;
        }
    }

    private CompletableFuture<Appended> append(String table, HttpServletRequest request) {
        TableName name = TableName.parse(table).requireWritable();
        ErrorPolicy errorPolicy = errorPolicy(request.getQueryString());
        String key = key(request.getHeader(IDEMPOTENCY_KEY));
        Reservation memory = budget.reserve();
        Payload body = read(request, memory);
        SourceBatch batch =
                SourceBatch.ofRequest(name, request.getRemoteAddr(), clock.instant(), body, key, errorPolicy);
        return ingest.submit(batch, memory)
                .orTimeout(settings.timeout().toNanos(), TimeUnit.NANOSECONDS)
                .thenApply(result -> Appended.of(name, result));
    }

    private Payload read(HttpServletRequest request, Reservation memory) {
        try {
            return bodies.read(
                    request.getInputStream(),
                    request.getContentLengthLong(),
                    request.getContentType(),
                    request.getHeader(HttpHeaders.CONTENT_ENCODING),
                    memory);
        } catch (IOException e) {
            memory.close();
            throw new ResponseStatusException(
                    HttpStatus.REQUEST_TIMEOUT, "Cannot read the body, which stopped arriving: send it again", e);
        } catch (RuntimeException | Error e) {
            memory.close();
            throw e;
        }
    }

    // Not getParameter: that would read a body of curl's default type as a form.
    private static ErrorPolicy errorPolicy(@Nullable String query) {
        String onError = query == null
                ? null
                : UriComponentsBuilder.newInstance()
                        .query(query)
                        .build()
                        .getQueryParams()
                        .getFirst("on-error");
        return switch (Objects.requireNonNullElse(onError, "dead-letter")) {
            case "dead-letter" -> ErrorPolicy.REJECT_MALFORMED;
            case "reject" -> ErrorPolicy.REJECT;
            default ->
                throw new ResponseStatusException(
                        HttpStatus.BAD_REQUEST, "Invalid on-error '" + onError + "': use reject or dead-letter");
        };
    }

    private static @Nullable String key(@Nullable String header) {
        if (header == null) {
            return null;
        }
        boolean quoted = header.length() >= 2 && header.startsWith("\"") && header.endsWith("\"");
        String key = quoted ? header.substring(1, header.length() - 1).replaceAll("\\\\([\"\\\\])", "$1") : header;
        if (key.isBlank()) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST,
                    "Invalid " + IDEMPOTENCY_KEY + ", which is empty: give one, or leave it out");
        }
        return key;
    }
}
