package dev.firn.faults;

import dev.firn.table.catalog.PreparedCommit;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.iceberg.exceptions.CommitFailedException;

/** Swaps that their writers have given up on, and that are still on their way to the catalog. */
final class LateSwaps {

    private record LateSwap(PreparedCommit swap, int dueStep) {}

    private final List<LateSwap> swaps = new ArrayList<>();
    private final Random random;
    private final List<String> trace;
    private int steps;

    LateSwaps(Random random, List<String> trace) {
        this.random = random;
        this.trace = trace;
    }

    /** The catalog gets a swap whose reply nobody hears. */
    static boolean arrive(PreparedCommit swap) {
        try {
            swap.apply();
            return true;
        } catch (CommitFailedException e) {
            return false;
        }
    }

    void delay(PreparedCommit swap) {
        swaps.add(new LateSwap(swap, steps + 1 + random.nextInt(8)));
    }

    /** Time passes: swaps that are due arrive. */
    void step() {
        steps++;
        List<LateSwap> due =
                swaps.stream().filter(late -> late.dueStep() <= steps).toList();
        swaps.removeAll(due);
        due.forEach(late -> trace.add("a late swap " + (arrive(late.swap()) ? "lands" : "loses")));
    }

    void arriveAll() {
        swaps.forEach(late -> arrive(late.swap()));
        swaps.clear();
    }
}
