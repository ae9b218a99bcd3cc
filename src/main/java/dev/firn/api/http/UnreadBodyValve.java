package dev.firn.api.http;

import dev.firn.runtime.memory.Limits;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import org.apache.catalina.connector.InputBuffer;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.apache.coyote.ActionCode;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.stereotype.Component;

/**
 * Discards the rest of a body whose request is answered already, as after a 401 or a 413. Tomcat would do that itself,
 * but on a thread that it holds for as long as the client takes.
 */
@Component
final class UnreadBodyValve extends ValveBase implements WebServerFactoryCustomizer<TomcatServletWebServerFactory> {
    // How many bodies may be discarded at once. Each such request holds RequestAdmission.REQUEST_BYTES of heap. Beyond
    // this number, the connection is closed after the reply instead.
    private static final int MAX_DISCARDING = 128;

    private static final String HAS_ARRIVED = UnreadBodyValve.class.getName() + ".hasArrived";

    private final Semaphore discarding = new Semaphore(MAX_DISCARDING);
    private final Duration uploadTime;

    UnreadBodyValve(Limits limits) {
        super(true);
        this.uploadTime = limits.uploadTime();
    }

    /** Whether all of the body can be read without waiting. */
    static boolean hasArrived(ServletRequest request) throws IOException {
        return Boolean.TRUE.equals(request.getAttribute(HAS_ARRIVED))
                || request.getInputStream().isFinished();
    }

    @Override
    public void customize(TomcatServletWebServerFactory factory) {
        factory.addEngineValves(this);
        factory.setProtocol(NonReentrantHttpProtocol.class.getName());
    }

    @Override
    public void invoke(Request request, Response response) throws IOException, ServletException {
        if (response.isCommitted() && !request.isAsyncDispatching()) {
            // The connection failed after the reply was sent. Stop here, or Tomcat would append its error page to that
            // reply.
            return;
        }
        if (request.getCoyoteRequest().getContentLengthLong() > 0 && !request.isAsyncDispatching()) {
            // The servlet API says only whether any byte is there.
            request.getCoyoteRequest().action(ActionCode.AVAILABLE, false);
            request.setAttribute(
                    HAS_ARRIVED, request.getCoyoteRequest().getAvailable() >= request.getContentLengthLong());
        }
        getNext().invoke(request, response);
        if (request.getAsyncContextInternal() != null || request.isFinished() || hasArrived(request)) {
            return;
        }
        response.finishResponse();
        if (request.getContext() != null && discarding.tryAcquire()) {
            discard(request);
        } else {
            closeConnection(request);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both kinds of outcome complete the request.
    private void discard(Request request) throws IOException {
        try {
            AsyncContext async = request.startAsync();
            // Finishing the response has closed the request's input stream, so read from Tomcat's underlying request
            // instead.
            InputBuffer ignored = new InputBuffer(request.getCoyoteRequest());
            BodyListener.discard(async, () -> request.getCoyoteRequest().doRead(ignored), uploadTime)
                    .whenComplete((ended, failure) -> {
                        discarding.release();
                        if (failure != null) {
                            closeConnection(request);
                        }
                        async.complete();
                    });
        } catch (IOException | RuntimeException e) {
            discarding.release();
            throw e;
        }
    }

    private static void closeConnection(Request request) {
        request.getCoyoteRequest().action(ActionCode.DISABLE_SWALLOW_INPUT, null);
    }
}
