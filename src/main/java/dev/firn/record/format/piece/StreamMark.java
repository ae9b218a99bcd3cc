package dev.firn.record.format.piece;

/**
 * A place in a stream.
 *
 * @param line counted from 1. In a format without lines, this counts records
 * @param checksum the CRC-32C of all bytes before the place
 */
public record StreamMark(long offset, long line, int checksum) {}
