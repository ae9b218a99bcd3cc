package dev.firn.source;

/** A metric that only some sources have. Where several readers of one topic set it, it shows the highest value. */
public enum RouteGauge {
    LAG_BYTES("firn.source.lag.bytes", "Bytes of the source's log that the table has yet to take in"),
    LAG_SECONDS("firn.source.lag.seconds", "The age of the oldest change that the table lacks"),
    HELD_LOG_BYTES("firn.source.held.log.bytes", "Bytes of log that the source keeps for the route"),
    COPYING("firn.route.copying", "1 while the route copies its source table"),
    LOADED_BYTES("firn.source.loaded.bytes", "Bytes that a copy or a load of files has read"),
    TOTAL_BYTES("firn.source.total.bytes", "Bytes that a copy or a load of files has to read in all"),
    LOADED_FILES("firn.source.loaded.files", "Files at the route's location that are loaded"),
    TOTAL_FILES("firn.source.total.files", "Files at the route's location"),
    FAILED_FILES("firn.source.failed.files", "Files at the route's location that cannot be loaded");

    final String meterName;
    final String description;

    RouteGauge(String meterName, String description) {
        this.meterName = meterName;
        this.description = description;
    }
}
