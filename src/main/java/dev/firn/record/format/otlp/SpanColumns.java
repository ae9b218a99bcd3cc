package dev.firn.record.format.otlp;

import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import io.opentelemetry.proto.trace.v1.Span;
import java.util.List;

/** The row of a span. */
final class SpanColumns {
    private static final List<String> KINDS = List.of("", "internal", "server", "client", "producer", "consumer");
    private static final List<String> STATUS_CODES = List.of("unset", "ok", "error");

    private SpanColumns() {}

    static void add(ResourceLogs resource, ScopeLogs scope, Span span, OtlpRow row) {
        row.id(OtlpColumn.TRACE_ID, span.getTraceId());
        row.id(OtlpColumn.SPAN_ID, span.getSpanId());
        row.id(OtlpColumn.PARENT_SPAN_ID, span.getParentSpanId());
        row.text(OtlpColumn.NAME, span.getName());
        row.label(OtlpColumn.KIND, span.getKindValue(), KINDS);
        long start = span.getStartTimeUnixNano();
        long end = span.getEndTimeUnixNano();
        row.time(OtlpColumn.START_TIME, start);
        row.time(OtlpColumn.END_TIME, end);
        if (start > 0 && end > 0) {
            row.integer(OtlpColumn.DURATION_NANOS, end - start);
        } else {
            row.absent(OtlpColumn.DURATION_NANOS);
        }
        row.label(OtlpColumn.STATUS_CODE, span.getStatus().getCodeValue(), STATUS_CODES);
        row.text(OtlpColumn.STATUS_MESSAGE, span.getStatus().getMessage());
        row.structs(OtlpColumn.EVENTS, span.getEventsList(), event -> addEvent(event, row));
        row.structs(OtlpColumn.LINKS, span.getLinksList(), link -> addLink(link, row));
        row.origin(resource, scope, span.getAttributesList());
        row.textIfSet(OtlpColumn.TRACE_STATE, span.getTraceState());
        row.unsignedIfSet(OtlpColumn.FLAGS, span.getFlags());
        row.unsignedIfSet(OtlpColumn.DROPPED_EVENTS, span.getDroppedEventsCount());
        row.unsignedIfSet(OtlpColumn.DROPPED_LINKS, span.getDroppedLinksCount());
        row.originIfSet(resource, scope, span.getDroppedAttributesCount());
    }

    private static void addEvent(Span.Event event, OtlpRow row) {
        row.time(OtlpColumn.TIME, event.getTimeUnixNano());
        row.text(OtlpColumn.NAME, event.getName());
        row.attributes(OtlpColumn.ATTRIBUTES, event.getAttributesList());
        row.unsignedIfSet(OtlpColumn.DROPPED_ATTRIBUTES, event.getDroppedAttributesCount());
    }

    private static void addLink(Span.Link link, OtlpRow row) {
        row.id(OtlpColumn.TRACE_ID, link.getTraceId());
        row.id(OtlpColumn.SPAN_ID, link.getSpanId());
        row.textIfSet(OtlpColumn.TRACE_STATE, link.getTraceState());
        row.unsignedIfSet(OtlpColumn.FLAGS, link.getFlags());
        row.attributes(OtlpColumn.ATTRIBUTES, link.getAttributesList());
        row.unsignedIfSet(OtlpColumn.DROPPED_ATTRIBUTES, link.getDroppedAttributesCount());
    }
}
