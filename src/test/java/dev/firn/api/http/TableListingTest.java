package dev.firn.api.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

class TableListingTest extends TwoReplicas {
    @Test
    void namesOfALargeCatalogAreChargedUntilTheReplyIsWritten() {
        TableCatalog large = new FaultyCatalog(store.store()) {
            @Override
            public List<TableName> list() {
                return IntStream.range(0, 5000)
                        .mapToObj(i -> new TableName("shop", "t" + i))
                        .toList();
            }
        };
        MemoryBudget budget = new MemoryBudget(2_000_000);
        ServletRequestAttributes request = new ServletRequestAttributes(new MockHttpServletRequest());
        RequestContextHolder.setRequestAttributes(request);
        try (Replica replica = new Replica(large);
                Reservation others = budget.reserve()) {
            TableListing listing = new TableListing(replica.tables, budget);

            assertThat(listing.list()).hasSize(5000);
            others.grow(500_000);
            assertThatThrownBy(listing::list).isInstanceOf(BudgetFullException.class);
            request.requestCompleted();
            assertThat(budget.usedBytes()).isEqualTo(500_000);
        } finally {
            RequestContextHolder.resetRequestAttributes();
        }
    }
}
