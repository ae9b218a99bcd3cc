package dev.firn.api.http;

import jakarta.servlet.http.HttpServletRequest;
import java.util.stream.Collectors;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.exc.MismatchedInputException;
import tools.jackson.databind.exc.UnrecognizedPropertyException;
import tools.jackson.databind.json.JsonMapper;

/** Reads a small JSON request whatever its content type, as curl sends a form type. A misspelt name is an error. */
final class JsonBody {

    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build();

    private JsonBody() {}

    static <T> T read(HttpServletRequest request, Class<T> type) {
        try {
            T value = JSON.readValue(JsonBodyFilter.bodyOf(request), type);
            if (value == null) {
                throw invalid("send a JSON object");
            }
            return value;
        } catch (UnrecognizedPropertyException e) {
            throw invalid("'%s' is not known; use one of %s".formatted(pathOf(e), e.getKnownPropertyIds()));
        } catch (MismatchedInputException e) {
            throw invalid(
                    e.getPath().isEmpty()
                            ? "send one JSON object"
                            : "'%s' has the wrong kind of value; see /v3/api-docs".formatted(pathOf(e)));
        } catch (JacksonException e) {
            throw invalid("mend its JSON. " + e.getOriginalMessage());
        }
    }

    private static String pathOf(JacksonException e) {
        return e.getPath().stream()
                .map(step -> step.getPropertyName() != null ? step.getPropertyName() : String.valueOf(step.getIndex()))
                .collect(Collectors.joining("."));
    }

    private static ResponseStatusException invalid(String hint) {
        return new ResponseStatusException(HttpStatus.BAD_REQUEST, "Invalid body: " + hint);
    }
}
