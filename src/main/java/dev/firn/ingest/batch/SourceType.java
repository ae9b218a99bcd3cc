package dev.firn.ingest.batch;

import java.util.Locale;

/** Where a batch came from. */
public enum SourceType {
    HTTP,
    KAFKA,
    AMQP,
    /** The table's own dead letters. */
    REPLAY;

    /** The {@code source} label of metrics. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
