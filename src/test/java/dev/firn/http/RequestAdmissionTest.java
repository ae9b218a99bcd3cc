package dev.firn.http;

import static dev.firn.http.RequestAdmission.REQUEST_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.memory.BudgetFullException;
import dev.firn.memory.MemoryBudget;
import org.junit.jupiter.api.Test;

class RequestAdmissionTest {
    @Test
    void requestsPastTheirShareOfTheHeapArePaidForByTheBudget() {
        MemoryBudget budget = new MemoryBudget(REQUEST_BYTES);
        RequestAdmission memory = new RequestAdmission(budget, 4L * REQUEST_BYTES);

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
