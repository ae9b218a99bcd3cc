package dev.firn.api.http;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.OpenTables;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.springframework.stereotype.Component;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;

/**
 * Lists the catalog's tables for a reply. Only a few listings run at once, and a large one is charged to the memory
 * budget until its reply is written.
 */
@Component
final class TableListing {
    // The heap that one listed name takes: NAME_BYTES for its objects and list entries, plus COPIES of its characters.
    private static final int NAME_BYTES = 160;
    private static final int COPIES = 2;
    private static final int WAIT_SECONDS = 10;

    private final Semaphore listings = new Semaphore(4, true);
    private final OpenTables tables;
    private final MemoryBudget budget;

    TableListing(OpenTables tables, MemoryBudget budget) {
        this.tables = tables;
        this.budget = budget;
    }

    /** All tables, sorted. Call it on a request's thread. */
    List<TableName> list() {
        awaitTurn();
        try {
            List<TableName> names = tables.list();
            long bytes = names.stream()
                    .mapToLong(name -> NAME_BYTES
                            + (long) COPIES
                                    * (name.namespace().length() + name.table().length()))
                    .sum();
            // A small list is not charged, so that an operator can list the tables even while the buffer is full.
            if (bytes > RequestAdmission.REQUEST_BYTES) {
                Reservation memory = budget.reserve();
                memory.grow(Math.min(bytes, OfBudget.TABLE_LISTING.of(budget)));
                RequestContextHolder.currentRequestAttributes()
                        .registerDestructionCallback(
                                TableListing.class.getName(), memory::close, RequestAttributes.SCOPE_REQUEST);
            }
            return names;
        } finally {
            listings.release();
        }
    }

    private void awaitTurn() {
        try {
            if (listings.tryAcquire(WAIT_SECONDS, TimeUnit.SECONDS)) {
                return;
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        throw ProblemHandler.busy("Cannot list the tables while other listings are running");
    }
}
