package dev.firn.api.http;

import static dev.firn.api.http.RequestAdmission.REQUEST_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import org.junit.jupiter.api.Test;

class RequestAdmissionTest {
    @Test
    void requestsPastTheirShareOfTheHeapArePaidForByTheBudget() {
        MemoryBudget budget = new MemoryBudget(REQUEST_BYTES);
        RequestAdmission memory = new RequestAdmission(budget, 4L * REQUEST_BYTES);

        RequestAdmission.Ticket free = memory.admit(true);
        assertThat(budget.usedBytes()).isZero();
        RequestAdmission.Ticket paid = memory.admit(true);
        assertThatThrownBy(() -> memory.admit(true)).isInstanceOf(BudgetFullException.class);

        free.close();
        paid.close();
        memory.admit(true);
        assertThat(budget.usedBytes()).isZero();
    }

    @Test
    void unverifiedUploadsLeaveRoomForOthers() {
        RequestAdmission memory = new RequestAdmission(new MemoryBudget(0), 8L * REQUEST_BYTES);
        RequestAdmission.Ticket first = memory.admitUnverified(false);

        assertThatThrownBy(() -> memory.admitUnverified(false)).hasMessageContaining("so many others are arriving");
        memory.admitUnverified(true).close();
        memory.admit(false);
        first.close();
        memory.admitUnverified(false);
    }

    @Test
    void bodiesThatAreStillArrivingLeaveThreeQuartersOfTheBudget() {
        MemoryBudget budget = new MemoryBudget(4L * REQUEST_BYTES);
        RequestAdmission memory = new RequestAdmission(budget, 4L * REQUEST_BYTES);
        RequestAdmission.Ticket first = memory.admit(false);
        memory.admit(false);

        assertThatThrownBy(() -> memory.admit(false)).hasMessageContaining("so many others are arriving");
        assertThat(budget.usedBytes()).isEqualTo(REQUEST_BYTES);
        memory.admit(true);
        first.bodyArrived();
        memory.admit(false);
        first.close();
        assertThatThrownBy(() -> memory.admit(false)).hasMessageContaining("so many others are arriving");
    }
}
