package dev.firn.storage.manifest;

/**
 * One block of an Avro container.
 *
 * @param encodedBytes its entries before compression
 * @param storedBytes its entries after compression, without the block's counts and sync marker
 */
public record Block(long entries, long encodedBytes, long storedBytes) {}
