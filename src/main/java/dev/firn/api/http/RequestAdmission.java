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
 * Bounds the memory that Tomcat holds for connections and for requests that wait without a thread. With thousands of
 * requests, that is far more than their records take. The sizes below are from heap histograms with 2,000 connections.
 */
@Component
final class RequestAdmission implements WebServerFactoryCustomizer<TomcatServletWebServerFactory> {
    static final int REQUEST_BYTES = 90 << 10;

    private static final int CONNECTION_BYTES = 18 << 10;

    /** One admitted request's claim on memory. Closing it makes room for another request. */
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
    // Limits the requests whose bodies are still arriving. Clients decide how long those last, so they must leave most
    // of the memory budget to other requests and to queues.
    private final Semaphore uploads;
    // Limits those of them whose senders are not known yet, so that strangers cannot keep out callers with a token.
    private final Semaphore unverifiedUploads;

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
        this.unverifiedUploads = new Semaphore(freeRequests / 2);
    }

    @Override
    public void customize(TomcatServletWebServerFactory factory) {
        factory.addConnectorCustomizers(connector -> {
            if (connector.getProtocolHandler() instanceof AbstractProtocol<?> protocol) {
                // Each waiting request holds a Tomcat processor. Cache enough of them, as creating one costs more than
                // serving a request.
                protocol.setProcessorCache(freeRequests);
                protocol.setMaxConnections(Math.min(protocol.getMaxConnections(), maxConnections));
            }
        });
    }

    /**
     * Admits one request. Its memory comes from the heap's share for waiting requests, or from the memory budget once
     * that share is used up.
     *
     * @param bodyArrived whether all of its body can be read without waiting
     * @throws dev.firn.runtime.memory.BudgetFullException if neither has room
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

    /** The same for a request whose sender is known only once its body has arrived. */
    Ticket admitUnverified(boolean bodyArrived) {
        if (bodyArrived) {
            return admit(true);
        }
        if (!unverifiedUploads.tryAcquire()) {
            throw tooManyUploads();
        }
        try {
            Runnable leave = admit(false).leave;
            return new Ticket(
                    () -> {
                        leave.run();
                        unverifiedUploads.release();
                    },
                    true);
        } catch (RuntimeException e) {
            unverifiedUploads.release();
            throw e;
        }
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
