package dev.firn.http;

import dev.firn.memory.MemoryBudget;
import dev.firn.memory.Reservation;
import java.util.concurrent.Semaphore;
import org.apache.coyote.AbstractProtocol;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.stereotype.Component;

/**
 * Bounds what Tomcat holds for connections and for requests that wait without a thread. Thousands of those take far more
 * than their records do. The sizes are from heap histograms with 2,000 connections.
 */
@Component
final class RequestAdmission implements WebServerFactoryCustomizer<TomcatServletWebServerFactory> {
    static final int REQUEST_BYTES = 90 << 10;

    private static final int CONNECTION_BYTES = 18 << 10;
    private static final double REQUESTS_SHARE = 0.25;
    private static final double CONNECTIONS_SHARE = 0.15;

    private final MemoryBudget budget;
    private final int freeRequests;
    private final int maxConnections;
    private final Semaphore free;

    @Autowired
    RequestAdmission(MemoryBudget budget) {
        this(budget, Runtime.getRuntime().maxMemory());
    }

    RequestAdmission(MemoryBudget budget, long heapBytes) {
        this.budget = budget;
        this.freeRequests = (int) (heapBytes * REQUESTS_SHARE / REQUEST_BYTES);
        this.maxConnections = (int) (heapBytes * CONNECTIONS_SHARE / CONNECTION_BYTES);
        this.free = new Semaphore(freeRequests);
    }

    @Override
    public void customize(TomcatServletWebServerFactory factory) {
        factory.addConnectorCustomizers(connector -> {
            if (connector.getProtocolHandler() instanceof AbstractProtocol<?> protocol) {
                // A waiting request keeps its processor, and a new one costs more than the request.
                protocol.setProcessorCache(freeRequests);
                protocol.setMaxConnections(Math.min(protocol.getMaxConnections(), maxConnections));
            }
        });
    }

    /**
     * Makes room for one request, which the budget pays for once the requests' own share is taken.
     *
     * @return gives the room back
     * @throws dev.firn.memory.BudgetFullException if there is none
     */
    Runnable admit() {
        if (free.tryAcquire()) {
            return free::release;
        }
        Reservation memory = budget.reserve();
        memory.grow(REQUEST_BYTES);
        return memory::close;
    }
}
