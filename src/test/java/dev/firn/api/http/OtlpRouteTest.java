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
import io.opentelemetry.exporter.otlp.http.logs.OtlpHttpLogRecordExporter;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceResponse;
import io.opentelemetry.sdk.logs.SdkLoggerProvider;
import io.opentelemetry.sdk.logs.export.SimpleLogRecordProcessor;
import io.opentelemetry.sdk.resources.Resource;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HexFormat;
import java.util.concurrent.TimeUnit;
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
                "firn.auth.tokens[0].tables=otel.*",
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
