package dev.firn.runtime.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class ReservationTest {
    private final MemoryBudget budget = new MemoryBudget(100_000);
    private final Reservation first = budget.reserve();
    private final Reservation second = budget.share().reserve();

    @Test
    void sharedMemoryIsPaidForOnceUntilItsLastHolderCloses() {
        first.holdShared("a", 1000);
        second.holdShared("a", 3000);
        first.holdShared("a", 2000);
        assertThat(budget.usedBytes()).isEqualTo(3000);

        second.close();
        second.close();
        assertThat(budget.usedBytes()).isEqualTo(3000);

        first.close();
        assertThat(budget.usedBytes()).isZero();
    }

    @Test
    void sharedMemoryThatDoesNotFitIsNotHeld() {
        first.holdShared("a", 60_000);

        assertThatThrownBy(() -> second.holdShared("b", 60_000)).isInstanceOf(BudgetFullException.class);
        assertThatThrownBy(() -> first.grow(60_000)).isInstanceOf(TooLargeException.class);
        first.close();
        assertThat(budget.usedBytes()).isZero();
    }

    @Test
    void vectorPaysForItsOldAndItsNewArrayWhileItGrows() {
        LongVector vector = (LongVector) ColumnVector.of(Types.LongType.get(), first);
        vector.add(0, 1);
        vector.expect(6144);
        long once = first.bytes();

        assertThatThrownBy(() -> vector.expect(9000)).isInstanceOf(TooLargeException.class);
        assertThat(first.bytes()).isEqualTo(once).isBetween(49_152L, 49_352L);
    }
}
