package dev.firn.api.http;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.concurrent.Semaphore;
import org.springframework.boot.tomcat.autoconfigure.TomcatServerProperties;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.security.web.servlet.util.matcher.PathPatternRequestMatcher;
import org.springframework.security.web.util.matcher.RequestMatcher;
import org.springframework.stereotype.Component;

/**
 * Lets GET requests use at most three quarters of the server's threads. A thread is blocked while it writes a large
 * reply, for as long as the client takes to read it. Health probes and writes need no such limit, as their replies fit
 * in a socket's buffer.
 */
@Component
final class ReadLimitFilter extends HttpFilter {
    private static final RequestMatcher PROBES = PathPatternRequestMatcher.pathPattern("/actuator/health/*");

    private final Semaphore reads;
    private final ProblemWriter problems;

    ReadLimitFilter(TomcatServerProperties tomcat, ProblemWriter problems) {
        this.reads = new Semaphore(Math.max(1, tomcat.getThreads().getMax() * 3 / 4));
        this.problems = problems;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (!HttpMethod.GET.matches(request.getMethod()) || PROBES.matches(request)) {
            chain.doFilter(request, response);
        } else if (reads.tryAcquire()) {
            try {
                chain.doFilter(request, response);
            } finally {
                reads.release();
            }
        } else {
            // Close the connection. If the client has pipelined more requests, their refusals could fill the socket's
            // buffer and block a thread too.
            response.setHeader(HttpHeaders.CONNECTION, "close");
            problems.write(
                    request, response, ProblemHandler.busy("Cannot answer while so many other reads are running"));
        }
    }
}
