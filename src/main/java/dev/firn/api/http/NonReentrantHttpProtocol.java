package dev.firn.api.http;

import org.apache.coyote.Processor;
import org.apache.coyote.http11.Http11NioProtocol;
import org.apache.coyote.http11.Http11Processor;

/**
 * Tomcat's HTTP/1.1, with two faults mended. When a read listener reaches the end of a chunked body, Tomcat 11.0.27
 * processes the socket again from within that read. A second processor then takes whatever follows for a new request, and
 * may close the connection before the reply. A server's thread runs pending dispatches anyway once the listener returns.
 *
 * <p>No other thread runs them either. One that has just written a reply could take those of the processor's next request,
 * on another connection. So a read listener must be set on the thread that Tomcat gave the request.
 */
public final class NonReentrantHttpProtocol extends Http11NioProtocol {
    public NonReentrantHttpProtocol() {
        super(new ScheduledEndpoint());
    }

    @Override
    protected Processor createProcessor() {
        return new Http11Processor(this, getAdapter()) {
            @Override
            protected void executeDispatches() {}
        };
    }
}
