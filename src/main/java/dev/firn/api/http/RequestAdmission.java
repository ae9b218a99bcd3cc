package dev.firn.api.http;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.runtime.memory.Reservation;
import java.util.concurrent.Semaphore;
import org.apache.coyote.AbstractProtocol;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.stereotype.Component;
import org.springframework.web.ErrorResponseException;

/**
 * Bounds what Tomcat holds for connections and for requests that wait without a thread. Thousands of those take far more
 * than their records do. The sizes are from heap histograms with 2,000 connections.
 */
@Component
final class RequestAdmission implements WebServerFactoryCustomizer<TomcatServletWebServerFactory> {
    static final int REQUEST_BYTES = 90 << 10;

    private static final int CONNECTION_BYTES = 18 << 10;

    /** One request's room. */
    final class Ticket implements AutoCloseable {
        private final Runnable leave;
        private boolean uploading;

        private Ticket(Runnable leave, boolean uploading) {
            this.leave = leave;
            this.uploading = uploading;
        }

        synchronized void bodyArrived() {
            if (uploading) {
                uploading = false;
                uploads.release();
            }
        }

        @Override
        public void close() {
            bodyArrived();
            leave.run();
        }
    }

    private final MemoryBudget budget;
    private final int freeRequests;
    private final int maxConnections;
    private final Semaphore free;
    // Clients decide how long these stay, so they must leave most of the budget to other requests and to queues.
    private final Semaphore uploads;

    @Autowired
    RequestAdmission(MemoryBudget budget) {
        this(budget, MemoryPlan.heapBytes());
    }

    RequestAdmission(MemoryBudget budget, long heapBytes) {
        this.budget = budget;
        this.freeRequests = (int) (OfHeap.WAITING_REQUESTS.of(heapBytes) / REQUEST_BYTES);
        this.maxConnections = (int) (OfHeap.CONNECTIONS.of(heapBytes) / CONNECTION_BYTES);
        this.free = new Semaphore(freeRequests);
        this.uploads = new Semaphore(freeRequests + (int) (OfBudget.UPLOADS.of(budget) / REQUEST_BYTES));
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
     * @param bodyArrived whether all of its body can be read without waiting
     * @throws dev.firn.runtime.memory.BudgetFullException if there is none
     * @throws ErrorResponseException if too many bodies are arriving
     */
    Ticket admit(boolean bodyArrived) {
        Runnable leave = takeRoom();
        if (!bodyArrived && !uploads.tryAcquire()) {
            leave.run();
            throw tooManyUploads();
        }
        return new Ticket(leave, !bodyArrived);
    }

    static ErrorResponseException tooManyUploads() {
        return ProblemHandler.busy("Cannot read the body while so many others are arriving");
    }

    private Runnable takeRoom() {
        if (free.tryAcquire()) {
            return free::release;
        }
        Reservation memory = budget.reserve();
        memory.grow(REQUEST_BYTES);
        return memory::close;
    }
}
