package dev.firn.api.http;

import dev.firn.runtime.concurrent.Futures;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.context.annotation.Lazy;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Component;
import org.springframework.web.servlet.HandlerExceptionResolver;

/** Lets a filter answer with the problem that a controller's failure would give. */
@Component
final class ProblemWriter {
    private final HandlerExceptionResolver resolver;

    ProblemWriter(@Lazy @Qualifier("handlerExceptionResolver") HandlerExceptionResolver resolver) {
        this.resolver = resolver;
    }

    void write(HttpServletRequest request, HttpServletResponse response, Throwable failure) {
        if (response.isCommitted()) {
            // Tomcat has answered a failed connection itself.
            return;
        }
        Throwable cause = Futures.unwrap(failure);
        // Set an error status first, so that the reply is no 200 even if the problem cannot be written.
        response.setStatus(HttpStatus.INTERNAL_SERVER_ERROR.value());
        resolver.resolveException(
                request, response, null, cause instanceof Exception e ? e : new ServletException(cause));
    }

    /** Answers an asynchronous request, and completes it. */
    void complete(AsyncContext async, Throwable failure) {
        try {
            write((HttpServletRequest) async.getRequest(), (HttpServletResponse) async.getResponse(), failure);
        } finally {
            async.complete();
        }
    }
}
