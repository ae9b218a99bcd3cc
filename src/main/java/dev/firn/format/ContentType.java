package dev.firn.format;

import dev.firn.text.Excerpts;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.util.InvalidMimeTypeException;
import org.springframework.util.MimeType;

/** What a Content-Type header says of a body. */
record ContentType(InputFormat format, Charset charset) {
    static ContentType parse(@Nullable String header) {
        if (header == null || header.isBlank()) {
            return new ContentType(InputFormat.JSON, StandardCharsets.UTF_8);
        }
        MimeType type;
        try {
            type = MimeType.valueOf(header);
        } catch (InvalidMimeTypeException e) {
            throw new UnreadableBodyException(
                    "Invalid Content-Type %s: send a media type and a known charset, such as text/csv; charset=utf-8"
                            .formatted(Excerpts.of(header)),
                    true);
        }
        return new ContentType(format(type), Objects.requireNonNullElse(type.getCharset(), StandardCharsets.UTF_8));
    }

    private static InputFormat format(MimeType type) {
        String name = type.getType() + "/" + type.getSubtype();
        return switch (name.endsWith("+json") ? "application/json" : name) {
            case "application/json", "application/x-www-form-urlencoded" -> InputFormat.JSON;
            case "application/x-ndjson",
                    "application/ndjson",
                    "application/jsonl",
                    "application/jsonlines",
                    "application/x-jsonlines" -> InputFormat.NDJSON;
            case "text/csv", "application/csv" -> InputFormat.CSV;
            case "text/tab-separated-values" -> InputFormat.TSV;
            case "application/avro", "avro/binary" -> InputFormat.AVRO;
            default ->
                throw new UnreadableBodyException(
                        "Cannot read Content-Type " + Excerpts.of(name) + ": send application/json,"
                                + " application/x-ndjson, text/csv, text/tab-separated-values or application/avro",
                        true);
        };
    }
}
