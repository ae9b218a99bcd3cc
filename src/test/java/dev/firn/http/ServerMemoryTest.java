package dev.firn.http;

import static dev.firn.http.ServerMemory.REQUEST_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.batch.BudgetFullException;
import dev.firn.batch.MemoryBudget;
import org.junit.jupiter.api.Test;

class ServerMemoryTest {
    @Test
    void requestsPastTheirShareOfTheHeapArePaidForByTheBudget() {
        MemoryBudget budget = new MemoryBudget(REQUEST_BYTES);
        ServerMemory memory = new ServerMemory(budget, 4L * REQUEST_BYTES);

        Runnable free = memory.admit();
        assertThat(budget.usedBytes()).isZero();
        Runnable paid = memory.admit();
        assertThatThrownBy(memory::admit).isInstanceOf(BudgetFullException.class);

        free.run();
        paid.run();
        memory.admit();
        assertThat(budget.usedBytes()).isZero();
    }
}
