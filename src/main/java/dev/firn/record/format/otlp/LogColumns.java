package dev.firn.record.format.otlp;

import io.opentelemetry.proto.logs.v1.LogRecord;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;

/** The row of a log record. */
final class LogColumns {
    private LogColumns() {}

    static void add(ResourceLogs resource, ScopeLogs scope, LogRecord log, OtlpRow row) {
        row.time(OtlpColumn.TIME, log.getTimeUnixNano() != 0 ? log.getTimeUnixNano() : log.getObservedTimeUnixNano());
        row.time(OtlpColumn.OBSERVED_TIME, log.getObservedTimeUnixNano());
        row.text(OtlpColumn.SEVERITY_TEXT, log.getSeverityText());
        if (log.getSeverityNumberValue() == 0) {
            row.absent(OtlpColumn.SEVERITY_NUMBER);
        } else {
            row.integer(OtlpColumn.SEVERITY_NUMBER, log.getSeverityNumberValue());
        }
        row.value(OtlpColumn.BODY, log.getBody());
        row.id(OtlpColumn.TRACE_ID, log.getTraceId());
        row.id(OtlpColumn.SPAN_ID, log.getSpanId());
        row.origin(resource, scope, log.getAttributesList());
        row.textIfSet(OtlpColumn.EVENT_NAME, log.getEventName());
        row.unsignedIfSet(OtlpColumn.FLAGS, log.getFlags());
        row.originIfSet(resource, scope, log.getDroppedAttributesCount());
    }
}
