package dev.firn.api.http;

import static dev.firn.testing.RunningFirn.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.UnknownFieldSet;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.testing.RunningFirn;
import io.micrometer.core.instrument.MeterRegistry;
import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.logs.Severity;
import io.opentelemetry.api.metrics.Meter;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.exporter.otlp.http.logs.OtlpHttpLogRecordExporter;
import io.opentelemetry.exporter.otlp.http.metrics.OtlpHttpMetricExporter;
import io.opentelemetry.exporter.otlp.http.trace.OtlpHttpSpanExporter;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceResponse;
import io.opentelemetry.sdk.logs.SdkLoggerProvider;
import io.opentelemetry.sdk.logs.export.SimpleLogRecordProcessor;
import io.opentelemetry.sdk.metrics.Aggregation;
import io.opentelemetry.sdk.metrics.InstrumentSelector;
import io.opentelemetry.sdk.metrics.SdkMeterProvider;
import io.opentelemetry.sdk.metrics.View;
import io.opentelemetry.sdk.metrics.export.PeriodicMetricReader;
import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** OTLP/HTTP behind tokens, with OpenTelemetry's own exporter. */
class OtlpRouteTest {
    private static final String TOKEN = "a-token-that-is-long-enough";
    private static final String BEARER = "Bearer " + TOKEN;
    private static final String PROTOBUF = "application/x-protobuf";
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    // One resource with one scope with two empty records.
    private static final byte[] TWO_RECORDS = HexFormat.of().parseHex("0a06120412001200");

    private static RunningFirn firn;

    @BeforeAll
    static void start(@TempDir Path directory) {
        firn = new RunningFirn(
                directory,
                "firn.commit.min-interval=0ms",
                "firn.limits.request-size=10KB",
                "firn.limits.upload-time=1s",
                "firn.auth.tokens[0].token=" + TOKEN,
                "firn.auth.tokens[0].scopes=write",
                "firn.auth.tokens[0].tables=otel.*,logsonly.logs,strict.*",
                "firn.auth.tokens[1].token=admin-" + TOKEN,
                "firn.auth.tokens[1].scopes=admin,read",
                "firn.auth.tokens[1].tables=*");
    }

    @AfterEach
    void noMemoryIsLeftReserved() {
        await().until(() -> firn.bean(MemoryBudget.class).usedBytes() == 0);
    }

    @AfterAll
    static void stop() {
        firn.close();
    }

    @Test
    void exporterSendsItsGzipAgainWhileTheBufferIsFull() {
        OtlpHttpLogRecordExporter exporter = OtlpHttpLogRecordExporter.builder()
                .setEndpoint(firn.uri(path("otel.java")).toString())
                .addHeader("Authorization", BEARER)
                .setCompression("gzip")
                .build();
        MemoryBudget budget = firn.bean(MemoryBudget.class);
        try (SdkLoggerProvider logs = SdkLoggerProvider.builder()
                .setResource(Resource.create(Attributes.of(AttributeKey.stringKey("service.name"), "shop")))
                .addLogRecordProcessor(SimpleLogRecordProcessor.create(exporter))
                .build()) {
            try (Reservation all = budget.reserve()) {
                all.grow(budget.capacityBytes());
                logs.get("cart")
                        .logRecordBuilder()
                        .setTimestamp(Instant.parse("2024-04-03T10:00:00Z"))
                        .setSeverity(Severity.WARN)
                        .setBody("sold out")
                        .setAttribute(AttributeKey.longKey("item"), 7L)
                        .emit();
                await().until(() -> firn.bean(MeterRegistry.class)
                                .find("http.server.requests")
                                .tag("status", "429")
                                .timer()
                        != null);
            }
            assertThat(logs.forceFlush().join(30, TimeUnit.SECONDS).isSuccess()).isTrue();
        }

        JsonNode rows =
                json(asAdmin("GET", "/v1/tables/otel.java/records", ""), 200).get("records");
        assertThat(rows)
                .singleElement()
                .asString()
                .contains(
                        "\"time\":\"2024-04-03T10:00:00",
                        "\"severity_number\":13",
                        "\"body\":\"sold out\"",
                        "\"service_name\":\"shop\"",
                        "\"scope_name\":\"cart\"",
                        "\"item\"");
    }

    @Test
    void exporterSendsSpans() {
        OtlpHttpSpanExporter exporter = OtlpHttpSpanExporter.builder()
                .setEndpoint(firn.uri("/v1/otlp/otel/v1/traces").toString())
                .addHeader("Authorization", BEARER)
                .build();
        Span parent;
        try (SdkTracerProvider traces = SdkTracerProvider.builder()
                .addSpanProcessor(SimpleSpanProcessor.create(exporter))
                .build()) {
            Tracer tracer = traces.get("cart", "1.2");
            parent = tracer.spanBuilder("unfinished").startSpan();
            tracer.spanBuilder("GET /")
                    .setParent(Context.root().with(parent))
                    .addLink(parent.getSpanContext())
                    .setSpanKind(SpanKind.CLIENT)
                    .setStartTimestamp(1001, TimeUnit.NANOSECONDS)
                    .startSpan()
                    .recordException(new IllegalStateException("sold out"))
                    .setStatus(StatusCode.ERROR)
                    .end(2503, TimeUnit.NANOSECONDS);
            assertThat(traces.forceFlush().join(30, TimeUnit.SECONDS).isSuccess())
                    .isTrue();
        }

        assertThat(rowsOf("otel.spans")).singleElement().satisfies(row -> {
            assertThat(row.get("trace_id").stringValue())
                    .isEqualTo(parent.getSpanContext().getTraceId());
            assertThat(List.of(
                            row.get("parent_span_id").stringValue(),
                            row.at("/links/0/span_id").stringValue()))
                    .containsOnly(parent.getSpanContext().getSpanId());
            assertThat(row.toString())
                    .contains(
                            "\"kind\":\"client\"",
                            "\"duration_nanos\":1502",
                            "\"status_code\":\"error\"",
                            "\"scope_version\":\"1.2\"");
            assertThat(row.at("/events/0").toString()).contains("exception.message", "sold out");
        });
    }

    @Test
    void exporterSendsEveryKindOfMetricThatItHas() {
        OtlpHttpMetricExporter exporter = OtlpHttpMetricExporter.builder()
                .setEndpoint(firn.uri("/v1/otlp/otel/v1/metrics").toString())
                .addHeader("Authorization", BEARER)
                .build();
        // Closing the provider exports once.
        try (SdkMeterProvider metrics = SdkMeterProvider.builder()
                .registerMetricReader(PeriodicMetricReader.builder(exporter)
                        .setInterval(Duration.ofDays(1))
                        .build())
                .registerView(
                        InstrumentSelector.builder().setName("exponential").build(),
                        View.builder()
                                .setAggregation(Aggregation.base2ExponentialBucketHistogram())
                                .build())
                .build()) {
            Meter meter = metrics.get("cart");
            meter.gaugeBuilder("gauge").setUnit("Cel").build().set(2.5);
            meter.counterBuilder("counter").build().add(7);
            meter.upDownCounterBuilder("updown").build().add(-1);
            meter.histogramBuilder("histogram")
                    .setExplicitBucketBoundariesAdvice(List.of(1.0, 5.0))
                    .build()
                    .record(3);
            meter.histogramBuilder("exponential").build().record(1);
        }

        await().until(() ->
                asAdmin("GET", "/v1/tables/otel.metrics/records", "").body().contains("updown"));
        Map<String, String> rows = rowsOf("otel.metrics").stream()
                .collect(Collectors.toMap(
                        row -> row.get("name").stringValue(),
                        row -> row.toString().replace("\"", "")));
        assertThat(rows.get("gauge")).contains("type:gauge", "unit:Cel", "value:2.5");
        assertThat(rows.get("counter")).contains("type:sum", "int_value:7", "monotonic:true", "temporality:cumulative");
        assertThat(rows.get("updown")).contains("type:sum", "int_value:-1", "monotonic:false");
        assertThat(rows.get("histogram"))
                .contains("count:1", "sum:3,", "bucket_counts:[0,1,0]", "explicit_bounds:[1,5]");
        assertThat(rows.get("exponential"))
                .contains("type:exponential_histogram", "scale:20", "positive_offset:-1", "positive_bucket_counts:[1]");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            logsonly/v1/logs    | 200 | {}
            logsonly/v1/traces  | 403 | {"message":"Cannot access table logsonly.spans
            logsonly/v1/metrics | 403 | {"message":"Cannot access table logsonly.metrics
            otel./v1/logs       | 400 | {"message":"Invalid table name
            """)
    void eachSignalNeedsTheWriteScopeForItsOwnTable(String path, int status, String start) {
        HttpResponse<String> reply = firn.send(
                "POST", "/v1/otlp/" + path, "{}", "Authorization", BEARER, "Content-Type", "application/json");

        assertThat(reply.statusCode()).isEqualTo(status);
        assertThat(reply.body()).startsWith(start);
    }

    @Test
    void badSpanIsAPartialSuccessAndReplays() {
        String column = "{\"columns\": [{\"name\": \"name\", \"type\": \"string\", \"required\": %s}]}";
        json(asAdmin("PUT", "/v1/tables/strict.spans", column.formatted(true)), 201);

        JsonNode reply = json(
                firn.send(
                        "POST",
                        "/v1/otlp/strict/v1/traces",
                        "{\"resourceSpans\":[{\"scopeSpans\":[{\"spans\":[{\"kind\":2}]}]}]}",
                        "Authorization",
                        BEARER,
                        "Content-Type",
                        "application/json"),
                200);
        json(asAdmin("PUT", "/v1/tables/strict.spans", column.formatted(false)), 200);
        json(asAdmin("POST", "/v1/tables/strict.spans/dead-letters/replay", ""), 200);

        assertThat(reply.at("/partialSuccess/rejectedSpans").stringValue()).isEqualTo("1");
        assertThat(rowsOf("strict.spans")).singleElement().asString().contains("\"kind\":\"server\"");
    }

    @Test
    void deadLettersAreAPartialSuccessAndReplay() throws IOException {
        json(
                asAdmin(
                        "PUT",
                        "/v1/tables/otel.strict",
                        "{\"columns\": [{\"name\": \"body\", \"type\": \"string\", \"required\": true}]}"),
                201);

        HttpResponse<byte[]> binary = post("otel.strict", BEARER, PROTOBUF, TWO_RECORDS);
        HttpResponse<byte[]> text = post(
                "otel.strict",
                BEARER,
                "application/json",
                "{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{}]}]}]}".getBytes(UTF_8));

        assertThat(binary.statusCode()).isEqualTo(200);
        assertThat(ExportLogsServiceResponse.parseFrom(binary.body()).getPartialSuccess())
                .satisfies(partial -> {
                    assertThat(partial.getRejectedLogRecords()).isEqualTo(2);
                    assertThat(partial.getErrorMessage()).contains("dead letters of otel.strict", "body");
                });
        assertThat(new String(text.body(), UTF_8)).contains("{\"partialSuccess\":{", "\"rejectedLogRecords\":\"1\"");
        json(
                asAdmin(
                        "PUT",
                        "/v1/tables/otel.strict",
                        "{\"columns\": [{\"name\": \"body\", \"type\": \"string\", \"required\": false}]}"),
                200);
        assertThat(json(asAdmin("POST", "/v1/tables/otel.strict/dead-letters/replay", ""), 200)
                        .get("accepted")
                        .asInt())
                .isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            otel.a  | true  | application/x-protobuf          | 0     | 200 | application/x-protobuf | ''
            otel.a  | true  | application/json; charset=utf-8 | 0     | 200 | application/json       | {}
            otel.a  | true  | application/x-protobuf          | 3     | 400 | application/x-protobuf | Invalid OTLP request
            otel.a  | true  | application/json                | 3     | 400 | application/json       | {"message":"Invalid JSON
            otel.a  | false | application/x-protobuf          | 0     | 401 | application/x-protobuf | Cannot tell who is calling
            other.a | true  | application/json                | 0     | 403 | application/json       | {"message":"Cannot
            otel.a  | true  | application/x-protobuf          | 20000 | 413 | application/x-protobuf | Cannot take a body
            otel.a  | true  | text/csv                        | 3     | 415 | application/json       | {"message":"Cannot read Content-Type
            """)
    void replyHasTheRequestsEncoding(
            String table, boolean token, String type, int zeros, int status, String replyType, String start)
            throws IOException {
        HttpResponse<byte[]> reply = post(table, token ? BEARER : "", type, new byte[zeros]);

        assertThat(reply.statusCode()).isEqualTo(status);
        assertThat(reply.headers().firstValue("Content-Type")).hasValue(replyType);
        assertThat(
                        replyType.equals(PROTOBUF) && status != 200
                                ? UnknownFieldSet.parseFrom(reply.body())
                                        .getField(2)
                                        .getLengthDelimitedList()
                                        .get(0)
                                        .toStringUtf8()
                                : new String(reply.body(), UTF_8))
                .startsWith(start);
    }

    @Test
    void stalledUploadGetsAStatusThatExportersRetry() throws IOException {
        try (Socket socket =
                new Socket(InetAddress.getLoopbackAddress(), firn.uri("").getPort())) {
            socket.setSoTimeout(30_000);
            socket.getOutputStream()
                    .write(
                            "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: %s\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{"
                                    .formatted(path("otel.a"), BEARER)
                                    .getBytes(UTF_8));

            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.1 503")
                    .contains("{\"message\":\"Cannot wait longer");
        }
    }

    private static List<JsonNode> rowsOf(String table) {
        return json(asAdmin("GET", "/v1/tables/" + table + "/records", ""), 200)
                .get("records")
                .valueStream()
                .toList();
    }

    private static String path(String table) {
        return "/v1/tables/" + table + "/otlp/v1/logs";
    }

    private static HttpResponse<String> asAdmin(String method, String path, String body) {
        return firn.send(method, path, body, "Authorization", "Bearer admin-" + TOKEN);
    }

    private static HttpResponse<byte[]> post(String table, String authorization, String type, byte[] body) {
        HttpRequest.Builder request = HttpRequest.newBuilder(firn.uri(path(table)))
                .header("Content-Type", type)
                .POST(HttpRequest.BodyPublishers.ofByteArray(body));
        if (!authorization.isEmpty()) {
            request.header("Authorization", authorization);
        }
        return HTTP.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray())
                .join();
    }
}
