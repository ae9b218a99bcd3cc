package dev.firn.record.decode;

/**
 * Where a record was sent.
 *
 * @param message the index of the message that held it
 * @param record its place in that message, counted from 1
 */
public record RecordPlace(int message, int record) {}
