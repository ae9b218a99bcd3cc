package dev.firn.record.format;

import org.jspecify.annotations.Nullable;

/**
 * A record that cannot be stored exactly.
 *
 * @param message the index of the message that held it
 * @param record its place in that message, counted from 1
 * @param field the path of the field at fault, if one is
 * @param reason names the field, the value and what to do
 * @param raw the record's own bytes, in a form that decodes to this one record again
 */
public record BadRecord(int message, int record, @Nullable String field, String reason, Payload raw) {}
