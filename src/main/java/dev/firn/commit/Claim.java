package dev.firn.commit;

import java.util.List;

/**
 * What must be true of a table for a batch to be appended to it.
 *
 * @param basis what the batch was decoded against
 * @param keys none of them may have a receipt
 * @param advances each must begin where the table stands
 */
public record Claim(Basis basis, List<Keyed> keys, List<Advance> advances) {
    /** A message that has a key, and how many of its records are rows and how many dead letters. */
    public record Keyed(Key key, int accepted, int rejected) {}
}
