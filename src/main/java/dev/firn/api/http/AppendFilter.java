package dev.firn.api.http;

import dev.firn.api.access.WebhookDelivery;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.Payload;
import dev.firn.record.transform.MessageHeaders;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.text.Excerpts;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Clock;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.security.web.servlet.util.matcher.PathPatternRequestMatcher;
import org.springframework.security.web.util.matcher.RequestMatcher;
import org.springframework.stereotype.Component;
import org.springframework.web.filter.ServerHttpObservationFilter;
import org.springframework.web.server.ResponseStatusException;

/**
 * Serves the routes that append records. A request holds a servlet thread while it is decoded, but not while it waits
 * for its body or its commit.
 *
 * <p>This is a filter, behind Spring Security's, and not a controller: Spring MVC would send each request through
 * all filters and its dispatcher twice, which costs several times as much as storing a small batch.
 */
@Component
@Order(Ordered.LOWEST_PRECEDENCE - 1)
final class AppendFilter extends HttpFilter {

    private static final Logger LOG = LoggerFactory.getLogger(AppendFilter.class);
    private static final String IDEMPOTENCY_KEY = "Idempotency-Key";
    private static final List<String> PARAMETERS = List.of("op", "on-error", "envelope", "route-by", "wait", "dry-run");

    private final Map<AppendProtocol, RequestMatcher> routes = new LinkedHashMap<>();
    private final BodyArrays arrays = new BodyArrays();
    private final BodyReader bodies;
    private final UnverifiedBodies unverified;
    private final AppendTarget targets;
    private final MemoryBudget budget;
    private final RequestAdmission server;
    private final Clock clock;
    private final ProblemWriter problems;
    private final Duration uploadTime;

    /** What a request's path, query and headers say, which is checked before its body is read. */
    private record Head(
            AppendProtocol protocol,
            TableName table,
            ErrorPolicy errorPolicy,
            ChangeMode mode,
            Pace pace,
            @Nullable String key,
            String sender,
            @Nullable WebhookDelivery delivery) {}

    AppendFilter(
            List<AppendProtocol> protocols,
            BodyReader bodies,
            UnverifiedBodies unverified,
            AppendTarget targets,
            MemoryBudget budget,
            RequestAdmission server,
            Clock clock,
            ProblemWriter problems,
            Limits limits) {
        protocols.forEach(
                each -> routes.put(each, PathPatternRequestMatcher.pathPattern(HttpMethod.POST, each.path())));
        this.bodies = bodies;
        this.unverified = unverified;
        this.targets = targets;
        this.budget = budget;
        this.server = server;
        this.clock = clock;
        this.problems = problems;
        this.uploadTime = limits.uploadTime();
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        for (Map.Entry<AppendProtocol, RequestMatcher> route : routes.entrySet()) {
            RequestMatcher.MatchResult match = route.getValue().matcher(request);
            if (match.isMatch()) {
                take(route.getKey(), match.getVariables(), request, response);
                return;
            }
        }
        chain.doFilter(request, response);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both kinds of outcome go into the reply.
    private void take(
            AppendProtocol protocol,
            Map<String, String> variables,
            HttpServletRequest request,
            HttpServletResponse response)
            throws IOException {
        ServerHttpObservationFilter.findObservationContext(request)
                .ifPresent(timed -> timed.setPathPattern(protocol.path()));
        Head head;
        AppendTarget.Append target;
        RequestAdmission.Ticket ticket;
        try {
            Map<String, String> parameters = QueryParameters.parse(request.getQueryString(), PARAMETERS);
            TableName table = protocol.table(variables).requireWritable();
            WebhookDelivery delivery = protocol.delivery(table, request, parameters.keySet());
            head = new Head(
                    protocol,
                    table,
                    errorPolicy(parameters.get("on-error")),
                    mode(parameters),
                    pace(parameters.get("wait")),
                    delivery == null ? key(request.getHeader(IDEMPOTENCY_KEY)) : null,
                    targets.senderOf(request, delivery),
                    delivery);
            if (delivery != null) {
                target = targets.of(delivery, head.mode());
            } else if (isDryRun(parameters.get("dry-run"))) {
                target = targets.ofDryRun(parameters.get("route-by"), head.mode());
            } else {
                target = targets.of(parameters.get("route-by"), head.mode());
            }
            bodies.checkSize(request.getContentLengthLong());
            boolean arrived = UnreadBodyValve.hasArrived(request);
            ticket = delivery == null ? server.admit(arrived) : server.admitUnverified(arrived);
        } catch (RuntimeException e) {
            problems.write(request, response, e);
            return;
        }
        Reservation memory = budget.reserve();
        AsyncContext async = request.startAsync(request, response);
        receive(head, request, async, memory)
                .thenApply(body -> toBatch(head, request, body, memory))
                .whenComplete((batch, failure) -> {
                    if (failure == null) {
                        ticket.bodyArrived();
                        Payload body = batch.payload(0);
                        CompletableFuture<Appended> append = target.submit(batch, memory);
                        append.thenRun(() -> arrays.give(body));
                        answerWhenDone(protocol, append, async, ticket);
                    } else {
                        memory.close();
                        ticket.close();
                        problems.complete(async, failure);
                    }
                });
    }

    private CompletableFuture<BodyBytes> receive(
            Head head, HttpServletRequest request, AsyncContext async, Reservation memory) throws IOException {
        if (head.delivery() != null) {
            return unverified.receive(async, head.delivery(), memory);
        }
        BodyBuffer buffer = new BodyBuffer(
                request.getContentLengthLong(),
                bodies::checkSize,
                length -> head.protocol().readsInPlace(request) ? arrays.take(length) : new byte[length],
                memory);
        return BodyListener.receive(async, buffer, uploadTime);
    }

    private SourceBatch toBatch(Head head, HttpServletRequest request, BodyBytes body, Reservation memory) {
        Payload payload = head.protocol().read(request, body, memory);
        memory.shrinkTo(payload.length());
        SourceBatch batch = new RequestOrigin(head.sender())
                .batch(head.table(), clock.instant(), payload, head.mode(), head.key(), head.errorPolicy())
                .with(List.of(), head.pace());
        batch.messages().setHeaders(0, headersOf(request, memory));
        return head.delivery() == null ? batch : batch.withKey(head.delivery().key(request, payload));
    }

    private static MessageHeaders headersOf(HttpServletRequest request, Reservation memory) {
        MessageHeaders headers = new MessageHeaders();
        for (String name : new LinkedHashSet<>(Collections.list(request.getHeaderNames()))) {
            // The server has read each byte as a character, and senders write UTF-8.
            request.getHeaders(name)
                    .asIterator()
                    .forEachRemaining(value -> headers.add(name, value.getBytes(StandardCharsets.ISO_8859_1)));
        }
        memory.grow(headers.bytes());
        return headers;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both kinds of outcome go into the reply.
    private void answerWhenDone(
            AppendProtocol protocol,
            CompletableFuture<Appended> append,
            AsyncContext async,
            RequestAdmission.Ticket ticket) {
        append.whenComplete((stored, failure) -> ticket.close())
                // Write the reply on a server thread, so that a client which does not read it cannot block the table's
                // writer.
                .whenCompleteAsync((stored, failure) -> answer(protocol, async, stored, failure), async::start);
    }

    private void answer(AppendProtocol protocol, AsyncContext async, Appended stored, @Nullable Throwable failure) {
        if (failure != null) {
            problems.complete(async, failure);
            return;
        }
        HttpServletResponse response = (HttpServletResponse) async.getResponse();
        try {
            AppendProtocol.Reply reply = protocol.reply((HttpServletRequest) async.getRequest(), stored);
            response.setContentType(reply.contentType());
            response.setContentLength(reply.body().length);
            response.getOutputStream().write(reply.body());
        } catch (IOException e) {
            LOG.debug("Cannot answer a client that has gone", e);
        } finally {
            async.complete();
        }
    }

    private static ChangeMode mode(Map<String, String> parameters) {
        try {
            return ChangeMode.parse(parameters.get("op"), parameters.get("envelope"));
        } catch (IllegalArgumentException e) {
            throw new ResponseStatusException(HttpStatus.BAD_REQUEST, e.getMessage());
        }
    }

    private static boolean isDryRun(@Nullable String value) {
        if (value != null && !value.equals("true") && !value.equals("false")) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST, "Invalid dry-run '" + Excerpts.of(value) + "': use true, or leave it out");
        }
        return "true".equals(value);
    }

    private static Pace pace(@Nullable String wait) {
        if (wait != null && !wait.equals("commit")) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST, "Invalid wait '" + wait + "': use commit, or leave it out");
        }
        return wait == null ? Pace.DURABLE : Pace.PROMPT;
    }

    private static ErrorPolicy errorPolicy(@Nullable String onError) {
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
