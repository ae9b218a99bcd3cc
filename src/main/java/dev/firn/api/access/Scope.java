package dev.firn.api.access;

import java.util.Locale;

/** What a caller may do to a table. No scope implies another. */
public enum Scope {
    /** Append records. */
    WRITE,
    /** Read rows and metadata, through the API or the REST catalog. */
    READ,
    /** Everything else: declare, drop, replay, maintain, verify, reset offsets, and write through the REST catalog. */
    ADMIN,
    /** Scrape the metrics. They name all tables, so this counts only on the tables {@code *}. */
    METRICS;

    /** The scope as settings and messages spell it. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
