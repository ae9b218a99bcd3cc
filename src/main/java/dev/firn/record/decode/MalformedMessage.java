package dev.firn.record.decode;

/**
 * A message that cannot be split into records. It leaves no row, bad record or column.
 *
 * @param message its index
 * @param reason names the cause and what to do
 */
public record MalformedMessage(int message, String reason) {}
