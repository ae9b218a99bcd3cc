package dev.firn.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.otlp.OtlpReader;
import dev.firn.record.format.otlp.OtlpSignal;
import dev.firn.record.format.protobuf.CompiledProtobufSchema;
import dev.firn.record.format.protobuf.ProtobufSchemas;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.testing.DecodingTable;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceRequest;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.logs.v1.LogRecord;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import io.opentelemetry.proto.resource.v1.Resource;
import java.lang.management.ManagementFactory;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Firn's readers of Protobuf against protobuf-java, in records per second of one thread's CPU. */
final class ProtobufDecoding {
    private static final int ROWS = 102_400;
    // What OpenTelemetry's SDKs send in one request.
    private static final int RECORDS_A_REQUEST = 512;
    private static final String CLICK = """
            syntax = "proto3";
            message Click {
              int64 id = 1; int64 ts = 2; int64 user = 3; string session = 4; string url = 5;
              string country = 6; string device = 7; double amount = 8; bool ok = 9; int32 status = 10;
            }""";

    private ProtobufDecoding() {}

    static void run(Run run) throws Exception {
        run.header("Input", "Firn", "protobuf-java", "Times as fast");
        registryMessages(run);
        otlpLogs(run);
    }

    /** A schema from the registry has no generated class, so the library's way is DynamicMessage. Both fill a tape. */
    private static void registryMessages(Run run) throws Exception {
        String file = ProtobufSchemas.file(CLICK, Map.of());
        Descriptor type = FileDescriptor.buildFrom(
                        FileDescriptorSet.parseFrom(Base64.getDecoder().decode(file))
                                .getFile(0),
                        new FileDescriptor[0])
                .getMessageTypes()
                .get(0);
        List<FieldDescriptor> fields = type.getFields();
        byte[][] names =
                fields.stream().map(field -> field.getName().getBytes(UTF_8)).toArray(byte[][]::new);
        List<Payload> messages =
                IntStream.range(0, ROWS).mapToObj(row -> click(type, row)).toList();
        CompiledProtobufSchema schema =
                new CompiledProtobufSchema(ProtobufSchemas.messageType(file, List.of(0)), DecodingTable.LIMITS);
        Reservation memory = MemoryBudget.unlimited();
        try (Tape tape = new Tape(memory)) {
            Run.Step ours = () -> {
                for (Payload message : messages) {
                    try (ScopedReservation working = new ScopedReservation(memory)) {
                        schema.read(message, tape, working);
                    }
                    Run.requireEqual("count of tokens", tape.size(), 1 + 2L * names.length);
                }
            };
            Run.Step theirs = () -> {
                for (Payload message : messages) {
                    copy(DynamicMessage.parseFrom(type, message.array()), fields, names, tape);
                    Run.requireEqual("count of tokens", tape.size(), 1 + 2L * names.length);
                }
            };
            compare(run, "A registry's messages, onto the tape", ours, theirs);
        }
    }

    /** Firn's reader uses the generated classes too. This shows what its bound on memory and its tape cost. */
    private static void otlpLogs(Run run) throws Exception {
        Payload request = Payload.of(InputFormat.OTLP_LOGS, logs());
        Run.Step ours = () -> {
            for (int row = 0; row < ROWS; row += RECORDS_A_REQUEST) {
                try (Reservation memory = MemoryBudget.unlimited();
                        Tape tape = new Tape(memory)) {
                    OtlpReader reader = new OtlpReader(
                            OtlpSignal.LOGS, request, tape, DecodingTable.LIMITS, new ScopedReservation(memory));
                    int records = 0;
                    while (reader.next()) {
                        records += tape.hasFault() ? 0 : 1;
                    }
                    Run.requireEqual("count of records", records, RECORDS_A_REQUEST);
                }
            }
        };
        Run.Step theirs = () -> {
            for (int row = 0; row < ROWS; row += RECORDS_A_REQUEST) {
                ScopeLogs scope = ExportLogsServiceRequest.parseFrom(request.array())
                        .getResourceLogs(0)
                        .getScopeLogs(0);
                Run.requireEqual("count of records", scope.getLogRecordsCount(), RECORDS_A_REQUEST);
            }
        };
        compare(run, "OTLP logs, which protobuf-java only parses", ours, theirs);
    }

    private static void copy(DynamicMessage message, List<FieldDescriptor> fields, byte[][] names, Tape tape) {
        tape.begin();
        int object = tape.add(TokenType.OBJECT, 0);
        for (int i = 0; i < names.length; i++) {
            tape.addName(names[i], 0);
            Object value = message.getField(fields.get(i));
            if (value instanceof String text) {
                tape.add(TokenType.TEXT, text);
            } else if (value instanceof Double number) {
                tape.add(TokenType.DOUBLE, Double.doubleToRawLongBits(number));
            } else if (value instanceof Number number) {
                tape.add(TokenType.INTEGER, number.longValue());
            } else {
                tape.add(TokenType.BOOLEAN, (Boolean) value ? 1 : 0);
            }
        }
        tape.end(object);
    }

    private static Payload click(Descriptor type, int row) {
        List<Object> values = List.of(
                row + 1L,
                1_700_000_000_000L + row,
                1 + row * 31L % 99_991,
                "%016x".formatted(row * 0x9e3779b97f4a7c15L),
                "https://shop.example.com/items/" + row % 5000,
                "DE",
                "mobile",
                0.5 + row % 100,
                row % 7 != 0,
                200);
        DynamicMessage.Builder message = DynamicMessage.newBuilder(type);
        type.getFields().forEach(field -> message.setField(field, values.get(field.getIndex())));
        return Payload.of(InputFormat.PROTOBUF, message.build().toByteArray());
    }

    private static byte[] logs() {
        ScopeLogs.Builder scope = ScopeLogs.newBuilder();
        scope.getScopeBuilder().setName("com.example.Cart").setVersion("1.2.3");
        for (int i = 0; i < RECORDS_A_REQUEST; i++) {
            long nanos = 1_700_000_000_000_000_000L + i * 1000L;
            scope.addLogRecords(LogRecord.newBuilder()
                    .setTimeUnixNano(nanos)
                    .setObservedTimeUnixNano(nanos)
                    .setSeverityText("INFO")
                    .setSeverityNumberValue(9)
                    .setBody(value("Added item %d to the cart of customer %d in 12 ms".formatted(i, i * 31)))
                    .setTraceId(ByteString.copyFromUtf8("0123456789abcdef"))
                    .setSpanId(ByteString.copyFromUtf8("01234567"))
                    .addAttributes(pair("http.request.method", "GET"))
                    .addAttributes(pair("url.path", "/items/" + i))
                    .addAttributes(pair("http.response.status_code", 200))
                    .addAttributes(pair("thread.name", "worker-" + i % 8))
                    .addAttributes(pair("user.id", i)));
        }
        Resource.Builder resource = Resource.newBuilder();
        Stream.of(
                        "host.name",
                        "k8s.pod.name",
                        "k8s.namespace.name",
                        "service.name",
                        "service.version",
                        "telemetry.sdk.language",
                        "telemetry.sdk.name",
                        "telemetry.sdk.version")
                .forEach(key -> resource.addAttributes(pair(key, "value-of-" + key.length())));
        return ExportLogsServiceRequest.newBuilder()
                .addResourceLogs(ResourceLogs.newBuilder().setResource(resource).addScopeLogs(scope))
                .build()
                .toByteArray();
    }

    private static KeyValue pair(String key, Object value) {
        return KeyValue.newBuilder().setKey(key).setValue(value(value)).build();
    }

    private static AnyValue.Builder value(Object value) {
        return value instanceof Integer number
                ? AnyValue.newBuilder().setIntValue(number)
                : AnyValue.newBuilder().setStringValue((String) value);
    }

    private static void compare(Run run, String input, Run.Step ours, Run.Step theirs) throws Exception {
        run.warmUp(() -> {
            ours.run();
            theirs.run();
        });
        Samples firn = new Samples();
        Samples library = new Samples();
        for (int round = 0; round < run.rounds(); round++) {
            firn.add(rate(ours));
            library.add(rate(theirs));
        }
        run.row(input, firn, library, firn.over(library));
    }

    private static double rate(Run.Step step) throws Exception {
        long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        step.run();
        return ROWS * 1e9 / (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start);
    }
}
