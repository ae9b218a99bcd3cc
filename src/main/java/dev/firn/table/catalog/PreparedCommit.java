package dev.firn.table.catalog;

import org.apache.iceberg.TableMetadata;

/** One compare-and-swap of a table's pointer. It may be applied many times, and lands at most once. */
public interface PreparedCommit {
    /**
     * Sends the swap, once unless it {@link #mayBeSentTwice}. It is durable in the catalog when this returns.
     *
     * @throws org.apache.iceberg.exceptions.CommitFailedException if this call lost to another writer and had no effect
     * @throws org.apache.iceberg.exceptions.CommitStateUnknownException if this call may have landed, or may yet
     * @throws RuntimeException of any other kind if this call was refused and had no effect
     */
    void apply();

    /**
     * Whether the catalog's client may repeat the swap within one {@link #apply}. A conflict or a refusal may then be
     * the answer to the second copy, after the first has landed.
     */
    default boolean mayBeSentTwice() {
        return false;
    }

    /** Whether the catalog would still accept this swap, given the table as it is now. */
    boolean canStillLand(TableMetadata current);
}
