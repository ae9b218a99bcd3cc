package dev.firn.api.http;

import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import org.springframework.security.web.servlet.util.matcher.PathPatternRequestMatcher;
import org.springframework.security.web.util.matcher.RequestMatcher;
import org.springframework.stereotype.Component;
import org.springframework.web.ErrorResponseException;

/**
 * Receives the body of each request about a table, other than an append, before its controller runs. Such a request
 * must be authorized by its path alone: its controller runs in a second, asynchronous dispatch, which does not know who
 * the caller is.
 */
@Component
final class JsonBodyFilter extends HttpFilter {
    private static final RequestMatcher ROUTES = PathPatternRequestMatcher.pathPattern("/v1/tables/{table}/**");
    private static final String BODY = JsonBodyFilter.class.getName() + ".body";
    private static final int MAX_BODY_BYTES = 1 << 20;

    // These bodies have a budget of their own. They must get through while firn.limits.buffer is full, as a declaration
    // may be what lets that buffer drain.
    private final MemoryBudget budget = new MemoryBudget(16 * MAX_BODY_BYTES);
    private final RequestAdmission admission;
    private final ProblemWriter problems;
    private final Duration uploadTime;

    JsonBodyFilter(RequestAdmission admission, ProblemWriter problems, Limits limits) {
        this.admission = admission;
        this.problems = problems;
        this.uploadTime = limits.uploadTime();
    }

    /**
     * The body that was received for this request.
     *
     * @throws TooLargeException if it was past the limit
     */
    static byte[] bodyOf(HttpServletRequest request) {
        Object body = request.getAttribute(BODY);
        if (body instanceof TooLargeException e) {
            throw e;
        }
        return body == null ? new byte[0] : (byte[]) body;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Both kinds of outcome go into the reply.
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (request.getInputStream().isFinished() || !ROUTES.matches(request)) {
            chain.doFilter(request, response);
            return;
        }
        RequestAdmission.Ticket ticket;
        try {
            ticket = admission.admit(UnreadBodyValve.hasArrived(request));
        } catch (BudgetFullException | ErrorResponseException e) {
            problems.write(request, response, e);
            return;
        }
        Reservation memory = budget.reserve();
        AsyncContext async = request.startAsync();
        BodyBuffer buffer =
                new BodyBuffer(request.getContentLengthLong(), JsonBodyFilter::checkSize, byte[]::new, memory);
        BodyListener.receive(async, buffer, uploadTime).whenComplete((body, failure) -> {
            memory.close();
            ticket.close();
            // A body that is too large is not refused here. bodyOf throws for it, so only a route that reads its body
            // fails.
            if (failure == null || failure instanceof TooLargeException) {
                request.setAttribute(BODY, failure == null ? body.array() : failure);
                async.dispatch();
            } else {
                problems.complete(
                        async, failure instanceof BudgetFullException ? RequestAdmission.tooManyUploads() : failure);
            }
        });
    }

    private static void checkSize(long bytes) {
        if (bytes > MAX_BODY_BYTES) {
            throw new TooLargeException("Cannot read a body of more than 1 MB here: split it over several requests");
        }
    }
}
