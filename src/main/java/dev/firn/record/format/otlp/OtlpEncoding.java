package dev.firn.record.format.otlp;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** The two encodings of OTLP/HTTP. A reply has that of its request. */
public enum OtlpEncoding {
    PROTOBUF("application/x-protobuf"),
    JSON("application/json");

    private final String contentType;

    OtlpEncoding(String contentType) {
        this.contentType = contentType;
    }

    /** The encoding that a header names, if it names one. */
    public static Optional<OtlpEncoding> of(@Nullable String contentType) {
        String name =
                Objects.requireNonNullElse(contentType, "").split(";", 2)[0].strip();
        return Stream.of(values())
                .filter(each -> each.contentType.equalsIgnoreCase(name))
                .findFirst();
    }

    /** The encoding of the reply to a request, or null if that is not for one of OTLP's paths. */
    public static @Nullable OtlpEncoding ofReplyTo(String path, @Nullable String contentType) {
        return path.contains("/otlp/v1/") || path.contains("/v1/otlp/")
                ? of(contentType).orElse(JSON)
                : null;
    }

    public String contentType() {
        return contentType;
    }

    /** The body of a failure: a {@code google.rpc.Status}, whose code OTLP does not use. */
    public byte[] status(@Nullable String message) {
        String text = Objects.requireNonNullElse(message, "");
        return this == JSON
                ? json(Map.of("message", text))
                : field(2, ByteString.copyFromUtf8(text)).toByteArray();
    }

    /** The reply to a request all of whose records were stored. */
    public byte[] success() {
        return this == JSON ? json(Map.of()) : new byte[0];
    }

    /** The reply that says how many records were not stored, and why. */
    public byte[] partialSuccess(OtlpSignal signal, long rejected, String message) {
        if (this == JSON) {
            return json(Map.of(
                    "partialSuccess",
                    Map.of(signal.rejectedField(), Long.toString(rejected), "errorMessage", message)));
        }
        ByteString count = encode(1, UnknownFieldSet.Field.newBuilder().addVarint(rejected));
        return field(1, count.concat(field(2, ByteString.copyFromUtf8(message))))
                .toByteArray();
    }

    /** A string or message as a field of a Protobuf message. */
    static ByteString field(int number, ByteString content) {
        return encode(number, UnknownFieldSet.Field.newBuilder().addLengthDelimited(content));
    }

    private static ByteString encode(int number, UnknownFieldSet.Field.Builder field) {
        return UnknownFieldSet.newBuilder()
                .addField(number, field.build())
                .build()
                .toByteString();
    }

    private static byte[] json(Object value) {
        return JsonMapper.shared().writeValueAsBytes(value);
    }
}
