package dev.firn.record.format.otlp;

import com.google.protobuf.Message;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import io.opentelemetry.proto.metrics.v1.DataPointFlags;
import io.opentelemetry.proto.metrics.v1.Exemplar;
import io.opentelemetry.proto.metrics.v1.ExponentialHistogram;
import io.opentelemetry.proto.metrics.v1.ExponentialHistogramDataPoint;
import io.opentelemetry.proto.metrics.v1.Histogram;
import io.opentelemetry.proto.metrics.v1.HistogramDataPoint;
import io.opentelemetry.proto.metrics.v1.Metric;
import io.opentelemetry.proto.metrics.v1.NumberDataPoint;
import io.opentelemetry.proto.metrics.v1.Sum;
import io.opentelemetry.proto.metrics.v1.SummaryDataPoint;
import java.util.List;

/** The row of one data point of a metric. */
final class MetricColumns {
    private static final List<String> TEMPORALITIES = List.of("", "delta", "cumulative");

    private final ResourceLogs resource;
    private final ScopeLogs scope;
    private final Metric metric;
    private final OtlpRow row;

    MetricColumns(ResourceLogs resource, ScopeLogs scope, Metric metric, OtlpRow row) {
        this.resource = resource;
        this.scope = scope;
        this.metric = metric;
        this.row = row;
    }

    /** {@code data} is the gauge, sum, histogram or summary that holds the point. */
    void add(Message data, Message point) {
        if (point instanceof NumberDataPoint number) {
            addNumber(data, number);
        } else if (point instanceof HistogramDataPoint histogram) {
            addHistogram((Histogram) data, histogram);
        } else if (point instanceof ExponentialHistogramDataPoint exponential) {
            addExponential((ExponentialHistogram) data, exponential);
        } else {
            addSummary((SummaryDataPoint) point);
        }
        row.attributesIfSet(OtlpColumn.METADATA, metric.getMetadataList());
        row.originIfSet(resource, scope, 0);
    }

    private void addNumber(Message data, NumberDataPoint point) {
        boolean isRecorded = isRecorded(point.getFlags());
        addStart(data instanceof Sum ? "sum" : "gauge", point.getTimeUnixNano(), point.getStartTimeUnixNano());
        if (isRecorded && (point.hasAsDouble() || point.hasAsInt())) {
            row.real(OtlpColumn.VALUE, point.hasAsInt() ? (double) point.getAsInt() : point.getAsDouble());
        } else {
            row.absent(OtlpColumn.VALUE);
        }
        addOrigin(point.getAttributesList(), point.getFlags());
        if (isRecorded && point.hasAsInt()) {
            // A double rounds an integer above 2^53.
            row.integer(OtlpColumn.INT_VALUE, point.getAsInt());
        }
        if (data instanceof Sum sum) {
            row.label(OtlpColumn.TEMPORALITY, sum.getAggregationTemporalityValue(), TEMPORALITIES);
            row.bool(OtlpColumn.MONOTONIC, sum.getIsMonotonic());
        }
        addExemplars(point.getExemplarsList());
    }

    private void addHistogram(Histogram data, HistogramDataPoint point) {
        addStart("histogram", point.getTimeUnixNano(), point.getStartTimeUnixNano());
        row.absent(OtlpColumn.VALUE);
        addOrigin(point.getAttributesList(), point.getFlags());
        row.label(OtlpColumn.TEMPORALITY, data.getAggregationTemporalityValue(), TEMPORALITIES);
        if (isRecorded(point.getFlags())) {
            row.count(OtlpColumn.COUNT, point.getCount());
            addOptional(OtlpColumn.SUM, point.hasSum(), point.getSum());
            addOptional(OtlpColumn.MIN, point.hasMin(), point.getMin());
            addOptional(OtlpColumn.MAX, point.hasMax(), point.getMax());
            row.counts(OtlpColumn.BUCKET_COUNTS, point.getBucketCountsList());
            row.reals(OtlpColumn.EXPLICIT_BOUNDS, point.getExplicitBoundsList());
        }
        addExemplars(point.getExemplarsList());
    }

    private void addExponential(ExponentialHistogram data, ExponentialHistogramDataPoint point) {
        addStart("exponential_histogram", point.getTimeUnixNano(), point.getStartTimeUnixNano());
        row.absent(OtlpColumn.VALUE);
        addOrigin(point.getAttributesList(), point.getFlags());
        row.label(OtlpColumn.TEMPORALITY, data.getAggregationTemporalityValue(), TEMPORALITIES);
        if (isRecorded(point.getFlags())) {
            row.count(OtlpColumn.COUNT, point.getCount());
            addOptional(OtlpColumn.SUM, point.hasSum(), point.getSum());
            addOptional(OtlpColumn.MIN, point.hasMin(), point.getMin());
            addOptional(OtlpColumn.MAX, point.hasMax(), point.getMax());
            row.integer(OtlpColumn.SCALE, point.getScale());
            row.count(OtlpColumn.ZERO_COUNT, point.getZeroCount());
            row.real(OtlpColumn.ZERO_THRESHOLD, point.getZeroThreshold());
            row.integer(OtlpColumn.POSITIVE_OFFSET, point.getPositive().getOffset());
            row.counts(OtlpColumn.POSITIVE_BUCKET_COUNTS, point.getPositive().getBucketCountsList());
            row.integer(OtlpColumn.NEGATIVE_OFFSET, point.getNegative().getOffset());
            row.counts(OtlpColumn.NEGATIVE_BUCKET_COUNTS, point.getNegative().getBucketCountsList());
        }
        addExemplars(point.getExemplarsList());
    }

    private void addSummary(SummaryDataPoint point) {
        addStart("summary", point.getTimeUnixNano(), point.getStartTimeUnixNano());
        row.absent(OtlpColumn.VALUE);
        addOrigin(point.getAttributesList(), point.getFlags());
        if (isRecorded(point.getFlags())) {
            row.count(OtlpColumn.COUNT, point.getCount());
            row.real(OtlpColumn.SUM, point.getSum());
            row.structs(OtlpColumn.QUANTILES, point.getQuantileValuesList(), quantile -> {
                row.real(OtlpColumn.QUANTILE, quantile.getQuantile());
                row.real(OtlpColumn.VALUE, quantile.getValue());
            });
        }
    }

    private void addStart(String type, long nanos, long startNanos) {
        row.time(OtlpColumn.TIME, nanos);
        row.time(OtlpColumn.START_TIME, startNanos);
        row.text(OtlpColumn.NAME, metric.getName());
        row.text(OtlpColumn.TYPE, type);
        row.text(OtlpColumn.UNIT, metric.getUnit());
        row.text(OtlpColumn.DESCRIPTION, metric.getDescription());
    }

    private void addOrigin(List<KeyValue> attributes, int flags) {
        row.origin(resource, scope, attributes);
        row.unsignedIfSet(OtlpColumn.FLAGS, flags);
    }

    private void addOptional(OtlpColumn column, boolean isSet, double value) {
        if (isSet) {
            row.real(column, value);
        } else {
            row.absent(column);
        }
    }

    private void addExemplars(List<Exemplar> exemplars) {
        if (exemplars.isEmpty()) {
            return;
        }
        row.structs(OtlpColumn.EXEMPLARS, exemplars, exemplar -> {
            row.time(OtlpColumn.TIME, exemplar.getTimeUnixNano());
            if (exemplar.hasAsInt()) {
                row.real(OtlpColumn.VALUE, (double) exemplar.getAsInt());
                row.integer(OtlpColumn.INT_VALUE, exemplar.getAsInt());
            } else {
                addOptional(OtlpColumn.VALUE, exemplar.hasAsDouble(), exemplar.getAsDouble());
            }
            row.id(OtlpColumn.TRACE_ID, exemplar.getTraceId());
            row.id(OtlpColumn.SPAN_ID, exemplar.getSpanId());
            row.attributes(OtlpColumn.ATTRIBUTES, exemplar.getFilteredAttributesList());
        });
    }

    /** False for a point that only marks the end of its series. Its zeros are no measurements. */
    private static boolean isRecorded(int flags) {
        return (flags & DataPointFlags.DATA_POINT_FLAGS_NO_RECORDED_VALUE_MASK_VALUE) == 0;
    }
}
