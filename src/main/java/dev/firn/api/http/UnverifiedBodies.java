package dev.firn.api.http;

import dev.firn.api.access.WebhookDelivery;
import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import jakarta.servlet.AsyncContext;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.springframework.stereotype.Component;

/**
 * Receives the bodies of webhooks. Anyone can send one, so they have memory of their own until their signatures are
 * verified, and cannot fill the budget that other producers need.
 */
@Component
final class UnverifiedBodies {
    private final MemoryBudget budget = new MemoryBudget(OfHeap.UNVERIFIED_BODIES.bytes());
    private final BodyReader bodies;
    private final Duration uploadTime;

    UnverifiedBodies(BodyReader bodies, Limits limits) {
        this.bodies = bodies;
        this.uploadTime = limits.uploadTime();
    }

    /** Gives a body that is verified, and charged to this memory. It completes as {@link BodyListener#receive} does. */
    CompletableFuture<BodyBytes> receive(AsyncContext async, WebhookDelivery delivery, Reservation memory)
            throws IOException {
        Reservation unverified = budget.reserve();
        BodyBuffer buffer =
                new BodyBuffer(async.getRequest().getContentLengthLong(), this::checkSize, byte[]::new, unverified);
        return BodyListener.receive(async, buffer, uploadTime)
                .thenApply(body -> {
                    delivery.verify(body);
                    memory.grow(body.length());
                    return body;
                })
                .whenComplete((body, failure) -> unverified.close());
    }

    private void checkSize(long bytes) {
        bodies.checkSize(bytes);
        // A body is held twice while its chunks are joined.
        long maxBytes = budget.capacityBytes() / 2;
        if (bytes > maxBytes) {
            throw new TooLargeException(
                    "Cannot verify a webhook of more than %d bytes with this heap: give Firn a larger one"
                            .formatted(maxBytes));
        }
    }
}
