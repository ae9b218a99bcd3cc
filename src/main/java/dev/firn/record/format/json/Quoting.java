package dev.firn.record.format.json;

/** Whether the reason for invalid JSON may show the character at which the parser stopped. */
public enum Quoting {
    CHARACTER,
    /** That character may be part of a value that must not be stored or shown. */
    NOTHING
}
