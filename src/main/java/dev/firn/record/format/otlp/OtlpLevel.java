package dev.firn.record.format.otlp;

import com.google.protobuf.Message;
import io.opentelemetry.proto.logs.v1.LogRecord;
import io.opentelemetry.proto.logs.v1.LogsData;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import io.opentelemetry.proto.metrics.v1.ExponentialHistogram;
import io.opentelemetry.proto.metrics.v1.ExponentialHistogramDataPoint;
import io.opentelemetry.proto.metrics.v1.Gauge;
import io.opentelemetry.proto.metrics.v1.Histogram;
import io.opentelemetry.proto.metrics.v1.HistogramDataPoint;
import io.opentelemetry.proto.metrics.v1.Metric;
import io.opentelemetry.proto.metrics.v1.NumberDataPoint;
import io.opentelemetry.proto.metrics.v1.Sum;
import io.opentelemetry.proto.metrics.v1.Summary;
import io.opentelemetry.proto.metrics.v1.SummaryDataPoint;
import io.opentelemetry.proto.trace.v1.Span;
import java.util.Map;

/**
 * One of the messages on the way from a request down to a record.
 *
 * @param type the generated class that parses the message once its members are left out
 * @param members the levels below, by the number of the field that holds them. A record has none, and a metric has
 *     one for each member of its oneof
 */
record OtlpLevel(Message type, Map<Integer, OtlpLevel> members) {
    private static final OtlpLevel LOGS = request(leaf(LogRecord.getDefaultInstance()));
    private static final OtlpLevel TRACES = request(leaf(Span.getDefaultInstance()));
    private static final OtlpLevel METRICS = request(new OtlpLevel(
            Metric.getDefaultInstance(),
            Map.of(
                    Metric.GAUGE_FIELD_NUMBER, data(Gauge.getDefaultInstance(), NumberDataPoint.getDefaultInstance()),
                    Metric.SUM_FIELD_NUMBER, data(Sum.getDefaultInstance(), NumberDataPoint.getDefaultInstance()),
                    Metric.HISTOGRAM_FIELD_NUMBER,
                            data(Histogram.getDefaultInstance(), HistogramDataPoint.getDefaultInstance()),
                    Metric.EXPONENTIAL_HISTOGRAM_FIELD_NUMBER,
                            data(
                                    ExponentialHistogram.getDefaultInstance(),
                                    ExponentialHistogramDataPoint.getDefaultInstance()),
                    Metric.SUMMARY_FIELD_NUMBER,
                            data(Summary.getDefaultInstance(), SummaryDataPoint.getDefaultInstance()))));

    static OtlpLevel requestOf(OtlpSignal signal) {
        return switch (signal) {
            case LOGS -> LOGS;
            case TRACES -> TRACES;
            case METRICS -> METRICS;
        };
    }

    /** Without their members, the three outer messages are the same for every signal. So those of logs stand for all. */
    private static OtlpLevel request(OtlpLevel inScope) {
        OtlpLevel scope =
                new OtlpLevel(ScopeLogs.getDefaultInstance(), Map.of(ScopeLogs.LOG_RECORDS_FIELD_NUMBER, inScope));
        OtlpLevel resource =
                new OtlpLevel(ResourceLogs.getDefaultInstance(), Map.of(ResourceLogs.SCOPE_LOGS_FIELD_NUMBER, scope));
        return new OtlpLevel(LogsData.getDefaultInstance(), Map.of(LogsData.RESOURCE_LOGS_FIELD_NUMBER, resource));
    }

    /** Every kind of metric has its data points in the same field as a gauge. */
    private static OtlpLevel data(Message type, Message point) {
        return new OtlpLevel(type, Map.of(Gauge.DATA_POINTS_FIELD_NUMBER, leaf(point)));
    }

    private static OtlpLevel leaf(Message type) {
        return new OtlpLevel(type, Map.of());
    }
}
