package dev.firn.table.journal;

/**
 * Entries of one table that are committed together. Once sealed, the list never changes, so all replicas agree on it.
 *
 * @param ids the entries' ids, in ascending order
 */
@SuppressWarnings("ArrayRecordComponent") // Nothing compares rounds or changes the array.
public record Round(String tableUuid, long number, long[] ids) {}
