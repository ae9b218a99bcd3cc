package dev.firn.runtime.memory;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PoolTest {
    private static final long CAPACITY = Runtime.getRuntime().maxMemory() / 4;

    // Each buffer is as large as it says.
    private final Pool<Long> pool = new Pool<>(MemoryPlan.heapBytes() / 4, size -> size);

    @Test
    void bufferGoesToOneUserWhoseBoundsItFits() {
        pool.give(100L);

        assertThat(take(101, 200)).isZero();
        assertThat(take(1, 99)).isZero();
        assertThat(take(100, 100)).isEqualTo(100);
        assertThat(take(100, 100)).isZero();
    }

    @Test
    void oldestBuffersMakeRoomButNotForOneThatCannotFit() {
        long third = CAPACITY / 3;
        pool.give(third);
        pool.give(third + 1);
        pool.give(third + 2);
        pool.give(CAPACITY + 1);

        assertThat(take(1, Long.MAX_VALUE)).isEqualTo(third + 2);
        assertThat(take(1, Long.MAX_VALUE)).isEqualTo(third + 1);
        assertThat(take(1, Long.MAX_VALUE)).isZero();
    }

    private long take(long least, long most) {
        return pool.take(least, most, () -> 0L);
    }
}
