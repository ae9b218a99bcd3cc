package dev.firn.runtime.memory;

/** The memory budget is taken by other batches. Nothing was stored, and the same batch may fit shortly. */
public final class BudgetFullException extends RuntimeException {
    public BudgetFullException() {
        super(
                "Cannot take more records now, as firn.limits.buffer is full: send the batch again shortly",
                null,
                false,
                false);
    }
}
