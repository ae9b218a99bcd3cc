package dev.firn.record.format;

import dev.firn.record.tape.DecimalMark;
import dev.firn.runtime.text.Excerpts;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.util.InvalidMimeTypeException;
import org.springframework.util.MimeType;

/** What a Content-Type header says of a body. */
public record ContentType(
        InputFormat format, Charset charset, @Nullable String context) {
    static final String PARQUET = "application/vnd.apache.parquet";

    /** Throws {@link UnreadableBodyException} if Firn does not read that type. */
    public static ContentType parse(@Nullable String header) {
        if (header == null || header.isBlank()) {
            return new ContentType(InputFormat.JSON, StandardCharsets.UTF_8, null);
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
        InputFormat format = format(type);
        return new ContentType(
                format,
                Objects.requireNonNullElse(type.getCharset(), StandardCharsets.UTF_8),
                format == InputFormat.CSV || format == InputFormat.TSV
                        ? csv(type).text()
                        : null);
    }

    /** A body of this type, once it is decompressed and, if text, in UTF-8. */
    Payload payload(BodyBytes body) {
        // An empty body means no records in every format. As Parquet it would be an invalid file, so read it as JSON.
        return new Payload(
                body.length() == 0 && format == InputFormat.PARQUET ? InputFormat.JSON : format,
                body.array(),
                0,
                body.length(),
                context,
                null);
    }

    private static CsvContext csv(MimeType type) {
        CsvContext.Header header = switch (parameter(type, "header")) {
            case "" -> CsvContext.Header.UNSTATED;
            case "absent", "false" -> CsvContext.Header.ABSENT;
            case "present", "true" -> CsvContext.Header.PRESENT;
            default -> throw invalid(type, "header", "present or absent");
        };
        DecimalMark mark = switch (parameter(type, "decimal")) {
            case "" -> null;
            case "comma" -> DecimalMark.COMMA;
            case "point" -> DecimalMark.POINT;
            default -> throw invalid(type, "decimal", "comma or point");
        };
        return new CsvContext(header, null, mark, 0, null);
    }

    private static String parameter(MimeType type, String name) {
        return Objects.requireNonNullElse(type.getParameter(name), "")
                .replace("\"", "")
                .toLowerCase(Locale.ROOT);
    }

    private static UnreadableBodyException invalid(MimeType type, String name, String choices) {
        return new UnreadableBodyException(
                "Invalid %s=%s in the Content-Type: use %s"
                        .formatted(name, Excerpts.of(parameter(type, name)), choices),
                true);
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
            case PARQUET, "application/x-parquet", "application/parquet" -> InputFormat.PARQUET;
            default ->
                throw new UnreadableBodyException(
                        "Cannot read Content-Type " + Excerpts.of(name) + ": send application/json,"
                                + " application/x-ndjson, text/csv, text/tab-separated-values, application/avro or "
                                + PARQUET,
                        true);
        };
    }
}
