package dev.firn.runtime.memory;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;

/** Memory that several reservations use together, and for which the budget pays once until the last of them is closed. */
final class SharedCharges {
    private record Charge(int holders, long bytes) {}

    private final Map<String, Charge> charges = new ConcurrentHashMap<>();

    /**
     * Adds a holder, and raises the charge to this size if it is smaller.
     *
     * @param take is given the bytes that the charge grows by. If it throws, nothing has changed
     */
    void hold(String name, long bytes, LongConsumer take) {
        charges.compute(name, (key, held) -> {
            Charge before = held == null ? new Charge(0, 0) : held;
            if (bytes > before.bytes()) {
                take.accept(bytes - before.bytes());
            }
            return new Charge(before.holders() + 1, Math.max(bytes, before.bytes()));
        });
    }

    /** Removes a holder. If that was the last, {@code giveBack} is given the charge's size. */
    void release(String name, LongConsumer giveBack) {
        charges.computeIfPresent(name, (key, held) -> {
            if (held.holders() > 1) {
                return new Charge(held.holders() - 1, held.bytes());
            }
            giveBack.accept(held.bytes());
            return null;
        });
    }
}
