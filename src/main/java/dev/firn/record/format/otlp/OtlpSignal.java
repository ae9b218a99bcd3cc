package dev.firn.record.format.otlp;

import com.google.protobuf.Descriptors.Descriptor;
import dev.firn.model.table.TableName;
import dev.firn.record.format.InputFormat;
import io.opentelemetry.proto.logs.v1.LogsData;
import io.opentelemetry.proto.metrics.v1.MetricsData;
import io.opentelemetry.proto.trace.v1.TracesData;

/** The kinds of telemetry that OTLP carries. */
public enum OtlpSignal {
    LOGS("logs", "logs", "log record", "rejectedLogRecords", InputFormat.OTLP_LOGS),
    TRACES("traces", "spans", "span", "rejectedSpans", InputFormat.OTLP_TRACES),
    METRICS("metrics", "metrics", "data point", "rejectedDataPoints", InputFormat.OTLP_METRICS);

    private final String pathName;
    private final String tableName;
    private final String recordName;
    private final String rejectedField;
    private final InputFormat format;

    OtlpSignal(String pathName, String tableName, String recordName, String rejectedField, InputFormat format) {
        this.pathName = pathName;
        this.tableName = tableName;
        this.recordName = recordName;
        this.rejectedField = rejectedField;
        this.format = format;
    }

    /** The route to which an exporter sends this signal, if its endpoint is {@code /v1/otlp/{namespace}}. */
    public String route() {
        return "/v1/otlp/{namespace}/v1/" + pathName;
    }

    /** The table that this signal has in a namespace. */
    public TableName tableIn(String namespace) {
        return TableName.parse(namespace + "." + tableName);
    }

    /** What one row is called in messages. */
    public String recordName() {
        return recordName;
    }

    public InputFormat format() {
        return format;
    }

    /** The JSON name of a reply's count of records that were not stored. */
    String rejectedField() {
        return rejectedField;
    }

    /** A message type with the same fields as the signal's export request. */
    Descriptor request() {
        return switch (this) {
            case LOGS -> LogsData.getDescriptor();
            case TRACES -> TracesData.getDescriptor();
            case METRICS -> MetricsData.getDescriptor();
        };
    }

    String requestName() {
        return switch (this) {
            case LOGS -> "ExportLogsServiceRequest";
            case TRACES -> "ExportTraceServiceRequest";
            case METRICS -> "ExportMetricsServiceRequest";
        };
    }
}
