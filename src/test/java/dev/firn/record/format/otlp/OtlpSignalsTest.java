package dev.firn.record.format.otlp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.firn.record.format.BadRecord;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.testing.DecodingTable;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import io.opentelemetry.proto.collector.metrics.v1.ExportMetricsServiceRequest;
import io.opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest;
import io.opentelemetry.proto.trace.v1.ResourceSpans;
import io.opentelemetry.proto.trace.v1.ScopeSpans;
import io.opentelemetry.proto.trace.v1.Span;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Spans and metrics as OpenTelemetry's generated classes write them, and the same in JSON. */
class OtlpSignalsTest {
    private static final String SPANS = """
            resource_spans {
              resource { attributes { key: 'service.name' value { string_value: 'shop' } } }
              scope_spans {
                scope { name: 'cart' version: '1.2' }
                spans {
                  trace_id: 'abcdefghijklmnop' span_id: 'abcdefgh' parent_span_id: 'ijklmnop' trace_state: 'a=b' flags: 257
                  name: 'GET /' kind: SPAN_KIND_SERVER start_time_unix_nano: 1000000999 end_time_unix_nano: 1000002000
                  attributes { key: 'n' value { int_value: 5 } } status { code: STATUS_CODE_ERROR message: 'sold out' }
                  events { time_unix_nano: 1000001000 name: 'retry' attributes { key: 'k' value { bool_value: true } } }
                  links { trace_id: 'ponmlkjihgfedcba' span_id: 'hgfedcba' flags: 1 dropped_attributes_count: 4 }
                  dropped_attributes_count: 1 dropped_events_count: 2 dropped_links_count: 3
                }
                spans { kind: 9 start_time_unix_nano: 1000 }
              }
            }""";
    private static final String SPANS_JSON = """
            {'resourceSpans': [{'resource': {'attributes': [{'key': 'service.name', 'value': {'stringValue': 'shop'}}]},
              'scopeSpans': [{'spans': [
                {'traceId': '6162636465666768696A6B6C6D6E6F70', 'spanId': '6162636465666768', 'parentSpanId': '696a6b6c6d6e6f70',
                 'traceState': 'a=b', 'flags': 257, 'name': 'GET /', 'kind': 2, 'startTimeUnixNano': '1000000999',
                 'endTimeUnixNano': 1000002000, 'attributes': [{'key': 'n', 'value': {'intValue': '5'}}],
                 'status': {'code': 'STATUS_CODE_ERROR', 'message': 'sold out'},
                 'events': [{'timeUnixNano': '1000001000', 'name': 'retry', 'attributes': [{'key': 'k', 'value': {'boolValue': true}}]}],
                 'links': [{'traceId': '706f6e6d6c6b6a696867666564636261', 'spanId': '6867666564636261', 'flags': 1, 'droppedAttributesCount': 4}],
                 'droppedAttributesCount': 1, 'droppedEventsCount': 2, 'droppedLinksCount': 3},
                {'kind': 9, 'startTimeUnixNano': '1000', 'parentSpanId': ''}], 'scope': {'name': 'cart', 'version': '1.2'}}]}]}""";
    private static final String OF_SHOP =
            "service_name=shop, scope_name=cart, attributes={%s}, resource={service.name:shop}";
    private static final List<String> SPAN_ROWS = List.of(
            "{trace_id=6162636465666768696a6b6c6d6e6f70, span_id=6162636465666768, parent_span_id=696a6b6c6d6e6f70,"
                    + " name=GET /, kind=server, start_time=1970-01-01T00:00:01Z, end_time=1970-01-01T00:00:01.000002Z,"
                    + " duration_nanos=1001, status_code=error, status_message=sold out,"
                    + " events=[{time=1970-01-01T00:00:01.000001Z, name=retry, attributes={k:true}}],"
                    + " links=[{trace_id=706f6e6d6c6b6a696867666564636261, span_id=6867666564636261, flags=1, attributes={},"
                    + " dropped_attributes=4}], " + OF_SHOP.formatted("n:5")
                    + ", trace_state=a=b, flags=257, dropped_events=2,"
                    + " dropped_links=3, scope_version=1.2, dropped_attributes=1}",
            "{kind=9, start_time=1970-01-01T00:00:00.000001Z, status_code=unset, events=[], links=[], "
                    + OF_SHOP.formatted("") + ", scope_version=1.2}");
    private static final String METRICS = """
            resource_metrics { scope_metrics {
              metrics { name: 'g' unit: 'ms' description: 'A gauge' gauge {
                data_points { time_unix_nano: 2000 as_double: nan } data_points { as_double: 0 flags: 1 } } }
              metrics { name: 'empty' } metrics { name: 'no points' sum { is_monotonic: true } }
              metrics { name: 's' metadata { key: 'm' value { string_value: 'x' } }
                sum { aggregation_temporality: 2 is_monotonic: true data_points { start_time_unix_nano: 1000
                  as_int: -9007199254740993 exemplars { as_int: 3 span_id: 'abcdefgh' } } } }
              metrics { name: 'h' histogram { aggregation_temporality: 1
                data_points { count: 3 sum: 0 max: 7 bucket_counts: [1, 2] explicit_bounds: [0.5] } } }
              metrics { name: 'e' exponential_histogram { data_points { count: 6 scale: -2 zero_count: 1
                positive { offset: -3 bucket_counts: [2, 0] } negative { offset: 4 bucket_counts: [3] } } } }
              metrics { name: 'q' summary { data_points { count: 2 sum: 4 quantile_values { quantile: 0.99 value: 3 } } } }
            } }""";
    private static final String METRICS_JSON = """
            {'resourceMetrics': [{'scopeMetrics': [{'metrics': [
              {'gauge': {'dataPoints': [{'timeUnixNano': '2000', 'asDouble': 'NaN'}, {'asDouble': 0, 'flags': 1}]},
               'name': 'g', 'unit': 'ms', 'description': 'A gauge'},
              {'name': 'empty'}, {'name': 'no points', 'sum': {'isMonotonic': true}},
              {'name': 's', 'metadata': [{'key': 'm', 'value': {'stringValue': 'x'}}], 'sum': {'dataPoints': [
                {'startTimeUnixNano': '1000', 'asInt': '-9007199254740993', 'exemplars': [{'asInt': 3, 'spanId': '6162636465666768'}]}],
                'aggregationTemporality': 2, 'isMonotonic': true}},
              {'name': 'h', 'histogram': {'aggregationTemporality': 1,
                'dataPoints': [{'count': '3', 'sum': 0, 'max': 7, 'bucketCounts': ['1', 2], 'explicitBounds': [0.5]}]}},
              {'name': 'e', 'exponentialHistogram': {'dataPoints': [{'count': '6', 'scale': -2, 'zeroCount': '1',
                'positive': {'offset': -3, 'bucketCounts': ['2', '0']}, 'negative': {'offset': 4, 'bucketCounts': ['3']}}]}},
              {'name': 'q', 'summary': {'dataPoints': [{'count': '2', 'sum': 4, 'quantileValues': [{'quantile': 0.99, 'value': 3}]}]}}
            ]}]}]}""";
    private static final List<String> METRIC_ROWS = List.of(
            "{time=1970-01-01T00:00:00.000002Z, name=g, type=gauge, unit=ms, description=A gauge, value=NaN, attributes={}, resource={}}",
            "{name=g, type=gauge, unit=ms, description=A gauge, attributes={}, resource={}, flags=1}",
            "{start_time=1970-01-01T00:00:00.000001Z, name=s, type=sum, value=-9.007199254740992E15, attributes={}, resource={},"
                    + " int_value=-9007199254740993, temporality=cumulative, monotonic=true,"
                    + " exemplars=[{value=3.0, int_value=3, span_id=6162636465666768, attributes={}}], metadata={m:x}}",
            "{name=h, type=histogram, attributes={}, resource={}, temporality=delta, count=3, sum=0.0, max=7.0, bucket_counts=[1, 2], explicit_bounds=[0.5]}",
            "{name=e, type=exponential_histogram, attributes={}, resource={}, count=6, scale=-2, zero_count=1, zero_threshold=0.0,"
                    + " positive_offset=-3, positive_bucket_counts=[2, 0], negative_offset=4, negative_bucket_counts=[3]}",
            "{name=q, type=summary, attributes={}, resource={}, count=2, sum=4.0, quantiles=[{quantile=0.99, value=3.0}]}");

    private final DecodingTable table = DecodingTable.of();

    @ParameterizedTest
    @EnumSource(names = {"TRACES", "METRICS"})
    void protobufJsonAndDeadLettersGiveTheSameRows(OtlpSignal signal) throws IOException {
        List<String> rows = signal == OtlpSignal.TRACES ? SPAN_ROWS : METRIC_ROWS;
        Payload json = json(signal, signal == OtlpSignal.TRACES ? SPANS_JSON : METRICS_JSON);
        Payload[] letters = DecodingTable.of("absent int!").send(json).badRecords().stream()
                .map(BadRecord::raw)
                .toArray(Payload[]::new);

        assertThat(rowsOf(Payload.of(signal.format(), request(signal).toByteArray())))
                .isEqualTo(rows);
        assertThat(rowsOf(json)).isEqualTo(rows);
        assertThat(rowsOf(letters)).isEqualTo(rows);
    }

    @Test
    void emptySpanGivesEveryUsualColumnItsType() {
        table.send(spans(Span.getDefaultInstance()));

        assertThat(table.types())
                .isEqualTo("trace_id: string, span_id: string, parent_span_id: string, name: string, kind: string,"
                        + " start_time: timestamptz, end_time: timestamptz, duration_nanos: long, status_code: string, status_message: string,"
                        + " events: list<struct<time: timestamptz, name: string, attributes: map<string, string>, dropped_attributes: long>>,"
                        + " links: list<struct<trace_id: string, span_id: string, trace_state: string, flags: long,"
                        + " attributes: map<string, string>, dropped_attributes: long>>, service_name: string, scope_name: string,"
                        + " attributes: map<string, string>, resource: map<string, string>");
    }

    @ParameterizedTest
    @CsvSource({"LOGS, TRACES", "LOGS, METRICS", "TRACES, LOGS", "TRACES, METRICS", "METRICS, LOGS", "METRICS, TRACES"})
    void anotherSignalsRequestIsRefused(OtlpSignal sent, OtlpSignal expected) throws IOException {
        assertThat(table.malformed(Payload.of(expected.format(), request(sent).toByteArray())))
                .contains(expected.requestName());
    }

    @Test
    void anotherSignalsJsonIsRefused() {
        assertThatThrownBy(() -> json(OtlpSignal.METRICS, SPANS_JSON))
                .hasMessageContaining("unknown field 'resourceSpans' and no data point");
    }

    @Test
    void byteThatIsNotUtf8InAMetricSpoilsOnlyItsPoints() {
        table.send(json(
                OtlpSignal.METRICS,
                "{'resourceMetrics': [{'scopeMetrics': [{'metrics': [{'name': 'café', 'gauge': {'dataPoints': [{}, {}]}},"
                        + " {'name': 'ok', 'gauge': {'dataPoints': [{}]}}]}]}]}"));

        assertThat(table.rows()).singleElement().asString().contains("name=ok");
        assertThat(table.reasons()).hasSize(2).allMatch(reason -> reason.contains("UTF-8"));
    }

    @Test
    void countThatNoLongHoldsIsABadRecord() {
        table.send(
                json(
                        OtlpSignal.METRICS,
                        "{'resourceMetrics': [{'scopeMetrics': [{'metrics': [{'summary': {'dataPoints': [{'count': 1}, {'count': '18446744073709551615'}]}}]}]}]}"));

        assertThat(table.rows()).hasSize(1);
        assertThat(table.reasons()).singleElement().asString().contains("18446744073709551615");
    }

    @Test
    void objectsOfARecordAreChargedBeforeTheyAreMade() {
        Span text = Span.newBuilder().setName("x".repeat(200_000)).build();
        Span.Builder events = Span.newBuilder();
        IntStream.range(0, 100_000).forEach(each -> events.addEvents(Span.Event.getDefaultInstance()));

        assertThat(countIn4Megabytes(spans(text, text, text, text, text, text, text, text)))
                .isEqualTo(8);
        assertThatThrownBy(() -> countIn4Megabytes(spans(events.build()))).isInstanceOf(TooLargeException.class);
    }

    @Test
    void storedDeadLettersStillRead() {
        assertThat(rowsOf(stored(InputFormat.OTLP_LOGS, "0a0b0a0012070a0012031a0161")))
                .singleElement()
                .asString()
                .contains("severity_text=a");
        assertThat(rowsOf(stored(InputFormat.OTLP_TRACES, "0a07120512032a0161")))
                .singleElement()
                .asString()
                .contains("name=a");
        assertThat(rowsOf(stored(InputFormat.OTLP_METRICS, "0a0b120912070a01612a020a00")))
                .singleElement()
                .asString()
                .contains("name=a, type=gauge");
    }

    /** The tape has memory of its own here, so only the reader's counts. */
    private static int countIn4Megabytes(Payload request) {
        ScopedReservation memory = new ScopedReservation(new MemoryBudget(4 << 20).reserve());
        OtlpReader reader = new OtlpReader(
                OtlpSignal.TRACES, request, new Tape(MemoryBudget.unlimited()), DecodingTable.LIMITS, memory);
        int count = 0;
        while (reader.next()) {
            count++;
        }
        return count;
    }

    private static Payload stored(InputFormat format, String hex) {
        return Payload.of(format, HexFormat.of().parseHex(hex));
    }

    private static List<String> rowsOf(Payload... requests) {
        DecodingTable table = DecodingTable.of();
        table.send(requests);
        return table.rows();
    }

    private static Payload spans(Span... spans) {
        return Payload.of(
                InputFormat.OTLP_TRACES,
                ExportTraceServiceRequest.newBuilder()
                        .addResourceSpans(ResourceSpans.newBuilder()
                                .addScopeSpans(ScopeSpans.newBuilder().addAllSpans(List.of(spans))))
                        .build()
                        .toByteArray());
    }

    private static Message request(OtlpSignal signal) throws IOException {
        return switch (signal) {
            case LOGS ->
                TextFormat.parse(
                        "resource_logs { scope_logs { log_records { time_unix_nano: 1 } } }",
                        ExportLogsServiceRequest.class);
            case TRACES -> TextFormat.parse(SPANS, ExportTraceServiceRequest.class);
            case METRICS -> TextFormat.parse(METRICS, ExportMetricsServiceRequest.class);
        };
    }

    private static Payload json(OtlpSignal signal, String text) {
        byte[] bytes = text.replace('\'', '"').getBytes(ISO_8859_1);
        return Payload.of(
                signal.format(),
                OtlpJsonTranscoder.toProtobuf(signal, bytes, DecodingTable.LIMITS, MemoryBudget.unlimited()));
    }
}
