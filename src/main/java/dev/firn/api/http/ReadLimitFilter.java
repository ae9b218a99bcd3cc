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
 * Keeps a quarter of the server's threads from reads. A thread waits while its reply is written, and so for as long as
 * the client takes to read it. The replies of probes and of writes are small enough for a socket's buffer.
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
            // The refusals of requests that were sent behind this one could fill the socket's buffer too.
            response.setHeader(HttpHeaders.CONNECTION, "close");
            problems.write(
                    request, response, ProblemHandler.busy("Cannot answer while so many other reads are running"));
        }
    }
}
