package dev.firn.record.format.otlp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.TextFormat;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.BadRecord;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Payloads;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.util.unit.DataSize;

/** Requests as OpenTelemetry's generated classes write them, and the same in JSON. */
class OtlpLogsTest {
    private static final String REQUEST = """
            resource_logs {
              resource { attributes { key: 'service.name' value { string_value: 'shop' } } }
              scope_logs {}
              scope_logs {
                scope { name: 'cart' }
                log_records {
                  time_unix_nano: 1700000000123456789 observed_time_unix_nano: 1700000001000000000
                  severity_number: SEVERITY_NUMBER_WARN2 severity_text: 'warning' body { string_value: '\\303\\251\\360\\237\\230\\200' }
                  trace_id: 'abcdefghijklmnop' span_id: '\\0\\0\\0\\0\\0\\0\\0\\0'
                  attributes { key: 'n' value { int_value: -5 } } attributes { key: 'ok' value { bool_value: false } }
                  attributes { key: 'x' value { double_value: 1.5 } } attributes { key: 'raw' value { bytes_value: '\\377' } }
                  attributes { key: 'none' }
                }
                log_records {
                  observed_time_unix_nano: 2000 event_name: 'paid'
                  body { kvlist_value { values { key: 'a' value { array_value { values { int_value: 1 } values {} } } } } }
                }
              }
            }
            resource_logs {}
            resource_logs { scope_logs { log_records {} } }""";
    private static final String JSON = """
            {"resourceLogs": [{"scopeLogs": [{}, {"logRecords": [
              {"timeUnixNano": "1700000000123456789", "observed_time_unix_nano": 1700000001000000000, "later": {"a": [1]},
               "severityNumber": "SEVERITY_NUMBER_WARN2", "severityText": "warning", "body": {"stringValue": "é\\ud83d\\ude00"},
               "traceId": "6162636465666768696A6b6c6d6e6f70", "spanId": "", "flags": 0,
               "attributes": [{"key": "n", "value": {"intValue": "-5"}}, {"key": "ok", "value": {"boolValue": false}},
                 {"key": "x", "value": {"doubleValue": 1.5}}, {"key": "raw", "value": {"bytesValue": "/w=="}},
                 {"key": "none", "value": null}]},
              {"observedTimeUnixNano": 2e3, "eventName": "paid", "severityNumber": 0,
               "body": {"kvlistValue": {"values": [{"key": "a", "value": {"arrayValue": {"values": [{"intValue": 1}, {}]}}}]}}}],
              "scope": {"name": "cart"}}],
              "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}},
             {}, {"scopeLogs": [{"logRecords": [{}]}]}]}""";
    private static final List<String> ROWS = List.of(
            "{time=2023-11-14T22:13:20.123456Z, observed_time=2023-11-14T22:13:21Z, severity_text=warning, severity_number=14, body=é😀,"
                    + " trace_id=6162636465666768696a6b6c6d6e6f70, service_name=shop, scope_name=cart,"
                    + " attributes={n:-5, ok:false, x:1.5, raw:/w==, none:null}, resource={service.name:shop}}",
            "{time=1970-01-01T00:00:00.000002Z, observed_time=1970-01-01T00:00:00.000002Z, body={\"a\":[1,null]}, service_name=shop,"
                    + " scope_name=cart, attributes={}, resource={service.name:shop}, event_name=paid}",
            "{attributes={}, resource={}}");

    private final DecodingTable table = DecodingTable.of();

    @Test
    void eachLogRecordIsARow() throws IOException {
        table.send(protobuf(REQUEST));

        assertThat(table.types())
                .isEqualTo("time: timestamptz, observed_time: timestamptz, severity_text: string, severity_number: int,"
                        + " body: string, trace_id: string, span_id: string, service_name: string, scope_name: string,"
                        + " attributes: map<string, string>, resource: map<string, string>, event_name: string");
        assertThat(table.rows()).isEqualTo(ROWS);
    }

    @Test
    void jsonGivesTheSameRows() {
        table.send(json(JSON));

        assertThat(table.rows()).isEqualTo(ROWS);
    }

    @Test
    void rarerFieldsGetTheirColumnsAndSurviveAReplay() throws IOException {
        Payload request = protobuf("""
                resource_logs {
                  resource { dropped_attributes_count: 1 } schema_url: 'r'
                  scope_logs {
                    scope { version: '9.8' attributes { key: 'k' value { int_value: 5 } } dropped_attributes_count: 2 }
                    schema_url: 's' log_records { flags: 1 dropped_attributes_count: 4294967295 }
                  }
                }""");
        Payload asJson = json("""
                {"resourceLogs": [{"resource": {"droppedAttributesCount": 1}, "schemaUrl": "r", "scopeLogs": [{
                  "scope": {"version": "9.8", "attributes": [{"key": "k", "value": {"intValue": 5}}], "droppedAttributesCount": 2},
                  "schemaUrl": "s", "logRecords": [{"flags": 1, "droppedAttributesCount": 4294967295}]}]}]}""");
        Payload letter = DecodingTable.of("absent int!")
                .send(request)
                .badRecords()
                .get(0)
                .raw();

        table.send(request, asJson, letter);

        assertThat(table.rows())
                .hasSize(3)
                .containsOnly("{attributes={}, resource={}, flags=1, scope_version=9.8, scope_attributes={k:5},"
                        + " scope_schema_url=s, resource_schema_url=r, dropped_attributes=4294967295,"
                        + " scope_dropped_attributes=2, resource_dropped_attributes=1}");
    }

    @Test
    void badRecordIsARequestOfItsOwnThatReplaysAsItsRow() throws IOException {
        List<BadRecord> bad = DecodingTable.of("absent int!").send(json(JSON)).badRecords();

        table.send(bad.stream().map(BadRecord::raw).toArray(Payload[]::new));

        assertThat(table.rows()).isEqualTo(ROWS);
        assertThat(ExportLogsServiceRequest.parseFrom(bad.get(1).raw().bytes())
                        .getResourceLogs(0)
                        .getScopeLogs(0)
                        .getLogRecordsList())
                .containsExactly(TextFormat.parse(REQUEST, ExportLogsServiceRequest.class)
                        .getResourceLogs(0)
                        .getScopeLogs(1)
                        .getLogRecords(1));
    }

    @Test
    void valueThatNoColumnHoldsSpoilsOnlyItsRecord() {
        String deep = "{'arrayValue': {'values': [".repeat(64) + "]}}".repeat(64);
        table.send(records("{'body': {'stringValue': '\\ud83d'}}, {'body': " + deep + "}, {'traceId': '"
                + "ab".repeat(17) + "'}, {}"));

        assertThat(table.rows()).hasSize(1);
        assertThat(table.reasons())
                .zipSatisfy(
                        List.of("UTF-8", "firn.limits.depth", "17 bytes"),
                        (reason, cause) -> assertThat(reason).contains(cause));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            {'timeUnixNano': '-1'}            | logRecords/0/timeUnixNano
            {'timeUnixNano': '1e999999999'}   | an integer
            {'traceId': 'W47/95gDgQM='}       | hexadecimal digits
            {'body': 'text'}                  | an object
            {'attributes': {'a': 1}}          | an array
            {'body': {                        | Invalid JSON
            """)
    void jsonOfAnotherShapeIsRefusedWithItsPlace(String record, String cause) {
        assertThatThrownBy(() -> records(record))
                .isInstanceOf(MalformedInputException.class)
                .hasMessageContaining(cause);
    }

    @Test
    void byteThatIsNotUtf8SpoilsOnlyItsRecordAndStaysInIt() {
        byte[] latin =
                "{'resourceLogs': [{'scopeLogs': [{'logRecords': [{'eventName': 'ok'}, {'eventName': 'café '}]}]}]}"
                        .replace('\'', '"')
                        .getBytes(ISO_8859_1);

        List<BadRecord> bad = table.send(Payload.of(
                        InputFormat.OTLP_LOGS,
                        OtlpJsonTranscoder.toProtobuf(
                                OtlpSignal.LOGS, latin, DecodingTable.LIMITS, MemoryBudget.unlimited())))
                .badRecords();

        assertThat(table.rows()).singleElement().asString().contains("event_name=ok");
        assertThat(bad)
                .singleElement()
                .satisfies(record ->
                        assertThat(record.raw().bytes()).asString(ISO_8859_1).contains("café "));
    }

    @Test
    void unknownFieldsWithoutARecordAreRefused() {
        assertThatThrownBy(() -> json("{\"message\": \"hello\"}")).hasMessageContaining("unknown field 'message'");
        assertThatThrownBy(() -> json("{\"resourceLogs\": [{\"instrumentationLibraryLogs\": []}]}"))
                .hasMessageContaining("instrumentationLibraryLogs");
        assertThat(table.malformed(Payload.of(InputFormat.OTLP_LOGS, new byte[] {0x12, 1, 'x'})))
                .contains("unknown fields");
        assertThat(table.send(json("{} {\"resourceLogs\": [{\"schemaUrl\": \"u\", \"resource\": {\"later\": 1}}]}"))
                        .malformed())
                .isEmpty();
    }

    @Test
    void cutOffRequestIsRefusedWhole() throws IOException {
        byte[] whole = protobuf(REQUEST).bytes();

        assertThat(table.malformed(Payload.of(InputFormat.OTLP_LOGS, Arrays.copyOf(whole, whole.length - 1))))
                .startsWith("Invalid OTLP request");
    }

    @Test
    void resourceCountsTowardTheDecodedSizeForEachRecord() throws IOException {
        Payload request = protobuf("resource_logs { resource { attributes { key: '" + "k".repeat(1000)
                + "' } } scope_logs {" + "log_records {}".repeat(20) + "} }");
        BatchDecoder decoder =
                new BatchDecoder(new Limits(DataSize.ofKilobytes(10), DataSize.ofKilobytes(10), 64, 2000, 1000, null));

        assertThatThrownBy(() -> Payloads.embedding(request).decode(decoder, table.target(), MemoryBudget.unlimited()))
                .isInstanceOf(TooLargeException.class)
                .hasMessageContaining("decoded-size");
    }

    private static Payload protobuf(String text) throws IOException {
        return Payload.of(
                InputFormat.OTLP_LOGS,
                TextFormat.parse(text, ExportLogsServiceRequest.class).toByteArray());
    }

    private static Payload records(String records) {
        return json(("{'resourceLogs': [{'scopeLogs': [{'logRecords': [" + records + "]}]}]}").replace('\'', '"'));
    }

    private static Payload json(String text) {
        return Payload.of(
                InputFormat.OTLP_LOGS,
                OtlpJsonTranscoder.toProtobuf(
                        OtlpSignal.LOGS, text.getBytes(UTF_8), DecodingTable.LIMITS, MemoryBudget.unlimited()));
    }
}
